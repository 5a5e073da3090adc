package audit

import "github.com/rollbook/rollbook/internal/event"

// Promise is the name of something that is checked.
type Promise string

// The promises in docs/guarantees.md, followed by the rules that come from a rollout's spec.
const (
	WriteAhead   Promise = "WriteAhead"
	Once         Promise = "Once"
	Budget       Promise = "Budget"
	Quorum       Promise = "Quorum"
	DrainedFirst Promise = "DrainedFirst"
	Prepared     Promise = "Prepared"
	Together     Promise = "Together"
	Patience     Promise = "Patience"
	Undone       Promise = "Undone"
	Held         Promise = "Held"
	Successor    Promise = "Successor"
	HealthyFirst Promise = "HealthyFirst"
	OwnCordon    Promise = "OwnCordon"
	Explained    Promise = "Explained"
	Replay       Promise = "Replay"
	Progress     Promise = "Progress"
	NoWriteLoop  Promise = "NoWriteLoop"
	Windows      Promise = "Windows"
	Gates        Promise = "Gates"
	Waves        Promise = "Waves"
	Controls     Promise = "Controls"
	DrainOrder   Promise = "DrainOrder"
)

var allChecks = []Check{
	{Promise: WriteAhead, Of: "results and Jobs"},
	{Promise: Once, Of: "patches and steps"},
	{Promise: Budget, Of: "starts"},
	{Promise: Quorum, Of: "starts and steps on the control plane"},
	{Promise: DrainedFirst, Of: "steps that need a drained node"},
	{Promise: Prepared, Of: "starts under prepare"},
	{Promise: Together, Of: "evictions from a gang"},
	{Promise: Patience, Of: "new tries of a node that was set aside"},
	{Promise: Undone, Of: "hooks, and changes under hooks or whileClaimed"},
	{Promise: Held, Of: "patches and evictions under a hold"},
	{Promise: Successor, Of: "pod deletions"},
	{Promise: HealthyFirst, Of: "releases and outcomes of steps"},
	{Promise: OwnCordon, Of: "changes to a claim or cordon"},
	{Promise: Explained, Of: "decisions on a node"},
	{Promise: Replay, Of: "snapshots"},
	{Promise: Progress, Of: "completed runs"},
	{Promise: NoWriteLoop, Of: "starts and repeated patches"},
	{Promise: Windows, Of: "starts under windows"},
	{Promise: Gates, Of: "starts under gates"},
	{Promise: Waves, Of: "starts in a wave, and ends of waves"},
	{Promise: Controls, Of: "starts, evictions and first changes"},
	{Promise: DrainOrder, Of: "evictions in a drain"},
}

// Scope narrows a report. The zero value is everything.
type Scope struct {
	Rollout string `json:"rollout,omitempty"`
	Run     int    `json:"run,omitempty"`
}

func (s Scope) includes(rollout string, run int) bool {
	return (s.Rollout == "" || s.Rollout == rollout) && (s.Run == 0 || s.Run == run)
}

// Report is what an audit found.
type Report struct {
	Scope
	// Passed is set if no promise was broken. There may still be gaps.
	Passed  bool   `json:"passed"`
	Journal string `json:"journal,omitempty"`
	Head    string `json:"head,omitempty"`
	// First and Last are the first and last events that were read.
	First  Moment  `json:"first"`
	Last   Moment  `json:"last"`
	Checks []Check `json:"checks"`
	// Findings has at most maxFindings entries. Checks counts all of them.
	Findings []Finding  `json:"findings"`
	Gaps     []Gap      `json:"gaps"`
	Runs     []Run      `json:"runs"`
	Upgrades []*Upgrade `json:"upgrades"`
	// MissedAfters do not break a promise.
	MissedAfters []MissedAfter `json:"missedAfters,omitempty"`
	// Rollouts has every rollout in the journal, including those outside the scope.
	Rollouts []string `json:"-"`
}

// maxFindings limits the report's size if one fault repeats.
const maxFindings = 1000

// Moment is an event's sequence and time.
type Moment struct {
	Sequence uint64     `json:"sequence"`
	Time     event.Time `json:"time,omitzero"`
}

// Check says how often a promise was checked, and how often it was broken.
type Check struct {
	Promise Promise `json:"promise"`
	Checked int     `json:"checked"`
	Broken  int     `json:"broken"`
	// Of is what Checked counts.
	Of string `json:"of"`
}

// Finding is a broken promise.
type Finding struct {
	Promise Promise `json:"promise"`
	Moment
	Rollout string `json:"rollout,omitempty"`
	Run     int    `json:"run,omitempty"`
	Node    string `json:"node,omitempty"`
	Detail  string `json:"detail"`
}

// GapKind is why the journal does not cover a period.
type GapKind string

// The kinds of gap.
const (
	Retention    GapKind = "Retention"
	LostJournal  GapKind = "LostJournal"
	OlderJournal GapKind = "OlderJournal"
	GarbledHead  GapKind = "GarbledHead"
	Downtime     GapKind = "Downtime"
	NoView       GapKind = "NoView"
	UnknownClaim GapKind = "UnknownClaim"
	EtcdRestored GapKind = "EtcdRestored"
)

// Gap is a period, or a claim, that the audit cannot check.
type Gap struct {
	Kind GapKind `json:"kind"`
	// From is zero if the gap began before the journal. To is zero if it has not ended.
	From   Moment `json:"from,omitzero"`
	To     Moment `json:"to,omitzero"`
	Detail string `json:"detail"`
}

// MissedCause is why rollbook could not run an after.
type MissedCause string

// The causes. ClaimRemoved means that something other than a patch of rollbook's took the hook out of the claim.
const (
	HookRemoved    MissedCause = "HookRemoved"
	NodeDeleted    MissedCause = "NodeDeleted"
	RolloutDeleted MissedCause = "RolloutDeleted"
	ClaimRemoved   MissedCause = "ClaimRemoved"
)

// MissedAfter is a hook whose before may have taken effect, and whose after was not seen to succeed and is no longer tried.
type MissedAfter struct {
	Moment
	Rollout string      `json:"rollout"`
	Run     int         `json:"run,omitempty"`
	Node    string      `json:"node"`
	Hook    string      `json:"hook"`
	Cause   MissedCause `json:"cause"`
}

// Run is a run within the scope. Outcome is empty if it has not ended.
type Run struct {
	Rollout string           `json:"rollout"`
	Run     int              `json:"run"`
	Target  string           `json:"target"`
	Started event.Time       `json:"started"`
	Ended   event.Time       `json:"ended,omitzero"`
	Outcome event.RunOutcome `json:"outcome,omitempty"`
	// Summarized is when the controller made the summary that the run is reported from, or zero if it is reported from its events.
	Summarized event.Time `json:"summarized,omitzero"`
	// Partial is set if the report lacks the run's beginning, and Gone if it lacks all of it, because retention has dropped those events.
	Partial bool `json:"partial,omitempty"`
	Gone    bool `json:"gone,omitempty"`
}

func (r Run) scope() Scope { return Scope{r.Rollout, r.Run} }

// Outcome is how an attempt at a node ended.
type Outcome string

// The outcomes.
const (
	Upgraded   Outcome = "Upgraded"
	InProgress Outcome = "InProgress"
	Failed     Outcome = "Failed"
	// Abandoned means that the rollout was deleted, and the node stays cordoned.
	Abandoned Outcome = "Abandoned"
	// Unverified means that the claim was removed before the node was seen to be healthy.
	Unverified Outcome = "Unverified"
	NodeGone   Outcome = "NodeGone"
	// Released means that the claim ended before the node was changed. It may have been drained.
	Released Outcome = "Released"
	// Superseded means that the target changed, and the node went on to the new one without being released.
	Superseded Outcome = "Superseded"
)

// Upgrade is one run's attempt at a node, from the claim to the release, whether or not it changed the node.
type Upgrade struct {
	Rollout string `json:"rollout"`
	Run     int    `json:"run"`
	Node    string `json:"node"`
	// From and To are revisions, or versions.
	From       string   `json:"from"`
	To         string   `json:"to"`
	FromImages []string `json:"fromImages,omitempty"`
	ToImages   []string `json:"toImages,omitempty"`
	// Started and Sequence are zero if the start is not in the journal.
	Started  event.Time `json:"started,omitzero"`
	Changed  event.Time `json:"changed,omitzero"`
	Ended    event.Time `json:"ended,omitzero"`
	Sequence uint64     `json:"sequence,omitempty"`
	Outcome  Outcome    `json:"outcome"`
	// Failure is the reason for the last failure, even if the node recovered.
	Failure   event.Code `json:"failure,omitempty"`
	Evictions int        `json:"evictions"`
	// AskedBy is the field manager that requested this node's upgrade or, if none did, the one that
	// set the target. For a rollback or a retry it is the name that the caller gave.
	// For a hold it lists the requestors, and the annotation.
	AskedBy string `json:"askedBy,omitempty"`
	// ApprovedBy is the name given by whoever promoted an earlier wave. It is not verified.
	ApprovedBy string `json:"approvedBy,omitempty"`
	Limits     Limits `json:"limits,omitzero"`
	// ReleasedFor is the reason for the outcome Released, if it was rollbook that gave the attempt up.
	ReleasedFor event.Code `json:"releasedFor,omitempty"`
	// AskedReason is the reason given with the rollback or retry, and ApprovedReason that given with the promote.
	AskedReason    string `json:"askedReason,omitempty"`
	ApprovedReason string `json:"approvedReason,omitempty"`
}

// Limits are the limits that applied when a node was started, with percentages converted to numbers.
type Limits struct {
	Mode           event.Mode `json:"mode"`
	MaxParallel    int        `json:"maxParallel"`
	MaxUnavailable int        `json:"maxUnavailable"`
	MaxFailed      int        `json:"maxFailed"`
	Wave           string     `json:"wave,omitempty"`
	Topology       []string   `json:"topology,omitempty"`
	Windows        int        `json:"windows,omitempty"`
	Gates          []string   `json:"gates,omitempty"`
	// NodeBudgets are the names of those that selected the node.
	NodeBudgets []string `json:"nodeBudgets,omitempty"`
}

package event

// Verb is a way in which a user can control a rollout.
type Verb string

// The verbs have the names of the CLI's commands.
const (
	Pause    Verb = "pause"
	Resume   Verb = "resume"
	Promote  Verb = "promote"
	Abort    Verb = "abort"
	Rollback Verb = "rollback"
	Retry    Verb = "retry"
)

// FieldManager returns the field manager of the verb's command.
func (v Verb) FieldManager() string { return "rollbook-" + string(v) }

// ControlRequest is one control annotation on a NodeRollout, such as rollbook.dev/promote.
type ControlRequest struct {
	Verb Verb `cbor:"1,keyasint,omitzero" json:"verb,omitzero"`
	// Stamp is a hash of the annotation's text. A different Stamp means a new request.
	Stamp string `cbor:"2,keyasint,omitzero" json:"stamp,omitzero"`
	// Target and Wave are what a promote or an abort applies to.
	Target string `cbor:"3,keyasint,omitzero" json:"target,omitzero"`
	Wave   string `cbor:"4,keyasint,omitzero" json:"wave,omitzero"`
	// Manager is the field manager that wrote the annotation. The caller chooses it, so it proves nothing.
	Manager string `cbor:"5,keyasint,omitzero" json:"manager,omitzero"`
	// ClaimedBy is the name that the caller gave. It is not verified either.
	ClaimedBy string `cbor:"6,keyasint,omitzero" json:"claimedBy,omitzero"`
	// Reason is why the caller asked, in their own words.
	Reason string `cbor:"7,keyasint,omitzero" json:"reason,omitzero"`
}

// ControlRequests are the controls that are currently set on a rollout.
type ControlRequests struct {
	// Pauser is the field manager of spec.paused.
	Pauser  string         `cbor:"1,keyasint,omitzero" json:"pauser,omitzero"`
	Promote ControlRequest `cbor:"2,keyasint,omitzero" json:"promote,omitzero"`
	Abort   ControlRequest `cbor:"3,keyasint,omitzero" json:"abort,omitzero"`
	// LastControl is the annotation rollbook.dev/last-control. It says who ran the commands that leave no
	// annotation of their own, such as rollback and retry.
	LastControl ControlRequest `cbor:"4,keyasint,omitzero" json:"note,omitzero"`
	// AbortedSets are the DaemonSets of the target that Abort names, if the annotation lists them.
	AbortedSets []TargetSet `cbor:"5,keyasint,omitzero" json:"abortedSets,omitzero"`
}

// PausedAgainSince reports whether a request is from rollbook pause, and something else has written spec.paused since.
// Its name and its reason then belong to an earlier pause.
func (c ControlRequests) PausedAgainSince(request ControlRequest) bool {
	return request.Manager == Pause.FieldManager() && c.Pauser != request.Manager
}

// ControlState is which of a rollout's ControlRequests the planner has already processed. Each
// string is the Stamp of a request.
type ControlState struct {
	Paused      bool   `cbor:"1,keyasint,omitzero" json:"paused,omitzero"`
	Promote     string `cbor:"2,keyasint,omitzero" json:"promote,omitzero"`
	Abort       string `cbor:"3,keyasint,omitzero" json:"abort,omitzero"`
	LastControl string `cbor:"4,keyasint,omitzero" json:"note,omitzero"`
	// ExpiredPromote and ExpiredAbort are requests for a target that the rollout has moved on from.
	// They stay expired even if the rollout later returns to that target, except as AbortedSets says.
	ExpiredPromote string `cbor:"5,keyasint,omitzero" json:"spentPromote,omitzero"`
	ExpiredAbort   string `cbor:"6,keyasint,omitzero" json:"spentAbort,omitzero"`
	// EarlyAbort is set if the abort named an unknown target when it arrived. The watch may be
	// about to show that target, and the abort then applies. Until then it counts as expired.
	EarlyAbort bool `cbor:"7,keyasint,omitzero" json:"earlyAbort,omitzero"`
	// AbortedSets are the aborted templates, each with the name of its DaemonSet. The abort applies whenever
	// one of the rollout's DaemonSets has one of them. An entry goes when its DaemonSet gets another template.
	AbortedSets []TargetSet `cbor:"8,keyasint,omitzero" json:"abortedSets,omitzero"`
}

// Control is the decision that acknowledges a user's request.
type Control struct {
	Rollout string `cbor:"1,keyasint,omitzero" json:"rollout,omitzero"`
	UID     UID    `cbor:"2,keyasint,omitzero" json:"uid,omitzero"`
	// Run is the rollout's latest run.
	Run     int            `cbor:"3,keyasint,omitzero" json:"run,omitzero"`
	At      Time           `cbor:"4,keyasint,omitzero" json:"at,omitzero"`
	Request ControlRequest `cbor:"5,keyasint,omitzero" json:"ask,omitzero"`
	// Ignored is set if the request names a target other than the rollout's, or a wave that the rollout does not have.
	Ignored bool `cbor:"6,keyasint,omitzero" json:"ignored,omitzero"`
}

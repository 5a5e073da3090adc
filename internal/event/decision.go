package event

// NodePhase is where a node stands in one rollout.
type NodePhase string

// The node phases.
const (
	Current   NodePhase = "Current"
	Pending   NodePhase = "Pending"
	Deferred  NodePhase = "Deferred"
	Cordoning NodePhase = "Cordoning"
	Waiting   NodePhase = "Waiting"
	Draining  NodePhase = "Draining"
	Upgrading NodePhase = "Upgrading"
	Verifying NodePhase = "Verifying"
	Releasing NodePhase = "Releasing"
	Failed    NodePhase = "Failed"
)

// InFlight reports whether a node in this phase is somewhere between its start and its release.
func (p NodePhase) InFlight() bool {
	return p != "" && p != Current && p != Pending && p != Deferred && p != Failed
}

// Progress is the decision where a node stands in a rollout. Each replaces the last.
type Progress struct {
	Rollout string `cbor:"1,keyasint,omitzero" json:"rollout,omitzero"`
	Node    string `cbor:"2,keyasint,omitzero" json:"node,omitzero"`
	NodeUID UID    `cbor:"3,keyasint,omitzero" json:"nodeUID,omitzero"`
	// Run is the rollout's latest run when this was decided.
	Run   int       `cbor:"4,keyasint,omitzero" json:"run,omitzero"`
	Phase NodePhase `cbor:"5,keyasint,omitzero" json:"phase,omitzero"`
	// From is the phase that this event leaves. It is empty if the phase stays
	// or the node is new.
	From   NodePhase `cbor:"6,keyasint,omitzero" json:"from,omitzero"`
	Reason Reason    `cbor:"7,keyasint,omitzero" json:"reason,omitzero"`
	// Since is when the node entered the phase.
	Since Time `cbor:"8,keyasint,omitzero" json:"since,omitzero"`
	// Claimed is set from the decision to claim until the claim is seen to be gone.
	Claimed bool `cbor:"9,keyasint,omitzero" json:"claimed,omitzero"`
	// Slot is set while the node counts against maxParallel.
	Slot bool `cbor:"10,keyasint,omitzero" json:"slot,omitzero"`
	// Unavailable is set while it counts against maxUnavailable.
	Unavailable bool `cbor:"11,keyasint,omitzero" json:"unavailable,omitzero"`
	// Failed is set while it counts against maxFailed, which it does through a repair.
	Failed bool `cbor:"12,keyasint,omitzero" json:"failed,omitzero"`
	// Members are the rollout's pods on the node. One that loses its owner is
	// known as an orphan by being here.
	Members []Member `cbor:"13,keyasint,omitzero" json:"members,omitzero"`
	// Behind is the Standing.Digest that the node was last found short of, until it is healthy on it.
	Behind string `cbor:"14,keyasint,omitzero" json:"behind,omitzero"`
	// Late is set in mode Observe on a node that joined after the target was set.
	Late bool `cbor:"15,keyasint,omitzero" json:"late,omitzero"`
	// FailedDrain keeps a node whose drain gave up from being tried again in vain.
	FailedDrain FailedDrain `cbor:"16,keyasint,omitzero" json:"heldBack,omitzero"`
	Work        Work        `cbor:"17,keyasint,omitzero" json:"work,omitzero"`
	Turn        Turn        `cbor:"18,keyasint,omitzero" json:"turn,omitzero"`
	// OnTarget is set on a Pending node that has the target already, and is to be drained for
	// another cause. No wave holds it back.
	OnTarget bool `cbor:"19,keyasint,omitzero" json:"onTarget,omitzero"`
}

// Blocked tells a node that something of its own holds up from one that waits
// for its turn or goes through the usual steps.
func (p *Progress) Blocked() bool {
	if p.Phase == Current || p.Phase == Failed {
		return false
	}
	return p.Phase == Deferred || p.Reason.Blocks()
}

// Member is one of a rollout's pods.
type Member struct {
	Pod    UID  `cbor:"1,keyasint,omitzero" json:"pod,omitzero"`
	Group  int  `cbor:"2,keyasint,omitzero" json:"group,omitzero"`
	Orphan bool `cbor:"3,keyasint,omitzero" json:"orphan,omitzero"`
	// Restarts are those from before the run, which do not count against maxRestarts.
	Restarts int `cbor:"4,keyasint,omitzero" json:"restarts,omitzero"`
}

// FailedDrain is a drain that gave up. It counts until its cause, the rollout's
// spec or the target changes, or an upgrade is newly requested.
type FailedDrain struct {
	Reason     Reason `cbor:"1,keyasint,omitzero" json:"reason,omitzero"`
	Generation int64  `cbor:"2,keyasint,omitzero" json:"generation,omitzero"`
	Digest     string `cbor:"3,keyasint,omitzero" json:"digest,omitzero"`
	// Requested is set while the request that the attempt served is still on the node.
	Requested bool   `cbor:"4,keyasint,omitzero" json:"requested,omitzero"`
	At        Steady `cbor:"5,keyasint,omitzero" json:"at,omitzero"`
}

// Work is the clocks and counts of one attempt on a node. Losing it costs time, never safety.
type Work struct {
	// Claim is the claim that the rest belongs to.
	Claim    ID     `cbor:"1,keyasint,omitzero" json:"claim,omitzero"`
	CordonAt Steady `cbor:"2,keyasint,omitzero" json:"cordonAt,omitzero"`
	WaitAt   Steady `cbor:"3,keyasint,omitzero" json:"waitAt,omitzero"`
	DrainAt  Steady `cbor:"4,keyasint,omitzero" json:"drainAt,omitzero"`
	StepAt   Steady `cbor:"5,keyasint,omitzero" json:"stepAt,omitzero"`
	ReadyAt  Steady `cbor:"6,keyasint,omitzero" json:"readyAt,omitzero"`
	// ReadyStamp changes whenever one of the pods behind ReadyAt does.
	ReadyStamp uint64 `cbor:"7,keyasint,omitzero" json:"readyStamp,omitzero"`
	// Uncordons counts the times that someone lifted the cordon.
	Uncordons int `cbor:"8,keyasint,omitzero" json:"contests,omitzero"`
	// Rounds counts the evictions of pods that can return to a cordoned node,
	// and Returners are those of the last round.
	Rounds        int   `cbor:"9,keyasint,omitzero" json:"rounds,omitzero"`
	ReturningPods []UID `cbor:"10,keyasint,omitzero" json:"returners,omitzero"`
	// MismatchAt runs while a step's word and its node disagree, and FailedAt between its attempts.
	MismatchAt Steady `cbor:"11,keyasint,omitzero" json:"wordAt,omitzero"`
	FailedAt   Steady `cbor:"12,keyasint,omitzero" json:"failedAt,omitzero"`
	// GatesPassed is set once windows and gates have let the node go on, and has to be earned again after waitFor.
	GatesPassed bool `cbor:"13,keyasint,omitzero" json:"cleared,omitzero"`
	// SharedAt runs while a verified node is kept for another rollout that shares its drain.
	SharedAt Steady `cbor:"14,keyasint,omitzero" json:"sharedAt,omitzero"`
	// PullAt runs while an image cannot be pulled.
	PullAt Steady `cbor:"15,keyasint,omitzero" json:"pullAt,omitzero"`
	// WorkedAt runs from when the node shows that its step has worked.
	WorkedAt Steady `cbor:"16,keyasint,omitzero" json:"workedAt,omitzero"`
}

// NodeLeft is the decision that a node is no longer part of a rollout.
type NodeLeft struct {
	Rollout string `cbor:"1,keyasint,omitzero" json:"rollout,omitzero"`
	Node    string `cbor:"2,keyasint,omitzero" json:"node,omitzero"`
	NodeUID UID    `cbor:"3,keyasint,omitzero" json:"nodeUID,omitzero"`
	Run     int    `cbor:"4,keyasint,omitzero" json:"run,omitzero"`
	// Reason is NodeGone, NotSelected, RolloutDeleted or Abandoned.
	Reason Reason `cbor:"5,keyasint,omitzero" json:"reason,omitzero"`
}

// RolloutPhase is where a rollout stands.
type RolloutPhase string

// The rollout phases.
const (
	Progressing RolloutPhase = "Progressing"
	Paused      RolloutPhase = "Paused"
	// RolloutWaiting is a wait that is expected to end by itself.
	RolloutWaiting RolloutPhase = "Waiting"
	// Stalled needs a person.
	Stalled  RolloutPhase = "Stalled"
	Halted   RolloutPhase = "Halted"
	Aborted  RolloutPhase = "Aborted"
	Complete RolloutPhase = "Complete"
)

// RolloutStatus is the decision where a rollout stands. Each replaces the last.
type RolloutStatus struct {
	Rollout string `cbor:"1,keyasint,omitzero" json:"rollout,omitzero"`
	UID     UID    `cbor:"2,keyasint,omitzero" json:"uid,omitzero"`
	// Generation is the spec that this was decided on.
	Generation int64        `cbor:"3,keyasint,omitzero" json:"generation,omitzero"`
	Phase      RolloutPhase `cbor:"4,keyasint,omitzero" json:"phase,omitzero"`
	// From is the phase that this event leaves, or empty.
	From RolloutPhase `cbor:"5,keyasint,omitzero" json:"from,omitzero"`
	// Reason is the rollout's one wait.
	Reason Reason `cbor:"6,keyasint,omitzero" json:"reason,omitzero"`
	Since  Time   `cbor:"7,keyasint,omitzero" json:"since,omitzero"`
	// Run is the latest run, or 0 if there has been nothing to do yet.
	Run    int    `cbor:"8,keyasint,omitzero" json:"run,omitzero"`
	Target Target `cbor:"9,keyasint,omitzero" json:"target,omitzero"`
	// Digest identifies the target, ignored labels aside.
	Digest   string       `cbor:"10,keyasint,omitzero" json:"digest,omitzero"`
	Waves    WaveProgress `cbor:"11,keyasint,omitzero" json:"stage,omitzero"`
	Controls ControlState `cbor:"12,keyasint,omitzero" json:"heard,omitzero"`
}

// Target is what a rollout brings nodes to.
type Target struct {
	// Name is the version, or the revision's hash if there is one DaemonSet, else a digest of them all.
	Name       string      `cbor:"1,keyasint,omitzero" json:"name,omitzero"`
	DaemonSets []TargetSet `cbor:"2,keyasint,omitzero" json:"daemonSets,omitzero"`
}

// TargetSet is one DaemonSet's part of a target.
type TargetSet struct {
	Ref        `cbor:"1,keyasint"`
	Generation int64    `cbor:"2,keyasint,omitzero" json:"generation,omitzero"`
	Revision   string   `cbor:"3,keyasint,omitzero" json:"revision,omitzero"`
	Images     []string `cbor:"4,keyasint,omitzero" json:"images,omitzero"`
}

// RolloutLeft is the decision that a rollout is over. Its runs stay.
type RolloutLeft struct {
	Rollout string `cbor:"1,keyasint,omitzero" json:"rollout,omitzero"`
}

// Run is the decision that a run started or, with an Outcome, ended. A run is
// one rollout moving to one target. Numbers go on across rollouts of one name.
type Run struct {
	Rollout string     `cbor:"1,keyasint,omitzero" json:"rollout,omitzero"`
	Number  int        `cbor:"2,keyasint,omitzero" json:"number,omitzero"`
	Target  Target     `cbor:"3,keyasint,omitzero" json:"target,omitzero"`
	Started Time       `cbor:"4,keyasint,omitzero" json:"started,omitzero"`
	Ended   Time       `cbor:"5,keyasint,omitzero" json:"ended,omitzero"`
	Outcome RunOutcome `cbor:"6,keyasint,omitzero" json:"outcome,omitzero"`
	// Manager is the field manager that last wrote what the target is taken from.
	Manager string `cbor:"7,keyasint,omitzero" json:"manager,omitzero"`
}

// RunOutcome is how a run ended.
type RunOutcome string

// The outcomes of a run.
const (
	RunComplete   RunOutcome = "Complete"
	RunSuperseded RunOutcome = "Superseded"
	RunDeleted    RunOutcome = "Deleted"
	// RunAborted is a run that stood aborted when another target came.
	RunAborted RunOutcome = "Aborted"
)

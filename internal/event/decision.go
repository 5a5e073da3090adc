package event

// NodePhase is how far a node has got in one rollout.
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
	Held      NodePhase = "Held"
	Verifying NodePhase = "Verifying"
	Releasing NodePhase = "Releasing"
	Failed    NodePhase = "Failed"
)

// InFlight reports whether a node in this phase is somewhere between its start and its release, and rollbook is at work on it.
func (p NodePhase) InFlight() bool {
	return p != "" && p != Current && p != Pending && p != Deferred && p != Failed && p != Held
}

// Progress is the decision that records a node's phase in a rollout, and all else that the planner
// remembers about it. Each one replaces the previous one for that node and rollout.
type Progress struct {
	Rollout string `cbor:"1,keyasint,omitzero" json:"rollout,omitzero"`
	Node    string `cbor:"2,keyasint,omitzero" json:"node,omitzero"`
	NodeUID UID    `cbor:"3,keyasint,omitzero" json:"nodeUID,omitzero"`
	// Run is the rollout's latest run when this was decided.
	Run   int       `cbor:"4,keyasint,omitzero" json:"run,omitzero"`
	Phase NodePhase `cbor:"5,keyasint,omitzero" json:"phase,omitzero"`
	// From is the previous phase. It is empty if the phase did not change or the node is new.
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
	// Failed is set while it counts against maxFailed, which includes while it is repaired. A skipped node does not.
	Failed bool `cbor:"12,keyasint,omitzero" json:"failed,omitzero"`
	// Members are the rollout's pods on the node. If one loses its owner, this list is how the
	// planner knows that the orphan still belongs to the rollout.
	Members []Member `cbor:"13,keyasint,omitzero" json:"members,omitzero"`
	// OutdatedFor is the RolloutStatus.Digest of the target for which the node was last found outdated.
	// It is cleared once the node is changed for that target, or is healthy on it.
	OutdatedFor string `cbor:"14,keyasint,omitzero" json:"behind,omitzero"`
	// JoinedLate is set in mode Observe if the node joined after the target was set.
	JoinedLate bool `cbor:"15,keyasint,omitzero" json:"late,omitzero"`
	// FailedDrain keeps a node whose drain was given up from being retried while nothing has changed.
	FailedDrain FailedDrain `cbor:"16,keyasint,omitzero" json:"heldBack,omitzero"`
	Work        Work        `cbor:"17,keyasint,omitzero" json:"work,omitzero"`
	Turn        Turn        `cbor:"18,keyasint,omitzero" json:"turn,omitzero"`
	// OnTarget is set on a Pending node that already runs the target, and is to be drained for some
	// other reason. It does not wait for its wave.
	OnTarget bool `cbor:"19,keyasint,omitzero" json:"onTarget,omitzero"`
	// BrokenBefore is set if the node has been unhealthy since before it got the target. It starts
	// after the healthy nodes, and its failure does not hold them back.
	BrokenBefore bool `cbor:"20,keyasint,omitzero" json:"brokenBefore,omitzero"`
	// Preparation is kept from when the node's preparation begins until the node is upgraded. It is nil otherwise.
	Preparation *Preparation `cbor:"21,keyasint,omitzero" json:"preparation,omitzero"`
	// Gangs are those that tie an outdated node to others, sorted. A claimed node keeps them until its release.
	Gangs []Gang `cbor:"22,keyasint,omitzero" json:"gangs,omitzero"`
	// Drain is set if requests, and not the spec alone, say which pods leave the node.
	Drain *NodeDrain `cbor:"23,keyasint,omitzero" json:"drain,omitzero"`
}

// Blocked reports whether the node has a problem of its own. It is false if the node only waits for
// its turn, or is progressing normally.
func (p *Progress) Blocked() bool {
	if p.Phase == Current || p.Phase == Failed {
		return false
	}
	return p.Phase == Deferred || p.Reason.Blocks()
}

// EndsByItself reports whether the node has a slot, and is not waiting for something that can take days.
func (p *Progress) EndsByItself() bool {
	code := p.Reason.Code
	// Behind another rollout, it is that rollout's row that tells.
	waits := code == RolloutPaused || code == OutsideWindow || code == GateClosed || code == AnotherRollout || code.AwaitsPods()
	return p.Slot && !waits && (p.Phase != Draining || !p.Drain.HasNoTimeout())
}

// Member is one of a rollout's pods.
type Member struct {
	Pod    UID  `cbor:"1,keyasint,omitzero" json:"pod,omitzero"`
	Group  int  `cbor:"2,keyasint,omitzero" json:"group,omitzero"`
	Orphan bool `cbor:"3,keyasint,omitzero" json:"orphan,omitzero"`
	// Restarts is how often the pod restarted before the run. Those restarts do not count against maxRestarts.
	Restarts int `cbor:"4,keyasint,omitzero" json:"restarts,omitzero"`
}

// FailedDrain records a drain, a claim or a preparation that was given up. The node is not tried again until the cause,
// the rollout's spec or the target changes, or someone requests an upgrade again. After that only Digest
// is left, which sends the node to the back of the queue. A slow workload's failure stays when its pods have gone, since they may come back.
type FailedDrain struct {
	Reason     Reason `cbor:"1,keyasint,omitzero" json:"reason,omitzero"`
	Generation int64  `cbor:"2,keyasint,omitzero" json:"generation,omitzero"`
	Digest     string `cbor:"3,keyasint,omitzero" json:"digest,omitzero"`
	// Requested is set while the node still has the upgrade request that the failed drain was for.
	Requested bool   `cbor:"4,keyasint,omitzero" json:"requested,omitzero"`
	At        Steady `cbor:"5,keyasint,omitzero" json:"at,omitzero"`
	// ByCordon is set if the cordon itself closed the PodDisruptionBudget, so that it will open with the release.
	ByCordon bool `cbor:"6,keyasint,omitzero" json:"byCordon,omitzero"`
	// Retry is the Stamp of the last `rollbook retry`, if a preparation or a hook failed.
	Retry string `cbor:"11,keyasint,omitzero" json:"retry,omitzero"`
	// DryRun applies if the claim was refused.
	DryRun DryRunTrust `cbor:"12,keyasint,omitzero" json:"dryRun,omitzero"`
	// The other fields are set if an evicted pod found no room. Nodes counts those that were in service or claimed,
	// PDBGeneration is that of the PodDisruptionBudget, and Fitted is set if the node's pods seemed to fit elsewhere.
	Nodes         int   `cbor:"7,keyasint,omitzero" json:"nodes,omitzero"`
	PDBGeneration int64 `cbor:"8,keyasint,omitzero" json:"budgetGeneration,omitzero"`
	Fitted        bool  `cbor:"9,keyasint,omitzero" json:"fitted,omitzero"`
	// CheckedAt is when rollbook last looked for new room.
	CheckedAt Steady `cbor:"10,keyasint,omitzero" json:"checkedAt,omitzero"`
}

// DryRunTrust says whether a dry run that passes shows that a refused claim would now be accepted. A webhook may let all dry runs through.
type DryRunTrust string

// The dry run is in doubt once a node is refused on a later try. It is trusted again when it is refused too, and misleads if it passes before that.
const (
	DryRunTrusted  DryRunTrust = ""
	DryRunInDoubt  DryRunTrust = "InDoubt"
	DryRunMisleads DryRunTrust = "Misleads"
)

// Work is the timers and counters of one attempt to upgrade a node. Each field of type Steady is when a timer
// started, or 0 if it is not running. If Work is lost, the timers start again, which is slower but still safe.
type Work struct {
	// Claim is the ID of the claim that this attempt belongs to.
	Claim    ID     `cbor:"1,keyasint,omitzero" json:"claim,omitzero"`
	CordonAt Steady `cbor:"2,keyasint,omitzero" json:"cordonAt,omitzero"`
	WaitAt   Steady `cbor:"3,keyasint,omitzero" json:"waitAt,omitzero"`
	DrainAt  Steady `cbor:"4,keyasint,omitzero" json:"drainAt,omitzero"`
	StepAt   Steady `cbor:"5,keyasint,omitzero" json:"stepAt,omitzero"`
	ReadyAt  Steady `cbor:"6,keyasint,omitzero" json:"readyAt,omitzero"`
	// ReadyStamp is a hash of the pods that the minReady timer, ReadyAt, is running for.
	// The timer restarts when it changes.
	ReadyStamp uint64 `cbor:"7,keyasint,omitzero" json:"readyStamp,omitzero"`
	// Uncordons counts the times that someone else uncordoned the node.
	Uncordons int `cbor:"8,keyasint,omitzero" json:"contests,omitzero"`
	// Rounds counts the rounds of evicting pods that can come back to a cordoned node.
	// ReturningPods are the pods of the last round.
	Rounds        int   `cbor:"9,keyasint,omitzero" json:"rounds,omitzero"`
	ReturningPods []UID `cbor:"10,keyasint,omitzero" json:"returners,omitzero"`
	// MismatchAt runs while the Job's or agent's report disagrees with what the node shows, for
	// example when a Job has failed but a reboot may still follow.
	MismatchAt Steady `cbor:"11,keyasint,omitzero" json:"wordAt,omitzero"`
	// FailedAt runs between a failed attempt at a version change and the next one.
	FailedAt Steady `cbor:"12,keyasint,omitzero" json:"failedAt,omitzero"`
	// GatesPassed is set once the windows and gates have let the node go ahead. They must pass again after waitFor.
	GatesPassed bool `cbor:"13,keyasint,omitzero" json:"cleared,omitzero"`
	// SharedAt runs while a verified node stays claimed for another rollout that shares its drain.
	SharedAt Steady `cbor:"14,keyasint,omitzero" json:"sharedAt,omitzero"`
	// PullAt runs while an image cannot be pulled.
	PullAt Steady `cbor:"15,keyasint,omitzero" json:"pullAt,omitzero"`
	// WorkedAt runs from when the node shows that its version change has worked.
	WorkedAt Steady `cbor:"16,keyasint,omitzero" json:"workedAt,omitzero"`
	// ReadyLosses counts how often the minReady timer was reset since StepAt began.
	ReadyLosses int `cbor:"17,keyasint,omitzero" json:"readyLosses,omitzero"`
	// ClosedPDBs are the PodDisruptionBudgets that were in the way when the node started.
	ClosedPDBs []UID `cbor:"18,keyasint,omitzero" json:"closedBudgets,omitzero"`
	// GangCordoned is set once all the nodes of the node's gangs have been seen cordoned and ready to drain.
	GangCordoned bool `cbor:"19,keyasint,omitzero" json:"gangCordoned,omitzero"`
	// Free is set if the node was prepared and had nothing to evict when it started.
	Free  bool     `cbor:"20,keyasint,omitzero" json:"free,omitzero"`
	Hooks HookWork `cbor:"21,keyasint,omitzero" json:"hooks,omitzero"`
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

// RolloutPhase is the overall state of a rollout.
type RolloutPhase string

// The rollout phases.
const (
	Progressing RolloutPhase = "Progressing"
	Paused      RolloutPhase = "Paused"
	// RolloutWaiting is a wait that is expected to end by itself.
	RolloutWaiting RolloutPhase = "Waiting"
	// Stalled means that the rollout cannot continue until a person fixes something.
	Stalled  RolloutPhase = "Stalled"
	Halted   RolloutPhase = "Halted"
	Aborted  RolloutPhase = "Aborted"
	Complete RolloutPhase = "Complete"
)

// RolloutStatus is the decision that records a rollout's phase and target. Each one replaces the
// previous one for that rollout.
type RolloutStatus struct {
	Rollout string `cbor:"1,keyasint,omitzero" json:"rollout,omitzero"`
	UID     UID    `cbor:"2,keyasint,omitzero" json:"uid,omitzero"`
	// Generation is the generation of the spec that this was decided on.
	Generation int64        `cbor:"3,keyasint,omitzero" json:"generation,omitzero"`
	Phase      RolloutPhase `cbor:"4,keyasint,omitzero" json:"phase,omitzero"`
	// From is the previous phase. It is empty if the phase did not change.
	From RolloutPhase `cbor:"5,keyasint,omitzero" json:"from,omitzero"`
	// Reason is the main thing that the rollout is waiting for.
	Reason Reason `cbor:"6,keyasint,omitzero" json:"reason,omitzero"`
	Since  Time   `cbor:"7,keyasint,omitzero" json:"since,omitzero"`
	// Run is the latest run, or 0 if there has been nothing to do yet.
	Run    int    `cbor:"8,keyasint,omitzero" json:"run,omitzero"`
	Target Target `cbor:"9,keyasint,omitzero" json:"target,omitzero"`
	// Digest identifies the target. Unlike Target.Name, it stays the same when only an ignored label changes.
	Digest   string       `cbor:"10,keyasint,omitzero" json:"digest,omitzero"`
	Waves    WaveProgress `cbor:"11,keyasint,omitzero" json:"stage,omitzero"`
	Controls ControlState `cbor:"12,keyasint,omitzero" json:"heard,omitzero"`
	// SetsDigest is the digest of the present DaemonSets, if that is not Digest. A DaemonSet that joins
	// or leaves during a run does not change Digest, unless it has pods to replace.
	SetsDigest string `cbor:"13,keyasint,omitzero" json:"setsDigest,omitzero"`
	// PreparedFor is the Preparation.Digest for which a node was last prepared with success.
	PreparedFor string `cbor:"14,keyasint,omitzero" json:"preparedFor,omitzero"`
	// ReplicaWaitAt runs while no node is in progress, and a workload or a PodDisruptionBudget keeps the next from starting.
	ReplicaWaitAt  Steady         `cbor:"15,keyasint,omitzero" json:"replicaWaitAt,omitzero"`
	BeforeFailures BeforeFailures `cbor:"16,keyasint,omitzero" json:"beforeFailures,omitzero"`
	BudgetTurn     BudgetTurn     `cbor:"17,keyasint,omitzero" json:"budgetTurn,omitzero"`
	// Revisions has an entry for each DaemonSet of Target.
	Revisions RevisionHistories `cbor:"18,keyasint,omitzero" json:"revisions,omitzero"`
}

// Target is what a rollout upgrades nodes to.
type Target struct {
	// Name is the node version, the revision hash of the only DaemonSet, or a digest of the
	// revisions of several DaemonSets.
	Name       string      `cbor:"1,keyasint,omitzero" json:"name,omitzero"`
	DaemonSets []TargetSet `cbor:"2,keyasint,omitzero" json:"daemonSets,omitzero"`
}

// TargetSet is one DaemonSet of a target.
type TargetSet struct {
	Ref        `cbor:"1,keyasint"`
	Generation int64    `cbor:"2,keyasint,omitzero" json:"generation,omitzero"`
	Revision   string   `cbor:"3,keyasint,omitzero" json:"revision,omitzero"`
	Images     []string `cbor:"4,keyasint,omitzero" json:"images,omitzero"`
}

// RolloutLeft is the decision to forget a deleted rollout. The history of its runs is kept.
type RolloutLeft struct {
	Rollout string `cbor:"1,keyasint,omitzero" json:"rollout,omitzero"`
}

// Run is the decision that a run has started or, if Outcome is set, ended. A run is one rollout's work
// on one target. If a rollout is deleted and created again under the same name, the numbering continues.
type Run struct {
	Rollout string     `cbor:"1,keyasint,omitzero" json:"rollout,omitzero"`
	Number  int        `cbor:"2,keyasint,omitzero" json:"number,omitzero"`
	Target  Target     `cbor:"3,keyasint,omitzero" json:"target,omitzero"`
	Started Time       `cbor:"4,keyasint,omitzero" json:"started,omitzero"`
	Ended   Time       `cbor:"5,keyasint,omitzero" json:"ended,omitzero"`
	Outcome RunOutcome `cbor:"6,keyasint,omitzero" json:"outcome,omitzero"`
	// Manager is the field manager that last changed the target.
	Manager  string   `cbor:"7,keyasint,omitzero" json:"manager,omitzero"`
	Setbacks Setbacks `cbor:"8,keyasint,omitzero" json:"setbacks,omitzero"`
}

// RunOutcome is how a run ended.
type RunOutcome string

// The outcomes of a run.
const (
	RunComplete   RunOutcome = "Complete"
	RunSuperseded RunOutcome = "Superseded"
	RunDeleted    RunOutcome = "Deleted"
	// RunAborted means that the run was aborted, and then the target changed.
	RunAborted RunOutcome = "Aborted"
)

// LoopLimit says that the planner's decisions did not settle, and that it stopped repeating a loop. That is a bug in rollbook.
type LoopLimit struct {
	Loop Loop `cbor:"1,keyasint,omitzero" json:"loop,omitzero"`
	// Node is set for NodeLoop.
	Node string `cbor:"2,keyasint,omitzero" json:"node,omitzero"`
}

// Loop names one of the planner's loops.
type Loop string

// In each loop, one kind of decision reacts to another.
const (
	// NodeLoop is between the rollouts that share a node.
	NodeLoop Loop = "node"
	// ConditionsLoop is between a rollout's conditions and its nodes.
	ConditionsLoop Loop = "conditions"
	// AdmissionLoop is between the nodes that start and the waves, domains, gangs and halts.
	AdmissionLoop Loop = "admission"
)

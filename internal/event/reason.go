package event

// Reason says why a node or a rollout is in its phase. The comment on each Code says which of the
// other fields it uses. Package query turns a Reason into a message.
type Reason struct {
	Code Code `cbor:"1,keyasint,omitzero" json:"code,omitzero"`
	// Cause is what was blocking the node when it timed out or was abandoned. The other
	// fields are then those of the Cause.
	Cause Code `cbor:"2,keyasint,omitzero" json:"cause,omitzero"`
	// Object is the pod, DaemonSet or node that the reason is about.
	Object Ref `cbor:"3,keyasint,omitzero" json:"object,omitzero"`
	// Via is a second name, such as that of a PDB, a taint, a rollout or a driver.
	Via string `cbor:"4,keyasint,omitzero" json:"via,omitzero"`
	// Detail is text from the cluster.
	Detail string `cbor:"5,keyasint,omitzero" json:"detail,omitzero"`
	Count  int    `cbor:"6,keyasint,omitzero" json:"count,omitzero"`
	Until  Time   `cbor:"7,keyasint,omitzero" json:"until,omitzero"`
}

// Code names a reason. It is spelled the same in the journal, the API and the docs.
type Code string

// Why a node is Deferred, or was released before it was changed.
const (
	Skipped         Code = "Skipped"
	NodeNotReady    Code = "NodeNotReady" // also in a drain and in verification; Object: a pod stuck there, if any
	Cordoned        Code = "Cordoned"
	BeingRemoved    Code = "BeingRemoved"
	Orphaned        Code = "Orphaned"    // Object: the pod
	NoSuccessor     Code = "NoSuccessor" // Object: the pod, or the DaemonSet once that is gone; Via: the untolerated taint, if that is why
	ClaimUnreadable Code = "ClaimUnreadable"
	JoinedLate      Code = "JoinedLate"
	BrokenBefore    Code = "BrokenBefore"  // Explain names the failed nodes
	StaleSentinel   Code = "StaleSentinel" // the sentinel's file has outlasted a reboot
)

// Why a node is Pending.
const (
	Queued            Code = "Queued"            // no reason of its own: it waits for whatever the rollout waits for
	ReplacedOutOfTurn Code = "ReplacedOutOfTurn" // queued first; Object: the new pod or its DaemonSet
	SafeLoad          Code = "SafeLoad"          // queued first: the driver waits for a drained node
	NotDrained        Code = "NotDrained"        // mode WhenDrained; Explain names the pods
	WaitingForPods    Code = "WaitingForPods"    // waitFor, also in phase Waiting; Explain names the pods
	EmptyDir          Code = "EmptyDir"          // Object: the pod
	NoController      Code = "NoController"      // Object: the pod
	DrainTimeout      Code = "DrainTimeout"      // also Releasing and Failed; with a Cause
	CordonContested   Code = "CordonContested"   // also Releasing and Failed
	ClaimRefused      Code = "ClaimRefused"      // Detail: the API server's answer
	AwaitingRollout   Code = "AwaitingRollout"   // mode Observe: Kubernetes has not replaced the pod; Object: the pod
)

// Why a node is Pending because of spec.prepare. Via is prepare.images or prepare.job, and Object the pull pod or the Job.
const (
	Preparing      Code = "Preparing"      // also the rollout's, and a released node's, with no other field
	PrepareRefused Code = "PrepareRefused" // Detail: the API server's answer
	PrepareFailed  Code = "PrepareFailed"  // Detail: the kubelet's words
	PrepareTimeout Code = "PrepareTimeout" // Detail: the problem, if there is one
)

// Why a queued node does not start, because of what runs on it.
const (
	WorkloadLimit   Code = "WorkloadLimit"   // see AtWorkloadLimit
	ReplicasNotBack Code = "ReplicasNotBack" // WorkloadLimit, once it has lasted for drain.timeout
	AwaitingBudget  Code = "AwaitingBudget"  // as DisruptionBudget, which it becomes after drain.timeout
	GangBlocked     Code = "GangBlocked"     // Object: the node that is blocked; Cause: its code; Via: the Gang
	GangNeedsRoom   Code = "GangNeedsRoom"   // see GangOverLimit
	GangTooLarge    Code = "GangTooLarge"    // see GangOverLimit
)

// What only plan reports. Object is the pod.
const (
	NoRoom            Code = "NoRoom"            // Via: its PodDisruptionBudget, if that would stop the drain
	AsksNotToBeMoved  Code = "AsksNotToBeMoved"  // Via: the annotation, as key=value
	DaemonHoldsDevice Code = "DaemonHoldsDevice" // Via: the resource
)

// What a claimed node waits for.
const (
	Claiming         Code = "Claiming"         // waits for the patch that claims and cordons
	Recordoning      Code = "Recordoning"      // someone lifted the cordon; Count: how often
	Evicting         Code = "Evicting"         // Explain names the pods
	DisruptionBudget Code = "DisruptionBudget" // also Pending; see BlockedByPDBs
	MultipleBudgets  Code = "MultipleBudgets"  // also Pending; see BlockedByPDBs
	Unschedulable    Code = "Unschedulable"    // Object: an evicted pod's replacement; Via: the PodDisruptionBudget that waits for it; Detail: the scheduler's words
	DrainDelay       Code = "DrainDelay"
	AwaitingGang     Code = "AwaitingGang"     // also Releasing; Object: the node that is not ready to drain; Via: the Gang
	PodMustLeave     Code = "PodMustLeave"     // Object: the pod that an Await rule matches
	PodReturns       Code = "PodReturns"       // Object: the pod; Count: the rounds
	PodTerminating   Code = "PodTerminating"   // Object: the pod; Via: see [Reason.SlowWorkload]
	VolumeInUse      Code = "VolumeInUse"      // Via: the volume, as the node lists it
	MovingSelf       Code = "MovingSelf"       // Object: rollbook's own pod; Via: a claimed node that it waits to move to, if any
	AnotherRollout   Code = "AnotherRollout"   // Via: the rollout whose step runs on the node
	SharingDrain     Code = "SharingDrain"     // verified; Via: the rollout that has yet to finish under the same drain
	Confirming       Code = "Confirming"       // waits for the live read; Detail: what was wrong in the last one, if anything
	Replacing        Code = "Replacing"        // waits for the claim to say changed, and then for the pod's deletion
	Refused          Code = "Refused"          // see RequestRefused
	AwaitingPod      Code = "AwaitingPod"      // Object: the DaemonSet
	SuccessorRefused Code = "SuccessorRefused" // Object: the DaemonSet; Detail: why
	PodNotReady      Code = "PodNotReady"      // Object: the pod; Detail: its problem, if it has one
	PodFailed        Code = "PodFailed"        // Object: the pod, which has ended; Detail: why
	MinReady         Code = "MinReady"
	NoValidator      Code = "NoValidator"
	ValidatorStale   Code = "ValidatorStale"    // Object: the pod, Ready since before; Via: its controller's kind, empty if it cannot be restarted
	ValidatorPending Code = "ValidatorNotReady" // Object: the pod; Detail: its problem, if it has one
)

// What a node waits for while a Job or an agent works on it.
const (
	StartingJob     Code = "StartingJob"     // Object: the Job
	JobRunning      Code = "JobRunning"      // Object: the Job; Detail: its problem, if it has one
	RemovingJob     Code = "RemovingJob"     // Object: the Job
	Recording       Code = "Recording"       // waits for the patch that records a Job's UID, or that a step has worked
	AwaitingAgent   Code = "AwaitingAgent"   // Via: the version; Detail: the agent's status, if it has given one
	AwaitingVersion Code = "AwaitingVersion" // Via: the version wanted; Detail: the kubelet's
	AwaitingReboot  Code = "AwaitingReboot"
	StaleHold       Code = "StaleHold" // with a Cause if the step cannot be written again
)

// What a node or a rollout waits for because of spec.hooks. Via is the hook's name. Object is its Job, if it has one, and Detail the problem, if there is one.
const (
	BeforeHook        Code = "BeforeHook"
	BeforeHookFailed  Code = "BeforeHookFailed"  // Pending, Releasing and Failed
	BeforeHookTimeout Code = "BeforeHookTimeout" // as BeforeHookFailed
	BeforeHookFailing Code = "BeforeHookFailing" // the rollout's; Cause: the last failure's code; Object: its node; Count: the nodes in a row
	AfterHook         Code = "AfterHook"         // has no Via until the claim shows that the work has ended
	AfterHookTimeout  Code = "AfterHookTimeout"  // Failed
	AfterHookRemoved  Code = "AfterHookRemoved"  // an after was owed, and the spec no longer has it
	AfterHookLost     Code = "AfterHookLost"     // as NodeGone, for a node that was owed an after; no other field
	AnotherHook       Code = "AnotherHook"       // Via: the rollout whose before runs for this node; or Object: a hook's pod that runs here for another node
)

// What has not recovered after a version change. Other codes cover a pod that is missing, not Ready or failed.
const (
	PodStatusStale     Code = "PodStatusStale"   // Object: the pod, Ready since before the boot
	MirrorPodMissing   Code = "MirrorPodMissing" // Object: the pod
	NetworkUnavailable Code = "NetworkUnavailable"
	DevicesMissing     Code = "DevicesMissing" // Via: the resource; Count: how many are missing
)

// Why a node is Failed. DrainTimeout, CordonContested and the reasons to give up a repair can also fail it.
const (
	CrashLoop        Code = "CrashLoop"        // Object: the pod; Detail: its problem; Count: restarts
	ImagePullFailed  Code = "ImagePullFailed"  // Object: the pod; Detail: its problem
	ReadyTimeout     Code = "ReadyTimeout"     // with a Cause
	StepFailed       Code = "StepFailed"       // Object: the Job, if any; Detail: its problem; Count: the attempt
	ValidationFailed Code = "ValidationFailed" // Object: the Job; Detail: its problem
	// NoAttemptLeft is a repair that was called off before its step.
	NoAttemptLeft Code = "NoAttemptLeft"
	// Adopted is a failure known only from the claim on the node. Cause: the code found there, and no other field.
	Adopted Code = "Adopted"
)

// Why a node is Releasing or has left the rollout, besides the reasons above and those of a rollout.
const (
	Verified       Code = "Verified"
	AlreadyCurrent Code = "AlreadyCurrent"
	NotSelected    Code = "NotSelected"
	ModeChanged    Code = "ModeChanged"
	NodeGone       Code = "NodeGone"
	Abandoned      Code = "Abandoned" // it stays cordoned though the rollout is deleted; Cause: the failure's code or OnHold, and no other field
)

// What a rollout waits for. A node that is stopped or released because of one of these gets the same code.
const (
	RolloutPaused      Code = "Paused"
	RolloutDeleted     Code = "RolloutDeleted"
	TargetUnknown      Code = "TargetUnknown"      // Object: the DaemonSet whose revision is not yet seen
	NotSynced          Code = "NotSynced"          // Via: the kind
	MaxParallel        Code = "MaxParallel"        // Count: the limit; Explain names the nodes
	MaxUnavailable     Code = "MaxUnavailable"     // Count: the limit; Explain names the nodes
	MaxFailed          Code = "MaxFailed"          // Count: the limit; Explain names the nodes
	Quorum             Code = "Quorum"             // Object: the control-plane node that is out of service
	ControlPlaneFirst  Code = "ControlPlaneFirst"  // Object: a control-plane node that is not done
	ControlPlaneBehind Code = "ControlPlaneBehind" // Stalled; Object: a control-plane node that will not be upgraded; Cause: why not; Via: the other rollout that selects it, if any
	InProgress         Code = "InProgress"         // nothing waits to start
	Repairing          Code = "Repairing"          // Explain names the nodes
	NodesBlocked       Code = "NodesBlocked"       // every node left has a reason of its own that needs a person; Explain names them
	NodesFailed        Code = "NodesFailed"        // only failed nodes are left, within maxFailed; Explain names them
	UpToDate           Code = "UpToDate"           // Complete

	AwaitingControlPlane Code = "AwaitingControlPlane" // Object: a control-plane node that is not done; Via: the other rollout that upgrades it
)

// What a rollout waits for because of waves, topology, windows, gates or an abort. Via is the name
// of the wave, the topology key or the gate.
const (
	LaterWave        Code = "LaterWave" // the current wave has no room for the node; Explain names its nodes
	Soaking          Code = "Soaking"
	SoakFailed       Code = "SoakFailed" // Halted, and Explain names the nodes; also Failed, with a Cause
	AwaitingApproval Code = "AwaitingApproval"
	WaveEmpty        Code = "WaveEmpty"     // Stalled: none of its nodes can be upgraded
	WaveFailed       Code = "WaveFailed"    // Stalled: all of its nodes failed, within maxFailed; Explain names them
	TopologyLimit    Code = "TopologyLimit" // Detail: the domain; Count: the limit; Explain names the nodes
	AnotherDomain    Code = "AnotherDomain" // Detail: the domain that is being finished; Explain names its nodes
	OutsideWindow    Code = "OutsideWindow" // Until: the next opening
	CheckingGates    Code = "CheckingGates" // no gate is known to be closed
	GateClosed       Code = "GateClosed"    // Detail: its answer
	RolloutAborted   Code = "Aborted"
)

// Why a queued node does not start because of a NodeBudget, which is the Object.
const (
	NodeBudgetLimit    Code = "NodeBudgetLimit"    // see AtBudgetLimit; Explain names the nodes
	NodeBudgetTurn     Code = "NodeBudgetTurn"     // Via: the rollout that has reserved the room
	ChangeFreeze       Code = "ChangeFreeze"       // Detail: its reason; Until: its end
	NodeBudgetInvalid  Code = "NodeBudgetInvalid"  // Detail: what is wrong
	NodeBudgetClash    Code = "NodeBudgetClash"    // Detail: the key of a label in whileClaimed that the budget reads
	TooManyNodeBudgets Code = "TooManyNodeBudgets" // no Object; Count: how many there are
)

// The reasons of holds.
const (
	OnHold            Code = "OnHold"            // Held; Detail: the reason in the annotation
	HeldForRequest    Code = "HeldForRequest"    // Held; Object: the NodeMaintenance; Via: a requestor that is not done
	RequestorFailed   Code = "RequestorFailed"   // as HeldForRequest, and Detail: its message; also the rollout's, and Explain names the nodes
	NodesHeld         Code = "NodesHeld"         // the rollout's: only held nodes are left; Explain names them
	InMaintenance     Code = "InMaintenance"     // Deferred; Via: the rollout that holds the node, or is draining it for a hold
	OwnPodCannotLeave Code = "OwnPodCannotLeave" // Deferred; Object: rollbook's own pod
	KindNotServed     Code = "KindNotServed"     // Stalled; Via: the kind
)

// Why a rollout is Stalled by something else in the cluster. A node that is released or waits because of it gets the same code.
const (
	PatchAltered  Code = "PatchAltered"  // see AlteredPatch
	WriteReverted Code = "WriteReverted" // Via: the Mark; Object: as in Reverted
	// ClaimLost means that a node has rollbook's cordon, and someone else has removed its claim.
	ClaimLost Code = "ClaimLost" // Object: the node
)

// Why a rollout is Stalled before it touches a node.
const (
	InvalidSpec       Code = "InvalidSpec"       // Detail: what is wrong
	NoDaemonSet       Code = "NoDaemonSet"       // Count: the group's index
	RollingUpdate     Code = "RollingUpdate"     // Object: the DaemonSet
	MissingPermission Code = "MissingPermission" // see LacksPermission
	Conflict          Code = "Conflict"          // also Deferred; Object: the DaemonSet or orphan; Via: the older rollout
	InvalidVersion    Code = "InvalidVersion"    // also Deferred; Detail: what is wrong
	Downgrade         Code = "Downgrade"         // also Deferred; Object: the node; Via: the version wanted; Detail: the kubelet's
	SkippedMinor      Code = "SkippedMinor"      // as Downgrade
	AheadOfServer     Code = "AheadOfServer"     // also Deferred; Via: the version wanted; Detail: the API server's
	JobRefused        Code = "JobRefused"        // Detail: the answer to the dry run
	NvidiaController  Code = "NvidiaController"  // also Deferred; see NvidiaUpgrading
	MissingReference  Code = "MissingReference"  // Detail: the field, and what is missing
	KuredLock         Code = "KuredLock"         // Object: kured's DaemonSet; Via: the node that holds the lock
	WhileClaimedClash Code = "WhileClaimedClash" // also Deferred; Detail: the label's key; Via: the rollout that selects by it or gives it another value; or Object: the rollout's DaemonSet that selects by it
)

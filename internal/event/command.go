package event

import (
	"strconv"

	"github.com/google/uuid"
)

// ID identifies a claim or a command.
type ID string

var idSpace = uuid.NewSHA1(uuid.NameSpaceDNS, []byte("rollbook.dev"))

// NewID derives a UUIDv5 from its arguments. IDs are not random, so that the same inputs always give the same journal.
func NewID(claim ID, attempt uint64, purpose string, object UID) ID {
	name := string(claim) + "/" + strconv.FormatUint(attempt, 10) + "/" + purpose + "/" + string(object)
	return ID(uuid.NewSHA1(idSpace, []byte(name)).String())
}

// Action is what a command does.
type Action string

// The actions.
const (
	// PatchNode changes the node's marks from Patch.From to Patch.To.
	PatchNode Action = "PatchNode"
	// Evict evicts the pod Object through the Eviction API.
	Evict Action = "Evict"
	// Confirm reads the node, its pods and the DaemonSets directly from the API server, because the
	// watches may lag. Its result is a LiveRead.
	Confirm Action = "Confirm"
	// DeletePod deletes the pod Object. It is never retried without a new Confirm.
	DeletePod Action = "DeletePod"
	// AddFinalizer and RemoveFinalizer patch the rollout Object.
	AddFinalizer    Action = "AddFinalizer"
	RemoveFinalizer Action = "RemoveFinalizer"
	// CreateJob creates the Job Object, suspended. Object.UID is the NodeTask's ID, since the Job has no UID yet.
	CreateJob Action = "CreateJob"
	// ResumeJob unsuspends the Job Object. If it has a Confirmation, it starts a version change,
	// and is never retried without a new Confirm.
	ResumeJob Action = "ResumeJob"
	// DeleteJob deletes the Job Object with foreground propagation.
	DeleteJob Action = "DeleteJob"
	// CheckJobs does a dry run of the Jobs of the rollout Object.
	CheckJobs Action = "CheckJobs"
	// CheckGates polls the gates of the rollout Object until all pass in the same round. Package
	// gates runs it, not the executor.
	CheckGates Action = "CheckGates"
	// CreatePullPod creates the pull pod Object. Object.UID is its name, since the pod has no UID yet.
	CreatePullPod Action = "CreatePullPod"
	// DeletePullPod deletes the pull pod Object.
	DeletePullPod Action = "DeletePullPod"
	// CheckClaim does a dry run of claiming the node for the rollout Object, until the API server accepts one.
	CheckClaim Action = "CheckClaim"
	// CallHook sends a hook's HTTP request. Object has the hook's name, and the NodeTask's ID as its UID.
	CallHook Action = "CallHook"
	// CheckReferences looks for the credentials and the kinds of object that the rollout Object names, until all are there.
	CheckReferences Action = "CheckReferences"
)

// Command is a request to the cluster. It may be sent only once this event is on disk. It is open, and is
// retried, until it gets a final Result, is Withdrawn, or is replaced by another command with the same Purpose.
type Command struct {
	ID     ID     `cbor:"1,keyasint,omitzero" json:"id,omitzero"`
	Action Action `cbor:"2,keyasint,omitzero" json:"action,omitzero"`
	// Issued is the sequence of this event.
	Issued uint64 `cbor:"3,keyasint,omitzero" json:"issued,omitzero"`
	// Rollout and Run say which run the command is for. A patch that serves several rollouts names the first.
	Rollout string `cbor:"4,keyasint,omitzero" json:"rollout,omitzero"`
	Run     int    `cbor:"5,keyasint,omitzero" json:"run,omitzero"`
	// Node is empty for a command about a rollout.
	Node Ref `cbor:"6,keyasint,omitzero" json:"node,omitzero"`
	// Object is what the action applies to. For Confirm it is the rollout.
	Object Ref `cbor:"7,keyasint,omitzero" json:"object,omitzero"`
	// Claim and Holder are a precondition: the node must still have the claim with this ID, and the
	// rollout with this UID must still be one of its holders. A command that comes before the claim has only a Holder.
	Claim  ID  `cbor:"8,keyasint,omitzero" json:"claim,omitzero"`
	Holder UID `cbor:"9,keyasint,omitzero" json:"holder,omitzero"`
	// Patch is set for PatchNode.
	Patch *Patch `cbor:"10,keyasint,omitzero" json:"patch,omitzero"`
	// PDBVersion is the Version of the PodDisruptionBudget at the time an eviction was decided.
	PDBVersion string `cbor:"11,keyasint,omitzero" json:"budget,omitzero"`
	// DaemonSets are the DaemonSets for Confirm to read.
	DaemonSets []Ref `cbor:"12,keyasint,omitzero" json:"daemonSets,omitzero"`
	// Confirmation is the ID of the Confirm that permits this destructive command. Issuing the
	// command uses that Confirm up.
	Confirmation ID `cbor:"13,keyasint,omitzero" json:"confirmation,omitzero"`
	// Cordoned is set if the command may be sent only while the node is cordoned. For CheckClaim, the dry run includes the cordon.
	Cordoned bool `cbor:"14,keyasint,omitzero" json:"cordoned,omitzero"`
	// Inherited marks a command that was issued before the Lease was last acquired, for example before a crash. It may
	// already have been sent, and the facts behind it may be stale. The projector sets it; the planner never does.
	Inherited bool `cbor:"15,keyasint,omitzero" json:"inherited,omitzero"`
	// Job is set for CreateJob and CheckJobs.
	Job *JobRequest `cbor:"16,keyasint,omitzero" json:"job,omitzero"`
	// Gates is set for CheckGates.
	Gates []Gate `cbor:"17,keyasint,omitzero" json:"gates,omitzero"`
	// Altered says how admission last rewrote this patch. The projector copies it from the Result, so that the node is still corrected after a restart.
	Altered *Alteration `cbor:"18,keyasint,omitzero" json:"altered,omitzero"`
	// Pull is set for CreatePullPod.
	Pull *PullRequest `cbor:"19,keyasint,omitzero" json:"pull,omitzero"`
	// Prepares is set on the CreateJob and ResumeJob of prepare.job. They need no claim.
	Prepares bool `cbor:"20,keyasint,omitzero" json:"prepares,omitzero"`
	// Counted is set on an Evict whose pod is counted in its workload's Disruption.
	Counted bool `cbor:"21,keyasint,omitzero" json:"counted,omitzero"`
	// Hook is set for CallHook, and on the ResumeJob of a hook's Job.
	Hook HookCall `cbor:"22,keyasint,omitzero" json:"hook,omitzero"`
	// References is the Spec.References that CheckReferences is for.
	References string `cbor:"23,keyasint,omitzero" json:"references,omitzero"`
}

// isComplete reports whether the command has the fields that its action needs.
func (c *Command) isComplete() bool {
	needsJob := c.Action == CreateJob || c.Action == CheckJobs
	return (c.Action == PatchNode) == (c.Patch != nil) && (c.Action == CreatePullPod) == (c.Pull != nil) && (!needsJob || c.Job != nil)
}

// HookCall returns the stage of a hook that the command creates, starts or calls. It is zero for any other command.
func (c *Command) HookCall() HookCall {
	if c.Job != nil {
		return c.Job.Hook
	}
	return c.Hook
}

// Purpose is an action and its object. A node has at most one open command for each Purpose.
type Purpose struct {
	Action Action
	Object UID
}

// Purpose returns c's action and object.
func (c *Command) Purpose() Purpose { return Purpose{c.Action, c.Object.UID} }

// Patch is a compare-and-set on a node's marks: it writes To only if the node still has From.
type Patch struct {
	From Marks `cbor:"1,keyasint,omitzero" json:"from"`
	To   Marks `cbor:"2,keyasint,omitzero" json:"to"`
	// Ready is a second precondition: the node's readiness must still be this.
	Ready bool `cbor:"3,keyasint,omitzero" json:"ready"`
}

// ChangesClaimOrCordon reports whether the patch changes the claim or the cordon. Only such a patch
// can do harm if it lands late.
func (p *Patch) ChangesClaimOrCordon() bool {
	return p.From.Cordoned != p.To.Cordoned || !p.From.Claim.Equal(p.To.Claim)
}

// Withdrawn is the decision that a command is no longer wanted.
type Withdrawn struct {
	CommandRef
}

// CommandRef identifies a command. It repeats enough of the command that a Result or Withdrawn makes sense without it.
type CommandRef struct {
	Command ID     `cbor:"1,keyasint,omitzero" json:"command,omitzero"`
	Action  Action `cbor:"2,keyasint,omitzero" json:"action,omitzero"`
	Rollout string `cbor:"3,keyasint,omitzero" json:"rollout,omitzero"`
	Run     int    `cbor:"4,keyasint,omitzero" json:"run,omitzero"`
	Node    string `cbor:"5,keyasint,omitzero" json:"node,omitzero"`
	Object  Ref    `cbor:"6,keyasint,omitzero" json:"object,omitzero"`
}

// Ref returns the CommandRef for a Result or Withdrawn about c.
func (c *Command) Ref() CommandRef {
	return CommandRef{Command: c.ID, Action: c.Action, Rollout: c.Rollout, Run: c.Run, Node: c.Node.Name, Object: c.Object}
}

// Outcome is how an attempt at a command ended.
type Outcome string

// Done, AlreadyDone, PremiseFalse, Expired and Rejected are final: none of the command's requests can still land.
const (
	Done Outcome = "Done"
	// AlreadyDone means that the cluster was already as the command wanted it.
	AlreadyDone Outcome = "AlreadyDone"
	// PremiseFalse means that one of the command's preconditions was not met.
	PremiseFalse Outcome = "PremiseFalse"
	// Expired means that the command became too old to send before it succeeded.
	Expired Outcome = "Expired"
	// Denied means that the API server rejected the request.
	Denied Outcome = "Refused"
	// Unknown means that there was no clear answer. The request may have landed, or still may.
	Unknown Outcome = "Unknown"
	// Altered means that a patch landed other than it was sent. It stays open until the node is corrected and a dry run passes.
	Altered Outcome = "Altered"
	// Accepted means that a hook's server has answered 202, and is asked again.
	Accepted Outcome = "Accepted"
	// Rejected means that a hook's server has answered that it failed.
	Rejected Outcome = "Rejected"
)

// Final reports whether the outcome ends its command.
func (o Outcome) Final() bool { return o != Denied && o != Unknown && o != Altered && o != Accepted }

// Result is the executor's report on a command. If retries fail in the same way, only the first is reported.
type Result struct {
	CommandRef
	Outcome Outcome `cbor:"7,keyasint,omitzero" json:"outcome,omitzero"`
	// Status is the HTTP status of a failed request.
	Status int `cbor:"8,keyasint,omitzero" json:"status,omitzero"`
	// ByPDB is set if a PodDisruptionBudget refused the eviction.
	ByPDB  bool   `cbor:"9,keyasint,omitzero" json:"byBudget,omitzero"`
	Detail string `cbor:"10,keyasint,omitzero" json:"detail,omitzero"`
	// LiveRead is what a Confirm found.
	LiveRead *LiveRead `cbor:"11,keyasint,omitzero" json:"reading,omitzero"`
	// At is when the engine got the result or, if rollbook was frozen during the attempt, when that began.
	At Time `cbor:"12,keyasint,omitzero" json:"at,omitzero"`
	// Altered is set with the outcome of that name.
	Altered *Alteration `cbor:"13,keyasint,omitzero" json:"altered,omitzero"`
}

// LiveRead is a node and its pods, read directly from the API server and not from a watch.
type LiveRead struct {
	Cordoned bool `cbor:"1,keyasint,omitzero" json:"cordoned"`
	// Running are the node's pods that have not finished. Terminating are those that are being
	// deleted, whether or not they have finished.
	Running     []UID           `cbor:"2,keyasint,omitzero" json:"running,omitzero"`
	Terminating []UID           `cbor:"3,keyasint,omitzero" json:"terminating,omitzero"`
	DaemonSets  []LiveDaemonSet `cbor:"4,keyasint,omitzero" json:"daemonSets,omitzero"`
	// Volumes are still in use on the node, although only finished or deleted pods can have used them.
	Volumes []string `cbor:"5,keyasint,omitzero" json:"volumes,omitzero"`
	// VolumesUnknown is set instead of Volumes if the volumes of the remaining pods could not be determined.
	VolumesUnknown bool `cbor:"6,keyasint,omitzero" json:"volumesUnknown,omitzero"`
}

// LiveDaemonSet is a DaemonSet as a LiveRead found it.
type LiveDaemonSet struct {
	UID        UID   `cbor:"1,keyasint,omitzero" json:"uid,omitzero"`
	Generation int64 `cbor:"2,keyasint,omitzero" json:"generation,omitzero"`
	// Places is set if it selects and tolerates the node.
	Places bool `cbor:"3,keyasint,omitzero" json:"places"`
}

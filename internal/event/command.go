package event

import (
	"strconv"

	"github.com/google/uuid"
)

// ID identifies a claim or a command.
type ID string

var idSpace = uuid.NewSHA1(uuid.NameSpaceDNS, []byte("rollbook.dev"))

// NewID derives a UUIDv5, so that the same inputs give the same journal.
func NewID(claim ID, attempt uint64, purpose string, object UID) ID {
	name := string(claim) + "/" + strconv.FormatUint(attempt, 10) + "/" + purpose + "/" + string(object)
	return ID(uuid.NewSHA1(idSpace, []byte(name)).String())
}

// Action is what a command does.
type Action string

// The actions.
const (
	// PatchNode replaces the node's marks From with To.
	PatchNode Action = "PatchNode"
	// Evict asks the Eviction API to remove Object.
	Evict Action = "Evict"
	// Confirm reads the node, its pods and DaemonSets from the API server.
	Confirm Action = "Confirm"
	// DeletePod deletes Object. It is sent once.
	DeletePod Action = "DeletePod"
	// AddFinalizer and RemoveFinalizer patch the rollout that is Object.
	AddFinalizer    Action = "AddFinalizer"
	RemoveFinalizer Action = "RemoveFinalizer"
	// CreateJob creates Object, suspended. Object's UID is the errand's ID.
	CreateJob Action = "CreateJob"
	// ResumeJob lets Object run. With a Confirmation it is the destructive step, and is sent once.
	ResumeJob Action = "ResumeJob"
	// DeleteJob deletes Object in the foreground.
	DeleteJob Action = "DeleteJob"
	// CheckJobs makes a dry run of the Jobs of the rollout that is Object.
	CheckJobs Action = "CheckJobs"
	// CheckGates asks the gates of the rollout that is Object, until all pass in one round. It is not the executor's.
	CheckGates Action = "CheckGates"
)

// Command is a request that may be sent once this event is on disk. It stays
// open until its final result, until it is Withdrawn, or until another command
// for the same Purpose takes its place.
type Command struct {
	ID     ID     `cbor:"1,keyasint,omitzero" json:"id,omitzero"`
	Action Action `cbor:"2,keyasint,omitzero" json:"action,omitzero"`
	// Issued is the sequence of this event.
	Issued uint64 `cbor:"3,keyasint,omitzero" json:"issued,omitzero"`
	// Rollout and Run are whom the command serves. A patch that serves several names the first.
	Rollout string `cbor:"4,keyasint,omitzero" json:"rollout,omitzero"`
	Run     int    `cbor:"5,keyasint,omitzero" json:"run,omitzero"`
	// Node is empty for a command about a rollout.
	Node Ref `cbor:"6,keyasint,omitzero" json:"node,omitzero"`
	// Object is what the action is done to; for Confirm, the rollout.
	Object Ref `cbor:"7,keyasint,omitzero" json:"object,omitzero"`
	// Claim is the claim that must still be on the node, held by Holder.
	Claim  ID  `cbor:"8,keyasint,omitzero" json:"claim,omitzero"`
	Holder UID `cbor:"9,keyasint,omitzero" json:"holder,omitzero"`
	// Patch is set for PatchNode.
	Patch *Patch `cbor:"10,keyasint,omitzero" json:"patch,omitzero"`
	// Budget is the Version of the disruption budget that an eviction was decided on.
	Budget string `cbor:"11,keyasint,omitzero" json:"budget,omitzero"`
	// DaemonSets are what Confirm reads.
	DaemonSets []Ref `cbor:"12,keyasint,omitzero" json:"daemonSets,omitzero"`
	// Confirmation is the Confirm that the destructive step uses up.
	Confirmation ID `cbor:"13,keyasint,omitzero" json:"confirmation,omitzero"`
	// Cordoned is set if that step requires the node to be cordoned.
	Cordoned bool `cbor:"14,keyasint,omitzero" json:"cordoned,omitzero"`
	// Inherited is set, in the state, on a command from before the Lease was last
	// taken. It may have been sent, and its premises may be old.
	Inherited bool `cbor:"15,keyasint,omitzero" json:"inherited,omitzero"`
	// Job is set for CreateJob and CheckJobs.
	Job *JobRequest `cbor:"16,keyasint,omitzero" json:"job,omitzero"`
	// Gates is set for CheckGates.
	Gates []Gate `cbor:"17,keyasint,omitzero" json:"gates,omitzero"`
}

// Purpose is what at most one command on a node is for at a time.
type Purpose struct {
	Action Action
	Object UID
}

// Purpose returns what c is for.
func (c *Command) Purpose() Purpose { return Purpose{c.Action, c.Object.UID} }

// Patch is a compare-and-set on a node's marks.
type Patch struct {
	From Marks `cbor:"1,keyasint,omitzero" json:"from"`
	To   Marks `cbor:"2,keyasint,omitzero" json:"to"`
	// Ready is a premise too: the node's readiness that the decision rested on.
	Ready bool `cbor:"3,keyasint,omitzero" json:"ready"`
}

// ChangesClaimOrCordon reports whether the patch touches the claim or the cordon. Landing
// late, only such a patch can do harm.
func (p *Patch) ChangesClaimOrCordon() bool {
	return p.From.Cordoned != p.To.Cordoned || !p.From.Claim.Equal(p.To.Claim)
}

// Withdrawn is the decision that a command is no longer wanted.
type Withdrawn struct {
	CommandRef
}

// CommandRef names a command, and repeats enough of it to be read alone.
type CommandRef struct {
	Command ID     `cbor:"1,keyasint,omitzero" json:"command,omitzero"`
	Action  Action `cbor:"2,keyasint,omitzero" json:"action,omitzero"`
	Rollout string `cbor:"3,keyasint,omitzero" json:"rollout,omitzero"`
	Run     int    `cbor:"4,keyasint,omitzero" json:"run,omitzero"`
	Node    string `cbor:"5,keyasint,omitzero" json:"node,omitzero"`
	Object  Ref    `cbor:"6,keyasint,omitzero" json:"object,omitzero"`
}

// Ref returns what a Result or Withdrawn says of c.
func (c *Command) Ref() CommandRef {
	return CommandRef{Command: c.ID, Action: c.Action, Rollout: c.Rollout, Run: c.Run, Node: c.Node.Name, Object: c.Object}
}

// Outcome is what came of a command.
type Outcome string

// Done, AlreadyDone, PremiseFalse and Expired are final: nothing of the command can land any more.
const (
	Done         Outcome = "Done"
	AlreadyDone  Outcome = "AlreadyDone"
	PremiseFalse Outcome = "PremiseFalse"
	// Expired is a patch that did not land while its decision was fresh, and now cannot.
	Expired Outcome = "Expired"
	// Denied is a definite no from the API server.
	Denied Outcome = "Refused"
	// Unknown is no answer: the request may have landed, or may yet.
	Unknown Outcome = "Unknown"
)

// Final reports whether the outcome ends its command.
func (o Outcome) Final() bool { return o != Denied && o != Unknown }

// Result is the executor's report on a command. An answer that repeats is reported once.
type Result struct {
	CommandRef
	Outcome Outcome `cbor:"7,keyasint,omitzero" json:"outcome,omitzero"`
	// Status is the HTTP status of a refusal.
	Status int `cbor:"8,keyasint,omitzero" json:"status,omitzero"`
	// ByBudget is set if a disruption budget refused.
	ByBudget bool   `cbor:"9,keyasint,omitzero" json:"byBudget,omitzero"`
	Detail   string `cbor:"10,keyasint,omitzero" json:"detail,omitzero"`
	// LiveRead is what Confirm found.
	LiveRead *LiveRead `cbor:"11,keyasint,omitzero" json:"reading,omitzero"`
	// At is set by the engine.
	At Time `cbor:"12,keyasint,omitzero" json:"at,omitzero"`
}

// LiveRead is the live state of a node, read from the API server.
type LiveRead struct {
	Cordoned bool `cbor:"1,keyasint,omitzero" json:"cordoned"`
	// Running are the pods bound to the node that have not finished, and Terminating
	// those that are being deleted, finished or not.
	Running     []UID           `cbor:"2,keyasint,omitzero" json:"running,omitzero"`
	Terminating []UID           `cbor:"3,keyasint,omitzero" json:"terminating,omitzero"`
	DaemonSets  []LiveDaemonSet `cbor:"4,keyasint,omitzero" json:"daemonSets,omitzero"`
	// Volumes are in use on the node, though no pod that has yet to finish there has them.
	Volumes []string `cbor:"5,keyasint,omitzero" json:"volumes,omitzero"`
	// VolumesUnknown is set instead if it could not be told which volumes those pods have.
	VolumesUnknown bool `cbor:"6,keyasint,omitzero" json:"volumesUnknown,omitzero"`
}

// LiveDaemonSet is a DaemonSet as a Reading found it.
type LiveDaemonSet struct {
	UID        UID   `cbor:"1,keyasint,omitzero" json:"uid,omitzero"`
	Generation int64 `cbor:"2,keyasint,omitzero" json:"generation,omitzero"`
	// Places is set if it selects and tolerates the node.
	Places bool `cbor:"3,keyasint,omitzero" json:"places"`
}

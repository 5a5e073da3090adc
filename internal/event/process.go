package event

import (
	"slices"
	"time"
)

// Started is the fact that a rollbook process opened the journal.
type Started struct {
	Version string `cbor:"1,keyasint,omitzero" json:"version,omitzero"`
	// Self is rollbook's own pod, without a UID.
	Self Ref `cbor:"2,keyasint,omitzero" json:"self,omitzero"`
	// User is who the cluster takes rollbook for.
	User  string `cbor:"3,keyasint,omitzero" json:"user,omitzero"`
	Rules Rules  `cbor:"4,keyasint,omitzero" json:"rules,omitzero"`
}

// Stopped is the fact that the process ended cleanly.
type Stopped struct{}

// Lease is the fact that the Lease was taken or lost. Either voids the view, and
// the commands that are open become Inherited.
type Lease struct {
	Held bool `cbor:"1,keyasint,omitzero" json:"held"`
}

// JournalGap is the fact that the Lease remembers events which this journal
// lacks: the journal was lost, or restored from a backup.
type JournalGap struct {
	// Lost is set if the Lease named another journal, and not a later head of this one.
	Lost     bool   `cbor:"1,keyasint,omitzero" json:"lost"`
	Journal  string `cbor:"2,keyasint,omitzero" json:"journal,omitzero"`
	Sequence uint64 `cbor:"3,keyasint,omitzero" json:"sequence,omitzero"`
	Head     string `cbor:"4,keyasint,omitzero" json:"head,omitzero"`
}

// View is the fact that the state does, or does not, mirror a kind.
type View struct {
	Kind   Kind `cbor:"1,keyasint,omitzero" json:"kind,omitzero"`
	Synced bool `cbor:"2,keyasint,omitzero" json:"synced"`
	// Forbidden is set if rollbook may not list or watch the kind.
	Forbidden bool `cbor:"3,keyasint,omitzero" json:"forbidden,omitzero"`
	// Detail is why the view was lost.
	Detail string `cbor:"4,keyasint,omitzero" json:"detail,omitzero"`
}

// Right is a permission that commands need, across the cluster.
type Right struct {
	Verb string `cbor:"1,keyasint,omitzero" json:"verb,omitzero"`
	// Resource is spelled as kubectl create clusterrole takes it.
	Resource string `cbor:"2,keyasint,omitzero" json:"resource,omitzero"`
}

// RightToEvict is needed only by rollouts that evict.
var RightToEvict = Right{"create", "pods/eviction"}

// RightsToAct are needed by every rollout that does more than observe.
var RightsToAct = [...]Right{
	{"get", string(Nodes)}, {"patch", string(Nodes)},
	{"get", string(Pods)}, {"delete", string(Pods)},
	{"get", string(DaemonSets)},
	{"get", string(Rollouts)}, {"patch", string(Rollouts)},
}

// Rights is the fact that these permissions, and no others, are missing.
type Rights struct {
	Missing []Right `cbor:"1,keyasint,omitzero" json:"missing,omitzero"`
}

// Server is the fact that the API server has this version.
type Server struct {
	Version string `cbor:"1,keyasint,omitzero" json:"version,omitzero"`
}

// OwnPlacement is the fact of where rollbook's own pod can run. It holds until the next Started.
type OwnPlacement struct {
	// Problem says why the pod cannot be moved, or why that is not known. Nothing else is set then.
	Problem string    `cbor:"1,keyasint,omitzero" json:"problem,omitzero"`
	Pod     Placement `cbor:"2,keyasint,omitzero" json:"pod,omitzero"`
	// Volumes say, in their Terms, which nodes can mount each of the pod's volumes.
	Volumes []Placement `cbor:"3,keyasint,omitzero" json:"volumes,omitzero"`
}

// Fits reports whether the pod could run on the node, while that is up.
func (h *OwnPlacement) Fits(n *Node) bool {
	return h.Problem == "" && h.Pod.Wants(n) && !slices.ContainsFunc(h.Volumes, func(v Placement) bool { return !v.Selects(n) })
}

// TimeReached is the fact that a time came which the planner asked to be woken at.
type TimeReached struct{}

// ClockJumped is the fact that the wall clock ran ahead of the time that passed.
type ClockJumped struct {
	By time.Duration `cbor:"1,keyasint,omitzero" json:"by,omitzero"`
}

// Checkpoint ends a restated state, and holds what no other event restates. What follows it in a
// snapshot repeats the events that were appended while the snapshot was made.
type Checkpoint struct {
	Steady Steady `cbor:"1,keyasint,omitzero" json:"steady,omitzero"`
}

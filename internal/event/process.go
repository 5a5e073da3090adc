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
	// User is the name that the API server authenticates rollbook as.
	User  string `cbor:"3,keyasint,omitzero" json:"user,omitzero"`
	Rules Rules  `cbor:"4,keyasint,omitzero" json:"rules,omitzero"`
}

// Stopped is the fact that the process ended cleanly.
type Stopped struct{}

// Lease is the fact that the Lease was acquired or lost. In both cases every kind has to be synced
// again, and the open commands become Inherited.
type Lease struct {
	Held bool `cbor:"1,keyasint,omitzero" json:"held"`
}

// JournalGap is the fact that the journal head recorded on the Lease is not in this journal. Either
// the journal was lost, or it was restored from a backup, or the Lease does not say.
type JournalGap struct {
	// Lost is set if the Lease named a different journal, and not a later head of this one.
	Lost     bool   `cbor:"1,keyasint,omitzero" json:"lost"`
	Journal  string `cbor:"2,keyasint,omitzero" json:"journal,omitzero"`
	Sequence uint64 `cbor:"3,keyasint,omitzero" json:"sequence,omitzero"`
	Head     string `cbor:"4,keyasint,omitzero" json:"head,omitzero"`
	// Garbled is set if the Lease's annotation is not a head. Head then has the start of its text, and the other fields are empty.
	Garbled bool `cbor:"5,keyasint,omitzero" json:"garbled,omitzero"`
}

// View is the fact that the informer for a kind is, or is no longer, in sync with the cluster.
type View struct {
	Kind   Kind `cbor:"1,keyasint,omitzero" json:"kind,omitzero"`
	Synced bool `cbor:"2,keyasint,omitzero" json:"synced"`
	// Forbidden is set if rollbook may not list or watch the kind.
	Forbidden bool `cbor:"3,keyasint,omitzero" json:"forbidden,omitzero"`
	// Detail is why the informer is not synced.
	Detail string `cbor:"4,keyasint,omitzero" json:"detail,omitzero"`
	// Annotations are those that the facts about pods include, each as key=value, besides the DoNotDisrupt ones.
	Annotations []string `cbor:"5,keyasint,omitzero" json:"annotations,omitzero"`
	// NotServed is set if the cluster does not have the kind. The view is then synced, and has no objects.
	NotServed bool `cbor:"6,keyasint,omitzero" json:"notServed,omitzero"`
}

// Right is a cluster-wide RBAC permission that commands need.
type Right struct {
	Verb string `cbor:"1,keyasint,omitzero" json:"verb,omitzero"`
	// Resource is spelled as in kubectl create clusterrole --resource.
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

// Rights is the fact that exactly these permissions are missing.
type Rights struct {
	Missing []Right `cbor:"1,keyasint,omitzero" json:"missing,omitzero"`
}

// Server is the fact that the API server has this version.
type Server struct {
	Version string `cbor:"1,keyasint,omitzero" json:"version,omitzero"`
}

// OwnPlacement is the fact that says on which nodes rollbook's own pod can run. It is valid until the next Started.
type OwnPlacement struct {
	// Problem says why the pod cannot be moved, or why that is unknown. If it is set, the other fields are empty.
	Problem string    `cbor:"1,keyasint,omitzero" json:"problem,omitzero"`
	Pod     Placement `cbor:"2,keyasint,omitzero" json:"pod,omitzero"`
	// Volumes has an entry for each of the pod's volumes, whose Terms say which nodes can mount it.
	Volumes []Placement `cbor:"3,keyasint,omitzero" json:"volumes,omitzero"`
}

// Fits reports whether the pod could run on the node when the node is up.
func (h *OwnPlacement) Fits(n *Node) bool {
	return h.Problem == "" && h.Pod.FitsWhenUp(n) && !slices.ContainsFunc(h.Volumes, func(v Placement) bool { return !v.Selects(n) })
}

// TimeReached is the fact that one of the planner's timers is due. It gives the planner an event to
// run on when nothing else happens.
type TimeReached struct{}

// ClockJumped is the fact that the wall clock advanced further than the time that really passed.
type ClockJumped struct {
	By time.Duration `cbor:"1,keyasint,omitzero" json:"by,omitzero"`
}

// Checkpoint ends the state in a snapshot, and carries the one value that no other event restores. Any events
// after it in the snapshot are copies of those that were appended while the snapshot was being written.
type Checkpoint struct {
	Steady Steady `cbor:"1,keyasint,omitzero" json:"steady,omitzero"`
}

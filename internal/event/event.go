package event

import "slices"

// Event is one record of the journal.
type Event struct {
	// Sequence is the event's number in the journal. Numbers start at 1 and have no gaps.
	Sequence uint64
	// Time never goes backwards.
	Time Time
	// Cause is the sequence of the event that led to this one, or 0.
	Cause uint64
	Body  Body
}

// Body is the content of an event. It is a pointer to one of this package's types.
type Body interface{ code() code }

// UID is a Kubernetes object's identity.
type UID string

// Ref identifies one object. An object that is recreated under the same name has a new UID.
type Ref struct {
	Namespace string `cbor:"1,keyasint,omitzero" json:"namespace,omitzero"`
	Name      string `cbor:"2,keyasint,omitzero" json:"name,omitzero"`
	UID       UID    `cbor:"3,keyasint,omitzero" json:"uid,omitzero"`
}

// Identity returns r, so that every fact which embeds a Ref is an Object.
func (r Ref) Identity() Ref { return r }

// String returns namespace/name, or the name alone where there is no namespace.
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Name
	}
	return r.Namespace + "/" + r.Name
}

// Object is the fact that a Kubernetes object was seen.
type Object interface {
	Body
	Identity() Ref
	Kind() Kind
}

// Kind is a watched resource, spelled as in RBAC and kubectl.
type Kind string

// The watched kinds.
const (
	Nodes          Kind = "nodes"
	Pods           Kind = "pods"
	DaemonSets     Kind = "daemonsets.apps"
	Revisions      Kind = "controllerrevisions.apps"
	Budgets        Kind = "poddisruptionbudgets.policy"
	Rollouts       Kind = "noderollouts.rollbook.dev"
	ResourceClaims Kind = "resourceclaims.resource.k8s.io"
	CreateFailures Kind = "events"
	Jobs           Kind = "jobs.batch"

	NodeBudgets      Kind = "nodebudgets.rollbook.dev"
	NodeMaintenances Kind = "nodemaintenances.maintenance.nvidia.com"
)

// Kinds lists every watched kind, with the required ones first.
var Kinds = [...]Kind{Nodes, Pods, DaemonSets, Revisions, Budgets, Rollouts, ResourceClaims, CreateFailures, Jobs, NodeBudgets, NodeMaintenances}

// RequiredKinds is how many of Kinds, from the first, must be synced before the planner decides anything.
const RequiredKinds = 6

// Gone is the fact that an object no longer exists.
type Gone struct {
	Ref  `cbor:"1,keyasint"`
	Kind Kind `cbor:"2,keyasint,omitzero" json:"kind,omitzero"`
	// Node is the node that a pod or a Job was on.
	Node string `cbor:"3,keyasint,omitzero" json:"node,omitzero"`
	// Owner is a pod's, if its workload has a Disruption.
	Owner Owner `cbor:"4,keyasint,omitzero" json:"owner,omitzero"`
}

// Required reports whether rollbook decides nothing until it has listed the kind.
func (k Kind) Required() bool { return slices.Contains(Kinds[:RequiredKinds], k) }

package event

// Pod is the fact that a pod was seen. Pods that are not bound to a node are not recorded, except those of DaemonSets.
type Pod struct {
	Ref `cbor:"1,keyasint"`
	// Node is where the pod runs or, if it is Unbound, the node that it was created for.
	Node    string `cbor:"2,keyasint,omitzero" json:"node,omitzero"`
	Unbound bool   `cbor:"3,keyasint,omitzero" json:"unbound,omitzero"`
	Labels  Labels `cbor:"4,keyasint,omitzero" json:"labels,omitzero"`
	// Controller is the kind of the pod's controller, or empty if it has none.
	Controller string `cbor:"5,keyasint,omitzero" json:"controller,omitzero"`
	// DaemonSet is the UID of the controller, if that is a DaemonSet.
	DaemonSet UID `cbor:"6,keyasint,omitzero" json:"daemonSet,omitzero"`
	// Revision is a DaemonSet pod's controller-revision-hash.
	Revision    string `cbor:"7,keyasint,omitzero" json:"revision,omitzero"`
	Mirror      bool   `cbor:"8,keyasint,omitzero" json:"mirror,omitzero"`
	Finished    bool   `cbor:"9,keyasint,omitzero" json:"finished,omitzero"`
	Terminating bool   `cbor:"10,keyasint,omitzero" json:"terminating,omitzero"`
	Ready       bool   `cbor:"11,keyasint,omitzero" json:"ready"`
	// ReadyAt is when the pod became Ready, in Unix seconds by its node's clock.
	ReadyAt int64 `cbor:"12,keyasint,omitzero" json:"readyAt,omitzero"`
	// Flaps counts the times that the pod was seen to go from Ready to not Ready.
	Flaps int `cbor:"13,keyasint,omitzero" json:"flaps,omitzero"`
	// Restarts, Problem and Pull are recorded only for mirror pods, DaemonSet pods and the pods of rollbook's Jobs.
	Restarts int    `cbor:"14,keyasint,omitzero" json:"restarts,omitzero"`
	Problem  string `cbor:"15,keyasint,omitzero" json:"problem,omitzero"`
	EmptyDir bool   `cbor:"16,keyasint,omitzero" json:"emptyDir,omitzero"`
	// IgnoresCordon is set if the pod tolerates a cordon or bypassed the scheduler.
	IgnoresCordon bool `cbor:"17,keyasint,omitzero" json:"ignoresCordon,omitzero"`
	// Resources are the names of the resources that any container requests, other than CPU,
	// memory and ephemeral storage.
	Resources    []string `cbor:"18,keyasint,omitzero" json:"resources,omitzero"`
	RuntimeClass string   `cbor:"19,keyasint,omitzero" json:"runtimeClass,omitzero"`
	// ResourceClaims are the names of the pod's ResourceClaims.
	ResourceClaims []string `cbor:"20,keyasint,omitzero" json:"claims,omitzero"`
	// Job is the UID of the pod's Job, if that is one of rollbook's.
	Job UID `cbor:"21,keyasint,omitzero" json:"job,omitzero"`
	// Killed is set if the pod of such a Job was stopped from outside, for example by a shutdown.
	Killed bool `cbor:"22,keyasint,omitzero" json:"killed,omitzero"`
	// Pending is set in phase Pending, in which no PodDisruptionBudget protects the pod. It is not
	// recorded for DaemonSet pods.
	Pending bool `cbor:"23,keyasint,omitzero" json:"pending,omitzero"`
	// OneShot is set on a mirror pod that is meant to finish.
	OneShot bool `cbor:"24,keyasint,omitzero" json:"oneShot,omitzero"`
	// InlineDisk is set if the pod attaches a disk directly, without a PVC, or has too many PVCs to list.
	InlineDisk bool `cbor:"25,keyasint,omitzero" json:"inlineDisk,omitzero"`
	// PVCs are the names of the pod's PersistentVolumeClaims.
	PVCs []string `cbor:"26,keyasint,omitzero" json:"volumeClaims,omitzero"`
	Pull Pull     `cbor:"27,keyasint,omitzero" json:"pull,omitzero"`
}

// Kind implements Object.
func (*Pod) Kind() Kind { return Pods }

// Pull is why a pod's image cannot be pulled.
type Pull string

// PullFails may succeed on a retry. PullInvalid is an invalid image name, and never will.
const (
	PullFails   Pull = "Fails"
	PullInvalid Pull = "Invalid"
)

// Serving reports whether the pod is Ready, and is neither terminating nor finished.
func (p *Pod) Serving() bool { return p.Ready && !p.Terminating && !p.Finished }

// MergeWith returns a copy of p with the fields that depend on the previous fact about the same pod.
func (p *Pod) MergeWith(earlier *Pod) *Pod {
	next := *p
	// A pod that bypassed the scheduler can be recognized only until the kubelet first reports on it.
	next.IgnoresCordon = p.IgnoresCordon || earlier.IgnoresCordon
	next.Flaps = earlier.Flaps
	if earlier.Ready && !p.Ready {
		next.Flaps++
	}
	return &next
}

// Budget is the fact that a PodDisruptionBudget was seen.
type Budget struct {
	Ref      `cbor:"1,keyasint"`
	Selector *Selector `cbor:"2,keyasint,omitzero" json:"selector,omitzero"`
	// Allowed is how many more pods may be evicted now.
	Allowed int `cbor:"3,keyasint,omitzero" json:"allowed"`
	// NeverAllows is set if the PDB allows no eviction even though all its pods are healthy, so waiting will not help.
	NeverAllows bool `cbor:"4,keyasint,omitzero" json:"tight,omitzero"`
	// Version is the resourceVersion at which any other field here last changed.
	Version string `cbor:"5,keyasint,omitzero" json:"version,omitzero"`
	// AllowsUnready is set if a pod that is not Ready may be evicted even when Allowed is 0.
	AllowsUnready bool `cbor:"6,keyasint,omitzero" json:"allowsUnready,omitzero"`
}

// Kind implements Object.
func (*Budget) Kind() Kind { return Budgets }

// ResourceClaim is the fact that a DRA ResourceClaim was seen.
type ResourceClaim struct {
	Ref `cbor:"1,keyasint"`
	// Drivers are the DRA drivers of the allocated devices.
	Drivers []string `cbor:"2,keyasint,omitzero" json:"drivers,omitzero"`
}

// Kind implements Object.
func (*ResourceClaim) Kind() Kind { return ResourceClaims }

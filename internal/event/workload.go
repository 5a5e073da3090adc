package event

import "strings"

// Owner is the top owner that a pod's own metadata shows, as kind/name. That is a Deployment, and not its ReplicaSet.
type Owner string

// OwnerOf returns the owner that has this kind and name.
func OwnerOf(kind, name string) Owner { return Owner(Intern(kind + "/" + name)) }

// Split returns the owner's kind and name.
func (o Owner) Split() (kind, name string) {
	kind, name, _ = strings.Cut(string(o), "/")
	return kind, name
}

// HasReplicas reports whether the owner is a Deployment or a StatefulSet.
func (o Owner) HasReplicas() bool {
	kind, _ := o.Split()
	return kind == "Deployment" || kind == "StatefulSet"
}

// Workload is the pods of a namespace that have one owner.
type Workload struct {
	Namespace string `cbor:"1,keyasint,omitzero" json:"namespace,omitzero"`
	Owner     Owner  `cbor:"2,keyasint,omitzero" json:"owner,omitzero"`
}

// Workload returns the workload that the pod belongs to.
func (p *Pod) Workload() Workload { return Workload{p.Namespace, p.Owner} }

// SlowWorkload returns the workload whose pod was still terminating when a node's second or later drain timed out.
// For any other reason it is zero.
func (r Reason) SlowWorkload() Workload {
	if r.Cause != PodTerminating || r.Via == "" {
		return Workload{}
	}
	return Workload{r.Object.Namespace, Owner(r.Via)}
}

// String returns a text such as "Deployment shop/web".
func (w Workload) String() string {
	kind, name := w.Owner.Split()
	return kind + " " + w.Namespace + "/" + name
}

// Disruption is the decision that records the Ready replicas that rollbook has evicted from one workload, in any
// rollout. It is written before each such eviction, and replaces the previous one for that workload.
//
// It does not say how many replicas are missing now. That follows from it and from the workload's present pods.
type Disruption struct {
	Workload Workload `cbor:"1,keyasint,omitzero" json:"workload,omitzero"`
	// Ready is how many replicas would be Ready if all the evicted ones were back.
	Ready int `cbor:"2,keyasint,omitzero" json:"ready,omitzero"`
	// Newest is the latest Pod.Created of the workload at the first eviction. Later pods are replacements.
	Newest uint32 `cbor:"3,keyasint,omitzero" json:"newest,omitzero"`
	// Owed is how many replacements have to be Ready for all the evicted replicas to be back.
	Owed int `cbor:"4,keyasint,omitzero" json:"owed,omitzero"`
	// AllReadyAt runs while the workload has no unready pod.
	AllReadyAt Steady `cbor:"5,keyasint,omitzero" json:"allReadyAt,omitzero"`
	// Over says that the evictions no longer count. The other fields are then empty.
	Over bool `cbor:"6,keyasint,omitzero" json:"over,omitzero"`
}

// Gang names pods or nodes that are upgraded together: "namespace/label=value" for the
// pods of workloads.together, and "/label=value" for the nodes of a topology domain.
type Gang string

// GangOf returns the gang that has this label. namespace is empty for a topology domain.
func GangOf(namespace, key, value string) Gang { return Gang(namespace + "/" + key + "=" + value) }

// Split returns the gang's namespace, and its label as key=value.
func (g Gang) Split() (namespace, label string) {
	namespace, label, _ = strings.Cut(string(g), "/")
	return namespace, label
}

// HasGangs reports whether some of the rollout's nodes may have to start together.
func (s *Spec) HasGangs() bool {
	for _, topology := range s.Topology {
		if topology.Together {
			return true
		}
	}
	return len(s.Together) > 0
}

package event

import (
	"slices"
	"strings"
)

// Pod is the fact that a pod was seen. A pod that is not bound to a node is recorded only if it is a DaemonSet's,
// or if it has a controller and the scheduler has found no node for it.
//
// The small fields stand together, which saves 5 MiB of padding at 150,000 pods.
type Pod struct {
	Ref `cbor:"1,keyasint"`
	// Node is where the pod runs. If the pod is Unbound, it is the node that a DaemonSet created it for, or empty.
	Node   string `cbor:"2,keyasint,omitzero" json:"node,omitzero"`
	Labels Labels `cbor:"4,keyasint,omitzero" json:"labels,omitzero"`
	// Annotations are those that some rollout's waitFor names, and the DoNotDisrupt ones, each as key=value.
	Annotations []string `cbor:"28,keyasint,omitzero" json:"annotations,omitzero"`
	// Controller is the kind of the pod's controller, or empty if it has none.
	Controller string `cbor:"5,keyasint,omitzero" json:"controller,omitzero"`
	// Owner is not recorded for DaemonSet pods and mirror pods.
	Owner Owner `cbor:"29,keyasint,omitzero" json:"owner,omitzero"`
	// DaemonSet is the UID of the controller, if that is a DaemonSet.
	DaemonSet UID `cbor:"6,keyasint,omitzero" json:"daemonSet,omitzero"`
	// Revision is a DaemonSet pod's controller-revision-hash.
	Revision string `cbor:"7,keyasint,omitzero" json:"revision,omitzero"`
	// Job is the UID of the pod's Job, if that is one of rollbook's.
	Job UID `cbor:"21,keyasint,omitzero" json:"job,omitzero"`

	Unbound     bool `cbor:"3,keyasint,omitzero" json:"unbound,omitzero"`
	Mirror      bool `cbor:"8,keyasint,omitzero" json:"mirror,omitzero"`
	Finished    bool `cbor:"9,keyasint,omitzero" json:"finished,omitzero"`
	Terminating bool `cbor:"10,keyasint,omitzero" json:"terminating,omitzero"`
	Ready       bool `cbor:"11,keyasint,omitzero" json:"ready"`
	EmptyDir    bool `cbor:"16,keyasint,omitzero" json:"emptyDir,omitzero"`
	// IgnoresCordon is set if the pod tolerates a cordon or bypassed the scheduler.
	IgnoresCordon bool `cbor:"17,keyasint,omitzero" json:"ignoresCordon,omitzero"`
	// Killed is set if the pod of one of rollbook's Jobs was stopped from outside, for example by a shutdown.
	Killed bool `cbor:"22,keyasint,omitzero" json:"killed,omitzero"`
	// Pending is set in phase Pending, in which no PodDisruptionBudget protects the pod. It is not
	// recorded for DaemonSet pods.
	Pending bool `cbor:"23,keyasint,omitzero" json:"pending,omitzero"`
	// OneShot is set on a mirror pod that is meant to finish.
	OneShot bool `cbor:"24,keyasint,omitzero" json:"oneShot,omitzero"`
	// InlineDisk is set if the pod attaches a disk directly, without a PVC, or has too many PVCs to list.
	InlineDisk bool `cbor:"25,keyasint,omitzero" json:"inlineDisk,omitzero"`
	// Critical is set if the pod's priority class is system-cluster-critical or system-node-critical.
	Critical bool `cbor:"30,keyasint,omitzero" json:"critical,omitzero"`
	// Created is in Unix seconds. It is recorded for pods that have an Owner.
	Created uint32 `cbor:"31,keyasint,omitzero" json:"created,omitzero"`

	// ReadyAt is when the pod became Ready, in Unix seconds by its node's clock.
	ReadyAt int64 `cbor:"12,keyasint,omitzero" json:"readyAt,omitzero"`
	// Flaps counts the times that the pod was seen to go from Ready to not Ready.
	Flaps int `cbor:"13,keyasint,omitzero" json:"flaps,omitzero"`
	// Restarts, Problem and Pull are recorded only for mirror pods, DaemonSet pods and the pods that rollbook makes.
	// The Problem of a pod that has no node is the scheduler's first message about it.
	Restarts int    `cbor:"14,keyasint,omitzero" json:"restarts,omitzero"`
	Problem  string `cbor:"15,keyasint,omitzero" json:"problem,omitzero"`
	Pull     Pull   `cbor:"27,keyasint,omitzero" json:"pull,omitzero"`

	// Compute and Devices are what the scheduler sets aside for the pod.
	Compute Compute  `cbor:"32,keyasint,omitzero" json:"compute,omitzero"`
	Devices []Device `cbor:"33,keyasint,omitzero" json:"devices,omitzero"`
	// Resources are the names of the resources that any container requests, other than CPU,
	// memory and ephemeral storage.
	Resources    []string `cbor:"18,keyasint,omitzero" json:"resources,omitzero"`
	RuntimeClass string   `cbor:"19,keyasint,omitzero" json:"runtimeClass,omitzero"`
	// ResourceClaims are the names of the pod's ResourceClaims.
	ResourceClaims []string `cbor:"20,keyasint,omitzero" json:"claims,omitzero"`
	// PVCs are the names of the pod's PersistentVolumeClaims.
	PVCs []string `cbor:"26,keyasint,omitzero" json:"volumeClaims,omitzero"`
}

// DoNotDisrupt are the annotations with which a pod asks autoscalers not to evict it.
var DoNotDisrupt = []string{"cluster-autoscaler.kubernetes.io/safe-to-evict=false", "karpenter.sh/do-not-disrupt=true"}

// CoversAnnotations reports whether facts that were made with the listed annotations show all the wanted ones.
func CoversAnnotations(listed, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(a string) bool { return !slices.Contains(listed, a) && !slices.Contains(DoNotDisrupt, a) })
}

// Kind implements Object.
func (*Pod) Kind() Kind { return Pods }

// Pull is why a pod's image cannot be pulled or, for a pull pod, that all its images have been.
type Pull string

// PullFails may succeed on a retry. PullInvalid is an invalid image name, and never will.
const (
	PullFails   Pull = "Fails"
	PullInvalid Pull = "Invalid"
	PullDone    Pull = "Done"
)

// Serving reports whether the pod is Ready, and is neither terminating nor finished.
func (p *Pod) Serving() bool { return p.Ready && !p.Terminating && !p.Finished }

// CannotBeScheduled reports whether the pod has no node, and the scheduler or a scheduling gate has said why.
func (p *Pod) CannotBeScheduled() bool { return p.Node == "" && p.Problem != "" }

// MergeWith returns a copy of p with the fields that depend on the previous fact about the same pod.
func (p *Pod) MergeWith(earlier *Pod) *Pod {
	next := *p
	// A pod that bypassed the scheduler can be recognized only until the kubelet first reports on it.
	next.IgnoresCordon = p.IgnoresCordon || earlier.IgnoresCordon
	next.Flaps = earlier.Flaps
	if earlier.Ready && !p.Ready {
		next.Flaps++
	}
	// The scheduler's message counts nodes, so each change to a node would be an event for every pod that waits.
	if reason, _, _ := strings.Cut(p.Problem, ":"); p.Node == "" && earlier.Node == "" && strings.HasPrefix(earlier.Problem, reason) {
		next.Problem = earlier.Problem
	}
	// Between two attempts at a pull, a kubelet may say only that it is backing off. The registry's answer is kept.
	if p.IsPullPod() && earlier.Pull == PullFails && p.Pull != PullDone && !p.Finished && !strings.HasPrefix(p.Problem, "ErrImagePull") {
		next.Pull, next.Problem = earlier.Pull, earlier.Problem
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
	// Owned is set if the PDB has an owner, such as an operator's resource.
	Owned      bool  `cbor:"7,keyasint,omitzero" json:"owned,omitzero"`
	Generation int64 `cbor:"8,keyasint,omitzero" json:"generation,omitzero"`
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

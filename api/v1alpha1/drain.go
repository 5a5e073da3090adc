package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// WaitFor lets some pods finish by themselves before their node is drained.
//
// +kubebuilder:validation:XValidation:rule="has(self.podSelector) || has(self.annotations)",message="needs podSelector or annotations"
type WaitFor struct {
	// PodSelector selects the pods to wait for, in any namespace.
	// +kubebuilder:validation:XValidation:rule="has(self.matchLabels) && size(self.matchLabels) > 0 || has(self.matchExpressions) && size(self.matchExpressions) > 0",message="needs matchLabels or matchExpressions"
	// +optional
	PodSelector Selector `json:"podSelector,omitzero"`

	// Annotations also selects the pods that have any one of these annotations, with its value.
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=16
	Annotations map[string]string `json:"annotations,omitempty"`

	// Cordon says whether the node is cordoned while it waits. If false, the node keeps accepting
	// pods, and its upgrade starts once no selected pod is left.
	// +kubebuilder:default=true
	Cordon *bool `json:"cordon,omitempty"`

	// Timeout is how long to wait. After it, the drain begins even if the pods have not finished.
	// By default there is no limit.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) > duration('0s')",message="must be a duration above zero, such as 90s, 10m or 72h"
	Timeout *metav1.Duration `json:"timeout,omitempty"`
}

// Drain says which pods are evicted from a node, and what happens if that takes too long. DaemonSet
// pods, mirror pods and finished pods are never evicted.
type Drain struct {
	// Only limits the drain to the pods that match at least one of its fields. By default all pods
	// are evicted.
	Only *PodFilter `json:"only,omitempty"`

	// Except selects pods that are not evicted.
	// +kubebuilder:validation:XValidation:rule="has(self.matchLabels) && size(self.matchLabels) > 0 || has(self.matchExpressions) && size(self.matchExpressions) > 0",message="needs matchLabels or matchExpressions"
	Except *Selector `json:"except,omitempty"`

	// DeleteEmptyDirData allows evicting pods that have an emptyDir volume, whose data is then
	// lost. If false, a node with such a pod is not started.
	// +kubebuilder:default=false
	DeleteEmptyDirData bool `json:"deleteEmptyDirData,omitempty"`

	// Force allows evicting pods that no controller would recreate. If false, a node with such a
	// pod is not started. Force never bypasses a PodDisruptionBudget.
	// +kubebuilder:default=false
	Force bool `json:"force,omitempty"`

	// Rules say how some pods leave, and in which order. The first rule that matches a pod decides.
	// A pod that matches none is evicted in order 0, or in order 100 if its priority class is
	// system-cluster-critical or system-node-critical.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	Rules []DrainRule `json:"rules,omitempty"`

	// Delay is the time from the cordon to the first eviction. It is no part of timeout.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')",message="must be a duration such as 0s, 90s or 10m"
	Delay *metav1.Duration `json:"delay,omitempty"`

	// Timeout is how long the drain of one node may take.
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) > duration('0s')",message="must be a duration above zero, such as 90s, 10m or 72h"
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// OnTimeout says what happens to a node whose drain times out. Release uncordons it, and tries
	// again when what blocked the drain changes. Fail marks it Failed and leaves it cordoned.
	// +kubebuilder:default=Release
	OnTimeout OnTimeout `json:"onTimeout,omitempty"`
}

// DrainRule says how the pods that it matches leave a node. If it has both namespaces and
// podSelector, a pod must match both.
//
// +kubebuilder:validation:XValidation:rule="has(self.namespaces) || has(self.podSelector)",message="needs namespaces or podSelector"
type DrainRule struct {
	// Namespaces matches the pods in these namespaces.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +listType=set
	Namespaces []string `json:"namespaces,omitempty"`

	// PodSelector matches pods by their labels.
	// +kubebuilder:validation:XValidation:rule="has(self.matchLabels) && size(self.matchLabels) > 0 || has(self.matchExpressions) && size(self.matchExpressions) > 0",message="needs matchLabels or matchExpressions"
	PodSelector *Selector `json:"podSelector,omitempty"`

	// Action is Evict, Force or Await. Force also evicts a pod that has an emptyDir volume or no
	// controller, and never bypasses a PodDisruptionBudget. Await does not evict the pod, and waits
	// until it is gone. Only Await applies to DaemonSet pods, and to pods that drain.only leaves out.
	// +kubebuilder:default=Evict
	Action DrainAction `json:"action,omitempty"`

	// Order says when the pods leave. Lower orders go first, and all pods of one order are gone
	// before the next begins.
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=-2147483648
	// +kubebuilder:validation:Maximum=2147483647
	Order int32 `json:"order,omitempty"`
}

// DrainAction says how a pod leaves a node.
// +kubebuilder:validation:Enum=Evict;Force;Await
type DrainAction string

// The choices for a drain rule's action.
const (
	// DrainEvict evicts the pod.
	DrainEvict DrainAction = "Evict"
	// DrainForce evicts the pod even if it has an emptyDir volume or no controller.
	DrainForce DrainAction = "Force"
	// DrainAwait waits for the pod to go by itself.
	DrainAwait DrainAction = "Await"
)

// OnTimeout says what happens to a node whose drain times out.
// +kubebuilder:validation:Enum=Release;Fail
type OnTimeout string

// The choices for onTimeout.
const (
	// OnTimeoutRelease uncordons the node, and tries again when what blocked the drain changes.
	OnTimeoutRelease OnTimeout = "Release"
	// OnTimeoutFail marks the node Failed and leaves it cordoned.
	OnTimeoutFail OnTimeout = "Fail"
)

// PodFilter matches a pod if at least one of its fields does.
//
// +kubebuilder:validation:XValidation:rule="has(self.podSelector) || has(self.resources) || has(self.runtimeClasses) || has(self.claimDrivers)",message="needs podSelector, resources, runtimeClasses or claimDrivers; leave it out to drain every pod"
type PodFilter struct {
	// PodSelector matches pods by their labels.
	// +kubebuilder:validation:XValidation:rule="has(self.matchLabels) && size(self.matchLabels) > 0 || has(self.matchExpressions) && size(self.matchExpressions) > 0",message="needs matchLabels or matchExpressions"
	PodSelector *Selector `json:"podSelector,omitempty"`

	// Resources matches pods in which a container or init container requests one of these
	// resources, such as nvidia.com/gpu. A * matches any sequence of characters.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=317
	// +listType=set
	// +kubebuilder:validation:items:XValidation:rule="!(self in ['cpu', 'memory', 'ephemeral-storage'])",message="must be a device or another extended resource; leave drain.only out to drain every pod"
	Resources []string `json:"resources,omitempty"`

	// RuntimeClasses matches pods by their runtimeClassName.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=317
	// +listType=set
	RuntimeClasses []string `json:"runtimeClasses,omitempty"`

	// ClaimDrivers matches pods with a ResourceClaim that has a device from one of these DRA
	// drivers.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=317
	// +listType=set
	ClaimDrivers []string `json:"claimDrivers,omitempty"`
}

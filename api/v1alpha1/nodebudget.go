package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// NodeBudget limits how many nodes may be unavailable, across all rollouts. It is to nodes what a
// PodDisruptionBudget is to pods: it counts all the nodes that it selects, and every rollout obeys
// it on those nodes.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=nbu
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Max Unavailable",type=string,JSONPath=`.spec.maxUnavailable`
// +kubebuilder:printcolumn:name="Nodes",type=integer,JSONPath=`.status.nodes`
// +kubebuilder:printcolumn:name="Unavailable",type=integer,JSONPath=`.status.unavailable`
// +kubebuilder:printcolumn:name="Allowed",type=integer,JSONPath=`.status.allowed`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.reason`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NodeBudget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec has the limits and the freezes.
	Spec NodeBudgetSpec `json:"spec"`
	// Status is how much of the budget is used.
	// +optional
	Status NodeBudgetStatus `json:"status,omitzero"`
}

// NodeBudgetList is a list of NodeBudgets.
//
// +kubebuilder:object:root=true
type NodeBudgetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodeBudget `json:"items"`
}

// NodeBudgetSpec has the limits and the freezes.
//
// +kubebuilder:validation:XValidation:rule="has(self.maxUnavailable) || has(self.topology) || has(self.freezes)",message="needs maxUnavailable, topology or freezes"
type NodeBudgetSpec struct {
	// NodeSelector limits the budget to these nodes. If it is absent or empty, all nodes match.
	NodeSelector *Selector `json:"nodeSelector,omitempty"`

	// MaxUnavailable is how many selected nodes may be unavailable: a number or a percentage. A
	// node is unavailable if rollbook has claimed it, anyone has cordoned it, or it is NotReady.
	// With 0, no node is taken out of service. By default there is no limit.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=8
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 1000000 : self.matches('^([1-9]?[0-9]|100)%$')",message="must be a number from 0, or a percentage from 0% to 100%"
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// Topology sets limits for each zone, rack or other group of nodes that share a label's value.
	// +kubebuilder:validation:MaxItems=4
	// +listType=map
	// +listMapKey=key
	Topology []DomainLimit `json:"topology,omitempty"`

	// Freezes are times in which no selected node starts, except to be repaired.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	Freezes []Freeze `json:"freezes,omitempty"`
}

// DomainLimit sets a limit for each domain. A domain is the selected nodes that have the same
// value for a label.
type DomainLimit struct {
	// Key is the node label, such as topology.kubernetes.io/zone. Nodes without it form one domain.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	Key string `json:"key"`

	// MaxUnavailable is how many nodes of one domain may be unavailable: a number, or a percentage
	// of the domain's selected nodes.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=8
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 1000000 : self.matches('^([1-9]?[0-9]|100)%$')",message="must be a number from 0, or a percentage from 0% to 100%"
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
}

// Freeze is a change freeze. A node that has started before it finishes.
//
// +kubebuilder:validation:XValidation:rule="self.until > self.from",message="must be later than from",fieldPath=".until"
type Freeze struct {
	// From is when the freeze begins, such as 2026-12-20T00:00:00Z.
	From metav1.Time `json:"from"`
	// Until is when it ends.
	Until metav1.Time `json:"until"`
	// Reason is shown wherever a node waits for the freeze.
	// +kubebuilder:validation:MaxLength=256
	Reason string `json:"reason,omitempty"`
}

// NodeBudgetStatus is how much of a budget is used. rollbook writes it for users, and does not base
// any decision on it.
type NodeBudgetStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Nodes is the number of selected nodes.
	// +optional
	Nodes int32 `json:"nodes"`
	// Unavailable is how many of them are claimed, cordoned or NotReady.
	// +optional
	Unavailable int32 `json:"unavailable"`
	// Allowed is how many more maxUnavailable allows. It is 0 during a freeze. The limits for each
	// domain apply besides.
	// +optional
	Allowed int32 `json:"allowed"`
	// Reason is HasRoom, UsedUp, Frozen, NoNodes or Invalid.
	Reason string `json:"reason,omitempty"`
	// Message explains the reason, and names the nodes and the domains that use the budget up.
	Message string `json:"message,omitempty"`
}

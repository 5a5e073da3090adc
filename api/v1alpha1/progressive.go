package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Wave is a group of nodes that must be upgraded before later ones may start.
type Wave struct {
	// Name identifies the wave in the status and in rollbook promote.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// Size is validated differently from the other int-or-string fields. Before 1.34, Kubernetes
	// ignores their maxLength when it estimates the cost of a CEL rule, so a rule that runs
	// matches(), or even type(self) == int, on every wave exceeds the cost limit. Instead, a
	// pattern checks the percentage, and the rule tests the type with "in", which costs only the
	// list's length.

	// Size is how many nodes the wave upgrades: a number, or a percentage of the rollout's selected
	// nodes. By default it is every node that matches the wave's nodeSelector.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=8
	// +kubebuilder:validation:Pattern=`^([1-9][0-9]?|100)%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [string] || self >= 1 && self <= 1000000",message="must be a number from 1, or a percentage from 1% to 100%"
	Size *intstr.IntOrString `json:"size,omitempty"`

	// NodeSelector limits the wave to these nodes. If it is absent or empty, any node can be in the
	// wave.
	NodeSelector *Selector `json:"nodeSelector,omitempty"`

	// Soak is how long the wave's nodes must stay healthy after their upgrade before the next wave
	// starts.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')",message="must be a duration such as 90s, 10m or 24h"
	Soak *metav1.Duration `json:"soak,omitempty"`

	// Approval says how the next wave starts. With Auto it starts by itself. With Manual it also
	// waits for rollbook promote.
	// +kubebuilder:default=Auto
	Approval Approval `json:"approval,omitempty"`
}

// Approval says whether the wave after this one needs a person's approval.
// +kubebuilder:validation:Enum=Auto;Manual
type Approval string

// The choices for approval.
const (
	ApprovalAuto   Approval = "Auto"
	ApprovalManual Approval = "Manual"
)

// Topology sets limits for each domain, such as a zone or a rack. A domain is the nodes that have
// the same value for a label.
//
// +kubebuilder:validation:XValidation:rule="has(self.maxUnavailable) || has(self.oneAtATime) && self.oneAtATime || has(self.together) && self.together",message="needs maxUnavailable, oneAtATime or together"
type Topology struct {
	// Key is the node label, such as topology.kubernetes.io/zone. Nodes without it form one domain.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	Key string `json:"key"`

	// MaxUnavailable is how many nodes of one domain may be unavailable: a number, or a percentage
	// of the domain's selected nodes.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=8
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 1000000 : self.matches('^([1-9][0-9]?|100)%$')",message="must be a number from 1, or a percentage from 1% to 100%"
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// OneAtATime upgrades the domains one after another.
	OneAtATime bool `json:"oneAtATime,omitempty"`

	// Together starts all outdated nodes of a domain at the same time. Nodes without the label
	// still start one by one.
	Together bool `json:"together,omitempty"`
}

// Window is a weekly maintenance window. Nodes start only while a window is open. A node that has
// started finishes even if the window closes.
type Window struct {
	// Days are the days on which the window opens, such as Sat, saturday or Mon-Fri. The default is
	// every day.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=7
	// +kubebuilder:validation:items:MaxLength=32
	// +listType=atomic
	Days []string `json:"days,omitempty"`

	// Start is when the window opens, such as 22:00, 4:00 or 10pm. The default is midnight.
	// +kubebuilder:validation:MaxLength=16
	Start string `json:"start,omitempty"`

	// End is when the window closes. If it is not after start, it is on the next day. The default
	// is midnight.
	// +kubebuilder:validation:MaxLength=16
	End string `json:"end,omitempty"`

	// TimeZone is a name from the tz database, such as Europe/Berlin.
	// +kubebuilder:default=UTC
	// +kubebuilder:validation:MaxLength=64
	TimeZone string `json:"timeZone,omitempty"`
}

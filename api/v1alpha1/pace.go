package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Wave is some nodes that are upgraded before the rest may start.
type Wave struct {
	// Name is how status and promote refer to the wave.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// Before 1.34, Kubernetes ignores the maxLength of an int-or-string when it estimates a rule's cost,
	// and matches(), or even type(self) == int, for each wave is then over the budget. So a pattern
	// checks the percentage, and the rule tests the type with "in", whose cost is the list's length.

	// Size is how many nodes the wave takes: a number, or a percentage of the
	// rollout's selected nodes. Absent, it takes all that match.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=8
	// +kubebuilder:validation:Pattern=`^([1-9][0-9]?|100)%$`
	// +kubebuilder:validation:XValidation:rule="type(self) in [string] || self >= 1 && self <= 1000000",message="must be a number from 1, or a percentage from 1% to 100%"
	Size *intstr.IntOrString `json:"size,omitempty"`

	// NodeSelector limits the wave to these nodes. Absent or empty, any may be in it.
	NodeSelector *Selector `json:"nodeSelector,omitempty"`

	// Soak is how long the upgraded nodes must stay healthy before the next wave.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')",message="must be a duration such as 90s, 10m or 24h"
	Soak *metav1.Duration `json:"soak,omitempty"`

	// Approval says whether the next wave waits for promote.
	// +kubebuilder:default=Auto
	Approval Approval `json:"approval,omitempty"`
}

// Approval says what lets a rollout go on after a wave.
// +kubebuilder:validation:Enum=Auto;Manual
type Approval string

// The choices for approval.
const (
	ApprovalAuto   Approval = "Auto"
	ApprovalManual Approval = "Manual"
)

// Topology limits each domain: the nodes that have the same value for a label.
//
// +kubebuilder:validation:XValidation:rule="has(self.maxUnavailable) || has(self.oneAtATime) && self.oneAtATime",message="needs maxUnavailable or oneAtATime"
type Topology struct {
	// Key is the label. Nodes that lack it form one domain.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	Key string `json:"key"`

	// MaxUnavailable is how many of a domain's selected nodes may be unavailable: a number, or a percentage of them.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=8
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 1000000 : self.matches('^([1-9][0-9]?|100)%$')",message="must be a number from 1, or a percentage from 1% to 100%"
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// OneAtATime finishes a domain before the next is begun.
	OneAtATime bool `json:"oneAtATime,omitempty"`
}

// Window is a weekly span of time in which nodes may start. Those that have started finish.
type Window struct {
	// Days are those on which the window opens, such as Sat, saturday or Mon-Fri. Absent, it opens every day.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=7
	// +kubebuilder:validation:items:MaxLength=32
	// +listType=atomic
	Days []string `json:"days,omitempty"`

	// Start is when it opens, such as 22:00, 4:00 or 10pm. Absent, it opens at midnight.
	// +kubebuilder:validation:MaxLength=16
	Start string `json:"start,omitempty"`

	// End is when it closes, on the next day if that is not after Start. Absent, it closes at midnight.
	// +kubebuilder:validation:MaxLength=16
	End string `json:"end,omitempty"`

	// TimeZone is a name from the tz database, such as Europe/Berlin.
	// +kubebuilder:default=UTC
	// +kubebuilder:validation:MaxLength=64
	TimeZone string `json:"timeZone,omitempty"`
}

// Gate must pass whenever a node starts. One that cannot be asked does not pass.
//
// +kubebuilder:validation:XValidation:rule="(has(self.prometheus) ? 1 : 0) + (has(self.http) ? 1 : 0) + (has(self.pods) ? 1 : 0) == 1",message="needs exactly one of prometheus, http and pods"
type Gate struct {
	// Name is how messages refer to the gate.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// Prometheus passes when its query returns no series.
	Prometheus *PrometheusGate `json:"prometheus,omitempty"`

	// HTTP passes when a GET is answered with 2xx.
	HTTP *Endpoint `json:"http,omitempty"`

	// Pods passes when there is at least one, and all are Ready.
	Pods *PodSet `json:"pods,omitempty"`
}

// Endpoint is where a gate asks.
type Endpoint struct {
	// URL is the address, without a user or a password.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/?#@ ]+([/?#]|$)')",message="must start with http:// or https:// and a host, and hold no user or password"
	URL string `json:"url"`

	// Credentials names a folder that is mounted into rollbook and holds token, ca.crt or both.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Credentials string `json:"credentials,omitempty"`
}

// PrometheusGate is an instant query.
type PrometheusGate struct {
	Endpoint `json:",inline"`

	// Query is PromQL that returns a series for each reason to wait.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Query string `json:"query"`
}

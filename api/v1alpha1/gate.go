package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Gate is a check that must pass before each node starts. An error or a timeout counts as not
// passing.
//
// +kubebuilder:validation:XValidation:rule="(has(self.prometheus) ? 1 : 0) + (has(self.http) ? 1 : 0) + (has(self.pods) ? 1 : 0) + (has(self.objects) ? 1 : 0) == 1",message="needs exactly one of prometheus, http, pods and objects"
type Gate struct {
	// Name identifies the gate in messages.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// Prometheus passes when its query returns no series.
	Prometheus *PrometheusGate `json:"prometheus,omitempty"`

	// HTTP passes when a GET request returns a 2xx status.
	HTTP *Endpoint `json:"http,omitempty"`

	// Pods passes when at least one pod matches, and all that match are Ready.
	Pods *PodSet `json:"pods,omitempty"`

	// Objects passes when at least one object matches, and an expression is true for all that do.
	Objects *ObjectsGate `json:"objects,omitempty"`

	// For is how long the gate must have passed. The time counts from the last release of a node
	// at the earliest, because a status can still say healthy just after that.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')",message="must be a duration such as 0s, 90s or 10m"
	For *metav1.Duration `json:"for,omitempty"`
}

// ObjectsGate checks objects of any kind but Secret. rollbook needs the right to list them.
//
// +kubebuilder:validation:XValidation:rule="self.apiVersion != 'v1' || self.kind != 'Secret'",message="cannot be Secret",fieldPath=".kind"
type ObjectsGate struct {
	// APIVersion is that of the objects, such as longhorn.io/v1beta2.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	APIVersion string `json:"apiVersion"`

	// Kind is that of the objects, such as Volume.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`

	// Namespace limits the gate to one namespace.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace,omitempty"`

	// Name limits the gate to the objects with this name.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`

	// Selector limits the gate to the objects with these labels.
	Selector *Selector `json:"selector,omitempty"`

	// Expression is CEL, in which each object in turn is the variable object.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Expression string `json:"expression"`
}

// Endpoint is the server that a gate queries, or that a hook calls.
type Endpoint struct {
	// URL is an http:// or https:// address. It must not contain a user name or a password.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/?#@ ]+([/?#]|$)')",message="must start with http:// or https:// and a host, and hold no user or password"
	URL string `json:"url"`

	// Credentials is the name of a directory under rollbook run --credentials that contains the
	// files token, ca.crt or both.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Credentials string `json:"credentials,omitempty"`
}

// PrometheusGate runs a Prometheus instant query.
type PrometheusGate struct {
	Endpoint `json:",inline"`

	// Query is a PromQL expression. Nodes wait for as long as it returns any series.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4096
	Query string `json:"query"`
}

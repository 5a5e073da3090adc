package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Hook is work to do before each node is drained, and to undo when the work on the node ends. Once
// before has been tried, after runs too, whatever happens to the node or the rollout.
//
// +kubebuilder:validation:XValidation:rule="has(self.before) || has(self.after)",message="needs before or after"
type Hook struct {
	// Name identifies the hook in messages, in ROLLBOOK_HOOK and in its HTTP requests.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// Before runs after the cordon, and must succeed before any pod is evicted.
	Before *HookAction `json:"before,omitempty"`

	// After runs when the node is upgraded, has failed or is given up, and before any uncordon.
	After *HookAction `json:"after,omitempty"`

	// OnNode runs the hook's Jobs on the node that is being upgraded. Otherwise the scheduler
	// places them.
	OnNode bool `json:"onNode,omitempty"`

	// Timeout is how long before may take, and how long after may.
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) > duration('0s')",message="must be a duration above zero, such as 90s, 10m or 72h"
	Timeout *metav1.Duration `json:"timeout,omitempty"`
}

// HookAction is what one stage of a hook does.
//
// +kubebuilder:validation:XValidation:rule="has(self.job) != has(self.http)",message="needs exactly one of job and http"
type HookAction struct {
	// Job is the pod template of a Job that must succeed. It runs in rollbook's own namespace.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Job *corev1.PodTemplateSpec `json:"job,omitempty"`

	// HTTP gets a POST request. The answer 202 means ask again, and any other 2xx means done.
	HTTP *Endpoint `json:"http,omitempty"`
}

// WhileClaimed is labels and annotations that a node has while rollbook works on it. They are set
// with the claim, and put back as they were with the release.
type WhileClaimed struct {
	// Labels must not have a key that the rollout's own selectors or topology use.
	// +kubebuilder:validation:MaxProperties=16
	Labels map[string]string `json:"labels,omitempty"`

	// Annotations may each have a value of up to 1,024 bytes.
	// +kubebuilder:validation:MaxProperties=16
	Annotations map[string]string `json:"annotations,omitempty"`
}

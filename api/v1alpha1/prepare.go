package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Prepare is work that must succeed on a node before the node is cordoned. It is done on the next
// nodes in the queue while they are still in service, and does not count against maxParallel.
//
// +kubebuilder:validation:XValidation:rule="has(self.images) && self.images || has(self.job)",message="needs images: true, or job"
type Prepare struct {
	// Images pulls the images of the DaemonSets, or those of nodeVersion.job. None of their
	// programs is run.
	Images bool `json:"images,omitempty"`

	// Job is the pod template of a Job that must succeed on the node. It runs in rollbook's own
	// namespace, after the images are pulled.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Job *corev1.PodTemplateSpec `json:"job,omitempty"`

	// Timeout is how long the pull may take on one node, and how long the Job may.
	// +kubebuilder:default="30m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) > duration('0s')",message="must be a duration above zero, such as 90s, 10m or 72h"
	Timeout *metav1.Duration `json:"timeout,omitempty"`
}

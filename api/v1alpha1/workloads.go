package v1alpha1

import "k8s.io/apimachinery/pkg/util/intstr"

// Workloads limits what a rollout does to the applications that run on its nodes.
type Workloads struct {
	// MaxUnavailable is how many replicas of one Deployment or StatefulSet the rollout may have
	// out at the same time: a number, or a percentage of its replicas. A node waits until earlier
	// evicted replicas are back and Ready. It does not apply to pods that a PodDisruptionBudget
	// covers. 100% turns it off.
	// +kubebuilder:default="25%"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 1000000 : self.matches('^([1-9][0-9]?|100)%$')",message="must be a number from 1, or a percentage from 1% to 100%"
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// Together lists pod labels, such as jobset.sigs.k8s.io/jobset-name. The pods of one namespace
	// that have the same value for one of them are a gang. A gang's nodes are upgraded at the same
	// time, so that it is interrupted only once.
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:MaxLength=317
	// +kubebuilder:validation:items:Pattern=`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	// +listType=set
	Together []string `json:"together,omitempty"`
}

package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// NodeRollout upgrades nodes a few at a time. Its target is the pod template of some DaemonSets, a
// version of the node itself, or maintenance that others do. It stays in the cluster, and runs again
// whenever that target changes, or a node is asked for.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=nro
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Current",type=integer,JSONPath=`.status.counts.Current`
// +kubebuilder:printcolumn:name="Nodes",type=integer,JSONPath=`.status.nodes`
// +kubebuilder:printcolumn:name="Failed",type=integer,JSONPath=`.status.counts.Failed`
// +kubebuilder:printcolumn:name="Deferred",type=integer,JSONPath=`.status.counts.Deferred`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.reason`
// +kubebuilder:printcolumn:name="Wave",type=string,JSONPath=`.status.wave`,priority=1
// +kubebuilder:printcolumn:name="Run",type=integer,JSONPath=`.status.run`,priority=1
// +kubebuilder:printcolumn:name="Target",type=string,JSONPath=`.status.target`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NodeRollout struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what to upgrade, and how fast.
	Spec NodeRolloutSpec `json:"spec"`
	// Status is rollbook's summary of the rollout. Its size does not grow with the cluster.
	// +kubebuilder:default={observedGeneration: 0}
	// +optional
	Status NodeRolloutStatus `json:"status,omitzero"`
}

// NodeRolloutList is a list of NodeRollouts.
//
// +kubebuilder:object:root=true
type NodeRolloutList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []NodeRollout `json:"items"`
}

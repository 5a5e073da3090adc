// Package v1alpha1 defines the NodeRollout and NodeBudget resources, and the labels, annotations and taints
// that rollbook uses on nodes. deploy/crd is generated from it. The API server applies the defaults and
// validation rules in the kubebuilder markers.
//
// +kubebuilder:object:generate=true
// +groupName=rollbook.dev
package v1alpha1

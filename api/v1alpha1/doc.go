// Package v1alpha1 holds the NodeRollout resource and the keys of the marks on
// nodes. deploy/crd is generated from it, and the API server applies the
// defaults and checks that the markers here state.
//
// +kubebuilder:object:generate=true
// +groupName=rollbook.dev
package v1alpha1

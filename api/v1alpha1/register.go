package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of NodeRollout and NodeBudget.
var GroupVersion = schema.GroupVersion{Group: "rollbook.dev", Version: "v1alpha1"}

// Resource is where the API server serves NodeRollouts.
var Resource = GroupVersion.WithResource("noderollouts")

// AddToScheme registers the types.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &NodeRollout{}, &NodeRolloutList{}, &NodeBudget{}, &NodeBudgetList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}

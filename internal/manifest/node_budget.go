package manifest

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/rollbook/rollbook/api/v1alpha1"
)

// NodeBudgetKind is the kind that NodeBudget reads.
var NodeBudgetKind = v1alpha1.GroupVersion.WithKind("NodeBudget")

// NodeBudget is [Rollout] for a NodeBudget.
func NodeBudget(o Object) (*unstructured.Unstructured, error) { return nodeBudgetSchema().store(o) }

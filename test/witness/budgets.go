package witness

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
)

type budget = timeline[*policyv1.PodDisruptionBudget]

// budgetsOf returns the PodDisruptionBudgets that rollbook could have taken to select the pod.
func (c *checker) budgetsOf(p *pod, w window) []budget {
	return slices.DeleteFunc(slices.Clone(c.budgets), func(b budget) bool {
		return b.last().Namespace != p.last().Namespace || !b.ever(w, func(b *policyv1.PodDisruptionBudget) bool {
			return p.ever(w, func(p *corev1.Pod) bool { return selects(b.Spec.Selector, p.Labels) })
		})
	})
}

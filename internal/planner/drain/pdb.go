package drain

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// Protection is how firmly PodDisruptionBudgets keep a pod where it is.
type Protection int

// The levels of protection, weakest first.
const (
	Unprotected Protection = iota
	// ProtectedForNow ends when more of the workload's pods are healthy.
	ProtectedForNow
	// ProtectedForGood ends only when someone changes a PodDisruptionBudget.
	ProtectedForGood
)

// PDBs are the PodDisruptionBudgets that apply to one pod.
type PDBs []*event.Budget

// Covering returns the PodDisruptionBudgets that select the pod.
func Covering(s *state.State, pod *event.Pod) (pdbs PDBs) {
	for pdb := range s.Budgets.In(pod.Namespace) {
		if pdb.Selector.Matches(pod.Labels) {
			pdbs = append(pdbs, pdb)
		}
	}
	return pdbs
}

// PDBsOf returns the PodDisruptionBudgets that the Eviction API would check for the pod.
func PDBsOf(s *state.State, pod *event.Pod) PDBs {
	if pod.Pending {
		return nil
	}
	pdbs := Covering(s, pod)
	if len(pdbs) == 1 && pdbs[0].AllowsUnready && !pod.Ready {
		return nil
	}
	return pdbs
}

func watchPDBs(v *node.View, pod *event.Pod) PDBs {
	v.Watch(node.Topic{Kind: event.Budgets, Namespace: pod.Namespace})
	return PDBsOf(v.State, pod)
}

// Protection returns how the Eviction API would answer. It refuses every pod that has more than one PodDisruptionBudget.
func (p PDBs) Protection() Protection {
	switch {
	case len(p) > 1 || len(p) == 1 && p[0].NeverAllows:
		return ProtectedForGood
	case len(p) == 1 && p[0].Allowed <= 0:
		return ProtectedForNow
	}
	return Unprotected
}

// MayBeOperatorManaged reports whether an operator may manage the pod's PodDisruptionBudgets. Some open one only after the
// cordon, or after the node's other pods have left, so a drain has to be tried although the budget allows nothing.
func (p PDBs) MayBeOperatorManaged(pod *event.Pod) bool {
	return !pod.Owner.HasReplicas() || p.HasOwner()
}

// HasOwner reports whether one of the PodDisruptionBudgets has an owner.
func (p PDBs) HasOwner() bool {
	return slices.ContainsFunc(p, func(pdb *event.Budget) bool { return pdb.Owned })
}

// StrongestProtection returns the protection of the pod that would be hardest to evict from the node.
func StrongestProtection(v *node.View) Protection {
	strongest := Unprotected
	for _, pod := range ToEvict(v) {
		strongest = max(strongest, PDBsOf(v.State, pod).Protection())
	}
	return strongest
}

// ClosedPDBs returns the PodDisruptionBudgets that would refuse an eviction from the node.
func ClosedPDBs(v *node.View) (closed []event.UID) {
	for _, pod := range ToEvict(v) {
		if pdbs := PDBsOf(v.State, pod); pdbs.Protection() != Unprotected {
			for _, pdb := range pdbs {
				closed = append(closed, pdb.UID)
			}
		}
	}
	slices.Sort(closed)
	return slices.Compact(closed)
}

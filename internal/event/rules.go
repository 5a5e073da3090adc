package event

// Rules is the version number of rollbook's guarantees. A process records its Rules in the journal and in each
// claim that it makes. That way a later release, and its audit, do not apply newer guarantees to older work.
type Rules int

const (
	// KubeletRules added four guarantees: wait until an evicted pod's object and volumes are gone, move
	// rollbook's own pod off the node, verify the Baseline, and keep counting a node while it is down.
	KubeletRules Rules = 1
	// WorkloadRules added Prepared, Together, Patience and the workload limit, and evict critical pods last.
	WorkloadRules Rules = 2
	// HookRules added Undone, a gate's for, and the nodes that when: RebootRequired and newNodes: Skip leave out.
	HookRules Rules = 3
	// BudgetRules added NodeBudgets and holds.
	BudgetRules Rules = 4
	// CurrentRules are the rules of this release.
	CurrentRules = BudgetRules
)

package forecast

import (
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// findFreezes adds a finding for each change freeze that a node would wait for.
func (dry *dryRun) findFreezes() {
	for _, q := range dry.started {
		if why := node.FreezeOf(dry.s, q.Key.Budgets); why != event.NoReason && !q.Key.Repair {
			dry.find(Waits, why, "")
		}
	}
}

// findBudgetWait adds a finding if a NodeBudget keeps a node out of the present batch.
func (dry *dryRun) findBudgetWait(why event.Reason) {
	if why.Code == event.NodeBudgetLimit && len(dry.started) > 0 && dry.started[len(dry.started)-1].result.Batch > dry.batches {
		dry.find(Waits, event.Reason{Code: event.NodeBudgetTurn, Object: why.Object}, "")
	}
}

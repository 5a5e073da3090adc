package admit

import (
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/workload"
)

// LimitsFor returns the limits on workloads that apply to a node that is not being repaired.
func LimitsFor(v *node.View, inGang bool) (limits workload.Limits) {
	if !v.Policy.Evicts || v.DrainedForOther() {
		return limits
	}
	if !inGang {
		limits.Workload = v.Rollout.Spec.WorkloadLimit
	}
	// A node that is broken until its drain is better cordoned at once, even if it then has to wait for a budget.
	code := v.Was.Reason.Code
	limits.PDBs = code != event.SafeLoad && code != event.ReplacedOutOfTurn
	return limits
}

// blocker is the demand that kept a node from starting, with the limits that applied to it.
type blocker struct {
	demand workload.Demand
	limits workload.Limits
}

// checkWorkloads returns why a workload or a PodDisruptionBudget keeps the node from starting.
func (c *Checker) checkWorkloads(name string, inGang bool) (event.Reason, *blocker) {
	v := c.view(name)
	limits := LimitsFor(v, inGang)
	for _, demand := range workload.Demands(v) {
		if why := c.workloadLoad().Check(demand, limits); why != event.NoReason {
			return why, &blocker{demand, limits}
		}
	}
	return event.NoReason, nil
}

// isStillBlocked is a shortcut for checkWorkloads. One workload can hold thousands of nodes, and they are looked at after every fact.
func (c *Checker) isStillBlocked(h *blocker) bool {
	return h != nil && c.workloadLoad().Check(h.demand, h.limits) != event.NoReason
}

func (c *Checker) workloadLoad() *workload.Load {
	if c.load == nil {
		c.load = workload.NewLoad(c.State, c.Rollout.Rollout)
	}
	return c.load
}

package admit

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/run"
)

// A check returns why nodes with this key may not start now, or event.NoReason.
type check func(c *Checker, k Key) event.Reason

// checks are the rollout's limits, and those of the NodeBudgets, in node_budgets.go. To add a limit, write a check and list it here.
//
// A node that passes them all still has to pass the checks that need the node itself, in
// workloads.go and gang.go, and then the gates.
//
// The order does not change which nodes start. It decides what `why` and the rollout's
// status report, which is the first check that fails. So the longer waits come first.
var checks = []check{
	checkAborted,
	checkPaused,
	checkHalted,
	checkControlPlaneFirst,
	checkWave,
	checkWindow,
	checkDomainTurn,
	checkBudgetsUsable,
	checkFreeze,
	checkMaxParallel,
	checkMaxUnavailable,
	checkDomainLimit,
	checkQuorum,
	checkBudgetLimits,
}

func checkAborted(c *Checker, _ Key) event.Reason {
	return event.When(c.Rollout.Aborted(), event.RolloutAborted.Reason())
}

func checkPaused(c *Checker, _ Key) event.Reason {
	return event.When(c.Rollout.Spec.Paused, event.RolloutPaused.Reason())
}

// checkHalted lets repairs through, since they are how a halt ends.
func checkHalted(c *Checker, k Key) event.Reason {
	return event.When(!k.Repair, c.Halt)
}

// checkControlPlaneFirst keeps a worker's kubelet from becoming newer than the control plane.
// Where it cannot, a repair goes ahead, because the control plane may be waiting for the halt that the repair ends.
func checkControlPlaneFirst(c *Checker, k Key) event.Reason {
	return event.When(k.ControlPlaneNode == "" && (!k.Repair || !c.Rollout.Target.NoSkew), c.PendingControlPlane)
}

func checkWave(c *Checker, k Key) event.Reason {
	if c.Rollout.Wave() == nil || !k.TakesTurn() || c.Layout().Wave.Takes(k.Position) {
		return event.NoReason
	}
	return c.Rollout.WaveWait(c.State, &c.Layout().Wave)
}

// checkWindow lets repairs through, since the node is out of service already.
func checkWindow(c *Checker, k Key) event.Reason {
	return event.When(!k.Repair, c.Rollout.ClosedWindow(c.State))
}

// checkDomainTurn applies oneAtATime. It names the domain that has to be finished first.
func checkDomainTurn(c *Checker, k Key) event.Reason {
	if len(k.Domains) == 0 || k.GoesFirst || k.DrainedByOthers || k.Follows {
		return event.NoReason
	}
	for _, topology := range c.Layout().Topologies {
		own := topology.DomainOf(k.Position)
		first := own
		if at := slices.IndexFunc(topology.Busy, func(busy *run.Domain) bool { return busy != own }); at >= 0 {
			first = topology.Busy[at]
		} else if k.TakesTurn() {
			// A repair skips this. The begun domain may be waiting for that very node to become available.
			first = cmp.Or(topology.Begun, own)
		}
		if first != own {
			return event.Reason{Code: event.AnotherDomain, Via: topology.Key, Detail: first.Name}
		}
	}
	return event.NoReason
}

func checkMaxParallel(c *Checker, k Key) event.Reason {
	limit := c.Rollout.Spec.MaxParallel.Of(c.Counts.Selected)
	return event.When(c.Counts.Slots >= limit && !k.DrainedByOthers, event.Reason{Code: event.MaxParallel, Count: limit})
}

// checkMaxUnavailable lets a node through that is unavailable already, since starting it takes no more out of service.
func checkMaxUnavailable(c *Checker, k Key) event.Reason {
	limit := c.Rollout.Spec.MaxUnavailable.Of(c.Counts.Selected)
	return event.When(c.Counts.Unavailable >= limit && !k.Unavailable, event.Reason{Code: event.MaxUnavailable, Count: limit})
}

// checkDomainLimit is checkMaxUnavailable for each of the node's topology domains.
func checkDomainLimit(c *Checker, k Key) event.Reason {
	if len(k.Domains) == 0 || k.Unavailable {
		return event.NoReason
	}
	for _, topology := range c.Layout().Topologies {
		domain := topology.DomainOf(k.Position)
		if limit := topology.MaxUnavailable.Of(domain.Selected); limit > 0 && domain.Unavailable >= limit {
			return event.Reason{Code: event.TopologyLimit, Via: topology.Key, Detail: domain.Name, Count: limit}
		}
	}
	return event.NoReason
}

// checkQuorum takes at most one control-plane node out of service at a time.
func checkQuorum(c *Checker, k Key) event.Reason {
	if !k.NeedsQuorum {
		return event.NoReason
	}
	return otherControlPlaneOut(c.State, k)
}

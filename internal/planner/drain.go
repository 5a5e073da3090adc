package planner

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// maxRounds is how often pods that return to a cordoned node are evicted from it.
const maxRounds = 3

// drain asks the leaving pods to go, and returns what is in the way.
func (v *visit) drain(leaving []*event.Pod) event.Reason {
	if !v.policy.evicts {
		return because(event.NotDrained)
	}
	// While one pod cannot go, evicting the others gains nothing.
	for _, pod := range leaving {
		if why := v.unevictable(pod); why != none {
			return why
		}
	}
	leaving, why := v.ownPodLast(leaving)
	if why != none {
		return why
	}
	returned := v.countRound(leaving)
	for _, pod := range leaving {
		switch {
		case pod.Terminating:
		case slices.Contains(returned, pod):
			why = cmp.Or(why, event.Reason{Code: event.PodReturns, Object: pod.Ref, Count: v.row.Work.Rounds})
		default:
			why = cmp.Or(why, v.evict(pod))
		}
	}
	if !v.node.Ready {
		why = cmp.Or(why, about(event.NodeNotReady, leaving[0].Ref))
	}
	return cmp.Or(why, because(event.Evicting))
}

// countRound notes pods that have come onto the node in spite of its cordon.
// It returns those that came once too often.
func (v *visit) countRound(leaving []*event.Pod) []*event.Pod {
	work := &v.row.Work
	var returners []event.UID
	var arrivals []*event.Pod
	for _, pod := range leaving {
		if pod.IgnoresCordon && pod.Controller != "" && !pod.Terminating {
			returners = append(returners, pod.UID)
			if !slices.Contains(work.ReturningPods, pod.UID) {
				arrivals = append(arrivals, pod)
			}
		}
	}
	// rollbook's own pod goes last, and gets its round though the others have used theirs.
	if len(arrivals) == 0 || work.Rounds >= maxRounds+one(arrivals[0] == v.s.OwnPod()) {
		return arrivals
	}
	work.Rounds++
	work.ReturningPods = returners
	return nil
}

// evict keeps an eviction open for the pod, and returns why it has been refused, if it has.
func (v *visit) evict(pod *event.Pod) event.Reason {
	v.follow(topic{kind: event.Budgets, namespace: pod.Namespace})
	budgets := budgetsOf(v.s, pod)
	var version string
	if len(budgets) == 1 {
		version = budgets[0].Version
	}
	order, open := v.order(event.Evict, pod.UID)
	refusal := none
	if open {
		refusal = refusalOf(order)
	}
	// A refusal stands, behind the executor's slow backoff, until the budgets say otherwise.
	if open && (refusal == none || order.Command.Budget == version || holdOf(budgets) != unheld) {
		v.commands = append(v.commands, order.Command)
	} else {
		command := v.command(event.Evict, pod.Ref)
		command.Budget = version
		refusal = none
	}
	if refusal != none && (len(budgets) > 1 || len(budgets) == 1 && order.Result.ByBudget) {
		return event.BlockedByPDBs(pod.Ref, budgets)
	}
	return refusal
}

// budgetsOf returns the budgets that the Eviction API would hold the pod to.
func budgetsOf(s *state.State, pod *event.Pod) []*event.Budget {
	if pod.Pending {
		return nil
	}
	var budgets []*event.Budget
	for b := range s.Budgets.In(pod.Namespace) {
		if b.Selector.Matches(pod.Labels) {
			budgets = append(budgets, b)
		}
	}
	if len(budgets) == 1 && budgets[0].AllowsUnready && !pod.Ready {
		return nil
	}
	return budgets
}

// hold is how firmly disruption budgets keep a pod where it is.
type hold int

const (
	unheld hold = iota
	heldForNow
	heldForGood
)

func holdOf(budgets []*event.Budget) hold {
	switch {
	case len(budgets) > 1 || len(budgets) == 1 && budgets[0].Tight:
		return heldForGood
	case len(budgets) == 1 && budgets[0].Allowed <= 0:
		return heldForNow
	}
	return unheld
}

// drainTimeout says what was in the way when the time ran out.
func drainTimeout(why event.Reason, leaving []*event.Pod) event.Reason {
	if why.Code == event.Evicting {
		if at := slices.IndexFunc(leaving, func(p *event.Pod) bool { return p.Terminating }); at >= 0 {
			why = about(event.PodTerminating, leaving[at].Ref)
		}
	}
	why.Code, why.Cause = event.DrainTimeout, why.Code
	return why
}

package explain

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/admit"
)

// maxLinks limits the work for one chain. A real one seldom has more than four links.
const maxLinks = 8

// Chain is a wait, then the wait of whatever that is for, and so on. Its last link is the root cause.
type Chain struct {
	Links []Link
	// UnderWay is set if the first link only waits for work that is going well. The other links then change with every step of that work.
	UnderWay bool
}

// Link is what one rollout, node or pod waits for.
type Link struct {
	Explanation
	// Rollout is empty for a node that is out of service for a reason outside any rollout.
	Rollout string
	// Node and Phase are empty if the wait is the rollout's.
	Node  string
	Phase event.NodePhase
	// Replica is set if the link is the pod in Object, which a PodDisruptionBudget or a workload lacks.
	// If that cannot be scheduled, Nodes are those that rollbook has cordoned.
	Replica bool
	// Aside is set if the next link is not behind this reason, but is a node that holds the rollout up as well.
	Aside bool
}

// Root returns the last link.
func (c Chain) Root() Link { return c.Links[len(c.Links)-1] }

// RolloutChain follows the rollout's wait to its end.
func (e *Explainer) RolloutChain() Chain {
	own := e.follow(e.rolloutLink())
	if e.status.Phase != event.Progressing || len(own.Links) > 1 && !own.UnderWay {
		return own
	}
	// The reason is that of the next node to start, which may have nothing to do with a node that has got stuck.
	started := e.follow(Link{Explanation: Explanation{Reason: event.InProgress.Reason()}, Rollout: e.name})
	if started.UnderWay || len(started.Links) == 1 {
		return own
	}
	started.Links[0] = own.Links[0]
	started.Links[0].Aside = true
	return started
}

// NodeChain follows a node's wait to its end.
func (e *Explainer) NodeChain(row *event.Progress) Chain {
	own := e.rowLink(row)
	if row.Reason.Code != event.Queued {
		return e.follow(own)
	}
	shared, known := e.queueChains[own.Reason]
	if !known {
		shared = e.follow(Link{Explanation: own.Explanation, Rollout: e.name})
		e.queueChains[own.Reason] = shared
	}
	return Chain{append([]Link{own}, shared.Links[1:]...), shared.UnderWay}
}

func (e *Explainer) rolloutLink() Link { return Link{Explanation: e.Rollout(), Rollout: e.name} }

func (e *Explainer) rowLink(row *event.Progress) Link {
	return Link{Explanation: e.of(row.Rollout).Node(row), Rollout: row.Rollout, Node: row.Node, Phase: row.Phase}
}

// of returns the explainer of a rollout in the same state.
func (e *Explainer) of(rollout string) *Explainer {
	if e.others[rollout] == nil {
		other := New(e.s, rollout)
		other.others, e.others[rollout] = e.others, other
	}
	return e.others[rollout]
}

// step is the next link of a chain. The zero step ends the chain.
type step struct {
	Link
	// underWay is set if the link is work that is going well, or one of several of which some are.
	underWay bool
	// closesCycle is set, and the link is not, if all that could come next is in the chain already.
	closesCycle bool
}

func (e *Explainer) follow(first Link) Chain {
	c := Chain{Links: []Link{first}}
	for len(c.Links) < maxLinks {
		next := e.of(cmp.Or(c.Root().Rollout, e.name)).next(c)
		if next.closesCycle || c.repeats(next.Link) {
			return c.upToFailure()
		}
		if next.Reason.Code == "" {
			break
		}
		c.Links, c.UnderWay = append(c.Links, next.Link), c.UnderWay || next.underWay
	}
	return c
}

// upToFailure ends a cycle at its failed node, if it has one, since that is where a person can break it. An example is a worker whose repair
// waits for the control plane, while the control plane waits for the room that this worker takes.
func (c Chain) upToFailure() Chain {
	if at := slices.IndexFunc(c.Links, func(l Link) bool { return l.Phase == event.Failed }); at >= 0 {
		return Chain{Links: c.Links[:at+1]}
	}
	return c
}

// repeats reports whether the link would close a cycle. Queued nodes with one reason are one wait, and the same as their rollout's.
func (c Chain) repeats(next Link) bool {
	return slices.ContainsFunc(c.Links, func(l Link) bool {
		return l.Rollout == next.Rollout && l.Reason == next.Reason && l.Replica == next.Replica && (l.Node == next.Node || len(next.Nodes) > 0)
	})
}

func (c Chain) hasRow(row *event.Progress) bool {
	return slices.ContainsFunc(c.Links, func(l Link) bool { return l.Rollout == row.Rollout && l.Node == row.Node })
}

// next returns what the chain's last link waits for. e is the explainer of that link's rollout.
func (e *Explainer) next(c Chain) step {
	last := c.Root()
	why := last.Reason
	switch {
	case last.Replica:
		return e.nodeOfReplica(c)
	case e.rollout == nil || last.Rollout == "" || last.Phase == event.Releasing:
		// The reason of a node that is being released says why it is, and not what it waits for.
		return step{}
	case why.Code == event.DrainTimeout && (why.Cause == event.DisruptionBudget || why.Cause == event.Unschedulable):
		return e.missingReplica(c)
	case last.Phase == event.Failed:
		return e.repairWait(c)
	}
	if left, found := e.deletedHolder(e.name, last.Node, why); found {
		return step{Link: left}
	}
	// A row without a reason is out of date, for example because its rollout is NotSynced.
	if row := e.rowNamedBy(e.name, last.Node, why); row != nil && row.Reason.Code != "" {
		return e.choose(c, []candidate{{row.Node, row}})
	}
	switch why.Code {
	case event.DisruptionBudget, event.AwaitingBudget, event.Unschedulable, event.WorkloadLimit, event.ReplicasNotBack:
		return e.missingReplica(c)
	case event.NodeBudgetTurn, event.ControlPlaneBehind, event.AwaitingControlPlane, event.AnotherRollout, event.InMaintenance:
		// The other rollout has no row for the node, as after a lost journal, or the wait is not for one node.
		if e.s.RolloutStatus(why.Via) == nil {
			return step{}
		}
		return step{Link: e.of(why.Via).rolloutLink()}
	case event.GangNeedsRoom:
		return e.roomOfGang(c)
	case event.ReplacedOutOfTurn, event.SafeLoad:
		return e.queueAhead(last.Node)
	default:
		return e.choose(c, e.candidates(last))
	}
}

// rowNamedBy returns the one row that a reason of a node, or of a rollout, waits for. It is nil for most reasons.
func (e *Explainer) rowNamedBy(rollout, node string, why event.Reason) *event.Progress {
	switch why.Code {
	case event.AnotherRollout, event.SharingDrain, event.InMaintenance, event.AnotherHook:
		return e.s.Progress.Get(why.Via, node)
	case event.ControlPlaneFirst, event.GangBlocked, event.AwaitingGang:
		return e.s.Progress.Get(rollout, why.Object.Name)
	case event.AwaitingControlPlane:
		return e.s.Progress.Get(why.Via, why.Object.Name)
	case event.ControlPlaneBehind:
		if why.Via == "" {
			return e.s.Progress.Get(rollout, why.Object.Name)
		}
	default:
	}
	return nil
}

// queueAhead returns what keeps a node from starting that is first in line.
func (e *Explainer) queueAhead(node string) step {
	row, n := e.s.Progress.Get(e.name, node), e.s.Node(node)
	if row == nil || n == nil || row.Phase != event.Pending {
		return step{}
	}
	why := e.queueWait(row, n)
	if why == row.Reason {
		return step{}
	}
	return e.queueStep(why)
}

// repairWait returns what keeps a new target from a node that has failed on an earlier one. The node's own reason stays its failure.
func (e *Explainer) repairWait(c Chain) step {
	row, n := e.s.Progress.Get(e.name, c.Root().Node), e.s.Node(c.Root().Node)
	if len(c.Links) == 1 || n == nil || !row.Failed {
		return step{}
	}
	if holder := n.Marks.Claim.Holder(e.status.UID); holder == nil || holder.Target == "" || holder.Target == e.status.Digest {
		return step{}
	}
	return e.queueStep(e.checker.Check(admit.KeyOf(e.s, e.rollout.Rollout, n, row, true)))
}

func (e *Explainer) queueStep(why event.Reason) step {
	return step{Link: Link{Explanation: Explanation{Reason: why, Nodes: e.nodesBehind(why)}, Rollout: e.name}}
}

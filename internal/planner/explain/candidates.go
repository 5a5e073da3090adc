package explain

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// candidate is a node that a wait is for. row is nil if the node is out of service, and no rollout is at work on it.
type candidate struct {
	node string
	row  *event.Progress
}

// candidates returns the nodes that a link waits for. There are none if its reason is the end of a chain.
func (e *Explainer) candidates(l Link) []candidate {
	why := l.Reason
	switch why.Code {
	case event.MaxUnavailable, event.TopologyLimit, event.NodeBudgetLimit:
		return e.outOfService(e.nodesBehind(why))
	case event.Quorum:
		return e.outOfService([]string{why.Object.Name})
	case event.MovingSelf:
		return e.outOfService([]string{why.Via})
	case event.LaterWave:
		// A wave does not wait for a node that has failed.
		if moving := e.rows(e.nodesBehind(why), func(row *event.Progress) bool { return row.Phase != event.Failed }); len(moving) > 0 {
			return moving
		}
		return e.rows(e.nextNodes(why), nil)
	case event.Repairing:
		return e.rows(e.nodesBehind(why), func(row *event.Progress) bool { return row.Phase.InFlight() })
	case event.AnotherDomain:
		// If no node of this domain is in progress, the domain waits for one that has started out of turn in another.
		inDomain, started := e.rows(e.nodesBehind(why), nil), e.rows(e.nodesBehind(event.MaxParallel.Reason()), nil)
		if len(started) == 0 || slices.ContainsFunc(inDomain, func(c candidate) bool { return c.row.Slot }) {
			return inDomain
		}
		return started
	case event.MaxParallel, event.MaxFailed, event.SoakFailed, event.WaveFailed, event.BrokenBefore,
		event.InProgress, event.NodesBlocked, event.NodesFailed, event.NodesHeld, event.RolloutDeleted:
		return e.rows(e.nodesBehind(why), nil)
	case event.WaitingForPods, event.NotDrained, event.Preparing, event.PrepareFailed, event.PrepareTimeout, event.PrepareRefused, event.RequestorFailed:
		// The rollout has taken such a reason over from its nodes.
		return e.rows(l.Nodes, func(row *event.Progress) bool { return why.Object.Name == "" || row.Reason == why })
	default:
		return nil
	}
}

// rows returns the nodes' rows in this rollout. keep may be nil.
func (e *Explainer) rows(nodes []string, keep func(*event.Progress) bool) (all []candidate) {
	for _, name := range nodes {
		if row := e.s.Progress.Get(e.name, name); row != nil && (keep == nil || keep(row)) {
			all = append(all, candidate{name, row})
		}
	}
	return all
}

// outOfService returns the nodes with the row of the rollout that is at work on each, which is this one if several are.
func (e *Explainer) outOfService(nodes []string) (all []candidate) {
	atWork := func(row *event.Progress) bool {
		return row != nil && (row.Claimed || row.Phase.InFlight() || row.Phase == event.Failed)
	}
	for _, name := range nodes {
		n := e.s.Node(name)
		if n == nil {
			continue
		}
		c := candidate{node: name}
		if row := e.s.Progress.Get(e.name, name); atWork(row) {
			c.row = row
		} else if n.Marks.Claim != nil || n.Ready && !n.Marks.Cordoned || e.s.IsInProgress(name) {
			// The test above saves reading every rollout's row for each of thousands of nodes that are simply down or cordoned.
			rows := e.s.RowsOn(name)
			if at := slices.IndexFunc(rows, atWork); at >= 0 {
				c.row = rows[at]
			}
		}
		all = append(all, c)
	}
	return all
}

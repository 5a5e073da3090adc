package check

import (
	"maps"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// domain returns the node's value for a topology key. With together, or for a key of its NodeBudgets, a claimed node keeps the value that it started with.
func (c *Checker) domain(n *event.Node, key string) string {
	for _, l := range n.Labels {
		if l.Key == key {
			return l.Value
		}
	}
	for _, h := range holders(n.Marks) {
		if value := c.gangs.domains[startedIn{n.Marks.Claim.ID, h.UID, key}]; value != "" {
			c.Exercised[domainKept] = true
			return value
		}
	}
	return ""
}

// followAdoption passes the domains that an abandoned node started in on to the rollout that takes it over.
func (c *Checker) followAdoption(command *event.Command) {
	from, to := command.Patch.From, command.Patch.To
	for _, h := range holders(to) {
		if from.Claim == nil || holder(from, h.UID) != nil {
			continue
		}
		for _, old := range from.Claim.Abandoned {
			if old.Mode != h.Mode || !slices.Equal(old.Domains, h.Domains) {
				continue
			}
			for started, value := range maps.Clone(c.gangs.domains) {
				if started.claim == command.Claim && started.rollout == old.UID {
					c.gangs.domains[startedIn{command.Claim, h.UID, started.key}] = value
				}
			}
		}
	}
}

func (c *Checker) startKeepsToTopology(s nodeStart, n nodeCounts) {
	r := s.rollout
	for i, t := range r.Spec.Topology {
		here := c.domain(s.node, t.Key)
		elsewhere := func(other *event.Node) bool { return c.domain(other, t.Key) != here }
		selected, down := slices.DeleteFunc(slices.Clone(n.selected), elsewhere), slices.DeleteFunc(slices.Clone(n.down), elsewhere)
		if most := limit(t.MaxUnavailable, len(selected)); most > 0 && len(down) >= most && !c.alreadyUnavailable(s) {
			c.Failf(Budget, "%s starts %s with %v unavailable in the %s %q, which allows %d", r.Name, s.node.Name, namesOf(down), t.Key, here, most)
		}
		if !t.OneAtATime || s.holder.DrainedByOthers || goesFirst(r, s.node) || c.startsWithOthers(s) {
			continue
		}
		for _, other := range n.busy {
			if elsewhere(other) && !goesFirst(r, other) && !c.mayFollowGang(r, other) {
				c.Failf(Budget, "%s starts %s while %s is in progress in another %s", r.Name, s.node.Name, other.Name, t.Key)
			}
		}
		if left := c.waitingInStartedDomain(s, i); left != nil {
			c.Failf(Budget, "%s begins the %s %q with %s, and leaves %s waiting in one that it has begun", r.Name, t.Key, here, s.node.Name, left.Name)
		}
	}
}

// waitingInStartedDomain returns a node that should have gone first, if the start is surely the first of its domain.
func (c *Checker) waitingInStartedDomain(s nodeStart, topology int) *event.Node {
	r, run := s.rollout, c.runState(s.rollout.UID)
	key := r.Spec.Topology[topology].Key
	if !c.followsWaveOrder(s) {
		return nil
	}
	var begun []string
	var waiting []*event.Node
	for _, n := range c.observed.nodes {
		row := s.view.Progress.Get(r.Name, n.Name)
		if row == nil || n.UID == s.node.UID || goesFirst(r, n) {
			continue
		}
		lacks, _ := c.lacksTarget(r, n)
		_, member := run.members[n.UID]
		// Within one batch the order of two starts does not show.
		member = member && !slices.ContainsFunc(c.openPatches, func(patch *event.Command) bool { return patch.Node.UID == n.UID && patch.Issued >= s.batch })
		switch {
		case c.mayFollowGang(r, n) && c.domain(n, key) != c.domain(s.node, key):
			// It may count as being in the node's domain.
			return nil
		case c.domain(n, key) == c.domain(s.node, key):
			if !lacks || row.Phase != event.Pending && row.Phase != event.Deferred {
				return nil
			}
		case member:
			begun = append(begun, c.domain(n, key))
		case lacks && row.Phase == event.Pending && (run.passed >= len(r.Spec.Waves) || matches(&r.Spec.Waves[run.passed].Nodes, n.Labels)):
			waiting = append(waiting, n)
		}
	}
	for _, n := range waiting {
		// An earlier topology key takes precedence.
		outranked := slices.ContainsFunc(r.Spec.Topology[:topology], func(t event.Topology) bool {
			return t.OneAtATime && c.domain(n, t.Key) != c.domain(s.node, t.Key)
		})
		if !outranked && slices.Contains(begun, c.domain(n, key)) {
			return n
		}
	}
	return nil
}

package admit

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/gang"
	"github.com/rollbook/rollbook/internal/planner/run"
)

// GangVerdict is whether the nodes of a set may start together.
type GangVerdict struct {
	// Wait is what keeps them from starting.
	Wait event.Reason
	// Reserves is set if they only wait for nodes in progress to finish. Nodes behind them in the queue must not take that room.
	Reserves bool
	// Keys are those to start them with, in the order that was given.
	Keys []Key
}

// checkGang runs every check on a set that has several nodes.
func (c *Checker) checkGang(set gang.Set) GangVerdict {
	keys := make([]Key, len(set.Rows))
	for i, row := range set.Rows {
		keys[i] = KeyOf(c.State, c.Rollout.Rollout, c.State.Node(row.Node), row, false)
	}
	verdict := c.CheckTogether(set.Gang, keys)
	if verdict.Wait != event.NoReason && verdict.Wait.Code != event.GangNeedsRoom {
		return verdict
	}
	if why := set.Blocked(); why != event.NoReason {
		return GangVerdict{Wait: why}
	}
	for _, row := range set.Rows {
		if why, _ := c.checkWorkloads(row.Node, true); why != event.NoReason {
			return GangVerdict{Wait: why}
		}
	}
	return verdict
}

// CheckTogether is [Checker.Check] for nodes that start in one decision. It is enough that it is the turn of one of them.
func (c *Checker) CheckTogether(name event.Gang, keys []Key) GangVerdict {
	first := slices.IndexFunc(keys, func(k Key) bool { return k.TakesTurn() && hasTurn(c.Check(k)) })
	if first < 0 {
		first = max(0, slices.IndexFunc(keys, func(k Key) bool { return hasTurn(c.Check(k)) }))
	}
	if why := c.Check(keys[first]); !hasTurn(why) {
		return GangVerdict{Wait: why}
	}
	verdict := GangVerdict{Keys: c.following(keys, first)}
	for _, u := range c.usageOf(keys) {
		switch {
		case u.needed > 0 && u.size > u.limit.Nodes:
			return GangVerdict{Wait: event.GangOverLimit(event.GangTooLarge, name, len(keys), u.limit)}
		case u.needed == 0 || u.used+u.needed <= u.limit.Nodes:
		case verdict.Wait == event.NoReason || verdict.Reserves:
			verdict.Wait = event.GangOverLimit(event.GangNeedsRoom, name, len(keys), u.limit)
			verdict.Reserves = u.used-u.inProgress+u.needed <= u.limit.Nodes
		}
	}
	for _, k := range verdict.Keys {
		if why := c.Check(k); why != event.NoReason && (verdict.Wait == event.NoReason || !hasTurn(why)) {
			return GangVerdict{Wait: why}
		}
	}
	return verdict
}

// hasTurn reports whether a node that has failed this check, if any, lacks only room within a limit.
func hasTurn(why event.Reason) bool {
	return slices.Contains([]event.Code{"", event.MaxParallel, event.MaxUnavailable, event.TopologyLimit, event.NodeBudgetLimit, event.NodeBudgetTurn}, why.Code)
}

// following returns the keys with all but the first node's set to follow it.
func (c *Checker) following(keys []Key, first int) []Key {
	keys = slices.Clone(keys)
	for i := range keys {
		keys[i].Follows = i != first
		for j, topology := range c.Rollout.Spec.Topology {
			if topology.OneAtATime && keys[i].Domains[j] != keys[first].Domains[j] {
				keys[i].TurnDomains = event.DomainListOf(keys[first].Domains)
			}
		}
	}
	return keys
}

// usage is how a set of nodes stands against one limit.
type usage struct {
	limit event.Limit
	// size is how many of the set's nodes the limit counts, and needed how many of those it does not count already.
	size, needed int
	// used is what counts against the limit now, of which inProgress will end by itself.
	used, inProgress int
}

func (u *usage) add(countsAlready bool) {
	if u.size++; !countsAlready {
		u.needed++
	}
}

func (c *Checker) usageOf(keys []Key) []*usage {
	spec, n := &c.Rollout.Spec, c.Counts
	parallel := &usage{event.Limit{Field: "maxParallel", Nodes: spec.MaxParallel.Of(n.Selected)}, len(keys), len(keys), n.Slots, n.Slots}
	unavailable := &usage{limit: event.Limit{Field: "maxUnavailable", Nodes: spec.MaxUnavailable.Of(n.Selected)}, used: n.Unavailable, inProgress: n.Slots}
	controlPlane := &usage{limit: event.ControlPlaneLimit}
	all, byDomain := []*usage{parallel, unavailable, controlPlane}, map[*run.Domain]*usage{}
	for _, k := range keys {
		unavailable.add(k.Unavailable)
		if k.GoesFirst {
			controlPlane.size += len(keys)
		} else if k.NeedsQuorum {
			controlPlane.size++
		}
		controlPlane.needed = controlPlane.size
		for i := range k.Domains {
			topology := &c.Layout().Topologies[i]
			domain := topology.DomainOf(k.Position)
			if limit := topology.MaxUnavailable.Of(domain.Selected); limit > 0 {
				if byDomain[domain] == nil {
					byDomain[domain] = &usage{limit: event.Limit{Field: "maxUnavailable for " + topology.Key, Nodes: limit}, used: domain.Unavailable, inProgress: domain.Slots}
					all = append(all, byDomain[domain])
				}
				byDomain[domain].add(k.Unavailable)
			}
		}
	}
	return append(all, c.budgetUsageOf(keys)...)
}

func (c *Checker) budgetUsageOf(keys []Key) (all []*usage) {
	byScope := map[event.BudgetScope]*usage{}
	for _, k := range keys {
		for _, scope := range k.Budgets {
			room := c.roomIn(scope)
			if !room.limited {
				continue
			}
			if byScope[scope] == nil {
				byScope[scope] = &usage{limit: event.BudgetLimit(scope, room.limit), used: room.unavailable + room.reserved, inProgress: room.inProgress + room.reserved}
				all = append(all, byScope[scope])
			}
			byScope[scope].add(k.OutOfService)
		}
	}
	return all
}

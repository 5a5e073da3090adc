package planner

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// layout is how a rollout's nodes fall into waves and domains. It is worked out
// afresh after a row or a node changes.
type layout struct {
	tally
	// spreads are indexed as the spec's topology is.
	spreads []spread
	// next are the Pending nodes whose turn it is, by wave and by domain.
	next []place
	// later is a Pending node that the present wave has no place for, if there is any.
	later *event.Node
}

// place is a row with its node.
type place struct {
	*event.Progress
	*site
}

// site is a node with the names of its domains, which are indexed as the spec's topology is.
type site struct {
	node    *event.Node
	domains []string
}

// siteOf returns nil for a node that is gone. It remembers the others, since finding each node
// and its labels again would be most of the work of a layout.
func (sc *scope) siteOf(s *state.State, name string) *site {
	if known := sc.sites[name]; known != nil {
		return known
	}
	node := s.Node(name)
	if node == nil {
		return nil
	}
	found := &site{node: node}
	for _, topology := range sc.Spec.Topology {
		found.domains = append(found.domains, domainOf(node, topology.Key))
	}
	if sc.sites != nil {
		sc.sites[name] = found
	}
	return found
}

func (sc *scope) lay(s *state.State) *layout {
	if sc.layout != nil {
		return sc.layout
	}
	places := make([]place, 0, sc.count(s).selected)
	for row := range s.Progress.In(sc.Name) {
		if site := sc.siteOf(s, row.Node); site != nil {
			places = append(places, place{row, site})
		}
	}
	l := &layout{tally: sc.tallyWave(places), next: make([]place, 0, len(places))}
	for _, p := range places {
		switch {
		case p.Phase != event.Pending || p.OnTarget || sc.leads(p.node):
		case l.takes(p.node):
			l.next = append(l.next, p)
		default:
			l.later = p.node
		}
	}
	for i := range sc.Spec.Topology {
		sp := sc.spreadOver(i, places)
		// Each key chooses among the nodes that the keys before it left, so there is always one that all allow.
		if sp.begun = sp.unfinished(l.next); sp.begun != nil {
			l.next = slices.DeleteFunc(l.next, func(p place) bool { return sp.at(p) != sp.begun })
		}
		l.spreads = append(l.spreads, sp)
	}
	sc.layout = l
	return l
}

// stuck reports whether every node whose turn it is needs a person.
func (l *layout) stuck() bool {
	return len(l.next) > 0 && !slices.ContainsFunc(l.next, func(p place) bool { return !needsPerson(p.Progress) })
}

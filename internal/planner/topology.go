package planner

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// spread is the domains of one topology key.
type spread struct {
	event.Topology
	index   int
	domains map[string]*domain
	// With oneAtATime, begun has to be finished first. busy have a node in progress:
	// several can, after a change of the labels or the spec.
	begun *domain
	busy  []*domain
}

type domain struct {
	name                  string
	selected, unavailable int
	// moved is set if a node has moved to the target, and latest is when one last started in its turn.
	moved  bool
	latest uint64
}

func (sp *spread) of(n *event.Node) *domain { return sp.domains[n.Domain(sp.Key)] }

func (sp *spread) at(c *state.Cohort) *domain { return sp.domains[c.Domains[sp.index]] }

func (sc *scope) spreadOver(index int, cohorts []*state.Cohort) spread {
	sp := spread{Topology: sc.Spec.Topology[index], index: index, domains: map[string]*domain{}}
	for _, c := range cohorts {
		name, row := c.Domains[index], c.Row
		dom := sp.domains[name]
		if dom == nil {
			dom = &domain{name: name}
			sp.domains[name] = dom
		}
		dom.selected += c.Size
		dom.unavailable += one(row.Unavailable) * c.Size
		if sc.served(row.Turn) {
			dom.moved, dom.latest = true, max(dom.latest, row.Turn.Sequence)
		}
		if sp.OneAtATime && row.Slot && !sc.leads(c.Node) && !slices.Contains(sp.busy, dom) {
			sp.busy = append(sp.busy, dom)
		}
	}
	return sp
}

// unfinished returns the domain that was last worked on among those that are begun and have a node left.
func (sp *spread) unfinished(left []*state.Cohort) (last *domain) {
	if !sp.OneAtATime {
		return nil
	}
	for _, c := range left {
		if dom := sp.at(c); dom.moved && (last == nil || cmp.Or(cmp.Compare(dom.latest, last.latest), cmp.Compare(last.name, dom.name)) > 0) {
			last = dom
		}
	}
	return last
}

// otherDomain returns the domain that has to be finished before the candidate's.
func (sc *scope) otherDomain(s *state.State, c candidate) event.Reason {
	if len(sc.Spec.Topology) == 0 || c.leads || c.slotless {
		return none
	}
	for _, sp := range sc.lay(s).spreads {
		own := sp.of(c.node)
		first := own
		if at := slices.IndexFunc(sp.busy, func(dom *domain) bool { return dom != own }); at >= 0 {
			first = sp.busy[at]
		} else if !c.repair && !c.onTarget {
			// A broken node must not wait for a whole domain, which it may be holding up by being unavailable.
			first = cmp.Or(sp.begun, own)
		}
		if first != own {
			return event.Reason{Code: event.AnotherDomain, Via: sp.Key, Detail: first.name}
		}
	}
	return none
}

// domainLimit returns the limit of a domain that starting the candidate would pass.
func (sc *scope) domainLimit(s *state.State, c candidate) event.Reason {
	if len(sc.Spec.Topology) == 0 || c.unavailable {
		return none
	}
	for _, sp := range sc.lay(s).spreads {
		dom := sp.of(c.node)
		if limit := sp.MaxUnavailable.Of(dom.selected); limit > 0 && dom.unavailable >= limit {
			return event.Reason{Code: event.TopologyLimit, Via: sp.Key, Detail: dom.name, Count: limit}
		}
	}
	return none
}

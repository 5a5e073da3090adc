package planner

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// layout is how a rollout's nodes fall into waves and domains. It is worked out
// afresh from the cohorts after a row or a node changes.
type layout struct {
	tally
	// spreads are indexed as the spec's topology is.
	spreads []spread
	// next are the Pending nodes whose turn it is, by wave and by domain.
	next []*state.Cohort
	// later is a Pending node that the present wave has no place for, if there is any.
	later *event.Node
}

func (sc *scope) lay(s *state.State) *layout {
	if sc.layout == nil {
		sc.layout = sc.arrange(slices.Collect(s.Cohorts(sc.Name)))
	}
	return sc.layout
}

// survey returns a layout that has counted the wave and the domains, and has not said whose turn it is.
func (sc *scope) survey(cohorts []*state.Cohort) *layout {
	l := &layout{tally: sc.tallyWave(cohorts)}
	for i := range sc.Spec.Topology {
		l.spreads = append(l.spreads, sc.spreadOver(i, cohorts))
	}
	return l
}

// arrange may read of a cohort only what its members have in common.
func (sc *scope) arrange(cohorts []*state.Cohort) *layout {
	l := sc.survey(cohorts)
	for _, c := range cohorts {
		switch {
		case c.Row.Phase != event.Pending || c.Row.OnTarget || sc.leads(c.Node):
		case l.takes(c.Node):
			l.next = append(l.next, c)
		default:
			l.later = c.Node
		}
	}
	l.narrow()
	return l
}

// narrow finds the domains that have to be finished first, and leaves only their nodes in next.
// Each key chooses among the nodes that the keys before it left, so there is always one that all allow.
func (l *layout) narrow() {
	for i := range l.spreads {
		sp := &l.spreads[i]
		if sp.begun = sp.unfinished(l.next); sp.begun != nil {
			l.next = slices.DeleteFunc(l.next, func(c *state.Cohort) bool { return sp.at(c) != sp.begun })
		}
	}
}

// stuck reports whether every node whose turn it is needs a person.
func (l *layout) stuck() bool {
	return len(l.next) > 0 && !slices.ContainsFunc(l.next, func(c *state.Cohort) bool { return !needsPerson(c.Row) })
}

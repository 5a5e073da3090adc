package run

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// Layout is how a rollout's nodes fall into its waves and its topology domains.
type Layout struct {
	Wave WaveCounts
	// Topologies are indexed as the spec's topology is.
	Topologies []Topology
	// Next are the Pending nodes whose turn it is, by wave and by domain.
	Next []*state.Cohort
	// hasLater is set if there is a Pending node that the present wave has no place for.
	hasLater bool
}

// Topology is the domains of one topology key.
type Topology struct {
	event.Topology
	index   int
	domains map[string]*Domain
	// With oneAtATime, Begun has to be finished before another domain starts, and Busy are those
	// that have a node in progress. There can be several after a change to the labels or the spec.
	Begun *Domain
	Busy  []*Domain
}

// Domain is the nodes that have one value for a topology key.
type Domain struct {
	Name                  string
	Selected, Unavailable int
	// Slots are those of the Unavailable nodes that are in progress.
	Slots int
	// Moved is set if one of them has moved to the target. LastStart is the journal's sequence when one last started in its turn.
	Moved     bool
	LastStart uint64
}

// DomainOf returns the domain of a node that has a row.
func (t *Topology) DomainOf(p state.Position) *Domain { return t.domains[p.Domains[t.index]] }

// Layout returns the rollout's layout.
func (r *Tracker) Layout(s *state.State) *Layout {
	if r.layout == nil {
		r.layout = r.layoutOf(slices.Collect(s.Cohorts(r.Name)))
	}
	return r.layout
}

// layoutOf may read of a cohort only what all its members have in common.
func (r *Tracker) layoutOf(cohorts []*state.Cohort) *Layout {
	l := r.CountLayout(cohorts)
	var inWave []*state.Cohort
	for _, c := range cohorts {
		switch {
		case c.Row.Phase != event.Pending || c.Row.OnTarget || r.GoesFirst(c.Node):
		case l.Wave.Takes(c.Position):
			inWave = append(inWave, c)
		default:
			l.hasLater = true
		}
	}
	l.SetNext(inWave)
	return l
}

// CountLayout counts the wave and the domains. It leaves it to [Layout.SetNext] to say whose turn it is.
func (r *Tracker) CountLayout(cohorts []*state.Cohort) *Layout {
	l := &Layout{Wave: r.countWave(cohorts)}
	for i := range r.Spec.Topology {
		l.Topologies = append(l.Topologies, r.countDomains(i, cohorts))
	}
	return l
}

func (r *Tracker) countDomains(index int, cohorts []*state.Cohort) Topology {
	t := Topology{Topology: r.Spec.Topology[index], index: index, domains: map[string]*Domain{}}
	for _, c := range cohorts {
		domain := t.domainNamed(c.Domains[index])
		domain.Selected += c.Size
		if c.Row.Unavailable {
			domain.Unavailable += c.Size
		}
		if c.Row.Slot {
			domain.Slots++
		}
		turn := domain
		if name, follows := r.FollowedDomain(c.Row, index); follows {
			turn = t.domainNamed(name)
		}
		if r.hasMoved(c.Row) {
			turn.Moved, turn.LastStart = true, max(turn.LastStart, c.Row.Turn.Sequence)
		}
		// A repair starts without its gang, so it keeps the node's own domain busy.
		if !c.Row.Failed {
			domain = turn
		}
		if t.OneAtATime && c.Row.Slot && !r.GoesFirst(c.Node) && !slices.Contains(t.Busy, domain) {
			t.Busy = append(t.Busy, domain)
		}
	}
	return t
}

// FollowedDomain returns the domain of the gang's first node, if the row's node has started with a gang from another domain.
// For oneAtATime it counts there. index is that of an entry of spec.topology.
func (r *Tracker) FollowedDomain(row *event.Progress, index int) (name string, follows bool) {
	if names := row.Turn.Domains.Split(); len(names) == len(r.Spec.Topology) {
		return names[index], true
	}
	return "", false
}

func (t *Topology) domainNamed(name string) *Domain {
	if t.domains[name] == nil {
		t.domains[name] = &Domain{Name: name}
	}
	return t.domains[name]
}

// SetNext finds the domains that have to be finished first, and keeps as Next those of the waiting nodes that are in them.
// Each key chooses among the nodes that the keys before it have left, so there is always a node that all of them allow.
func (l *Layout) SetNext(waiting []*state.Cohort) {
	l.Next = waiting
	for i := range l.Topologies {
		t := &l.Topologies[i]
		if t.Begun = t.lastBegun(l.Next); t.Begun != nil {
			l.Next = slices.DeleteFunc(l.Next, func(c *state.Cohort) bool { return t.DomainOf(c.Position) != t.Begun })
		}
	}
}

// lastBegun returns the domain that was worked on last, of those that have both an upgraded and a waiting node.
func (t *Topology) lastBegun(waiting []*state.Cohort) (last *Domain) {
	if !t.OneAtATime {
		return nil
	}
	for _, c := range waiting {
		domain := t.DomainOf(c.Position)
		if domain.Moved && (last == nil || cmp.Or(cmp.Compare(domain.LastStart, last.LastStart), cmp.Compare(last.Name, domain.Name)) > 0) {
			last = domain
		}
	}
	return last
}

// isStuck reports whether every node whose turn it is needs a person.
func (l *Layout) isStuck() bool {
	return len(l.Next) > 0 && !slices.ContainsFunc(l.Next, func(c *state.Cohort) bool { return !NeedsPerson(c.Row) })
}

package planner

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// dice draws from few values, and mostly the first, so that cohorts grow and nearly alike rows meet.
type dice struct{ *rand.Rand }

func draw[T any](d dice, values ...T) T {
	if d.IntN(2) == 0 {
		return values[0]
	}
	return values[d.IntN(len(values))]
}

func (d dice) rare() bool { return d.IntN(8) == 0 }

func (d dice) rollout() *event.Rollout {
	r := &event.Rollout{Ref: event.Ref{Name: "r"}}
	canaries := event.Selector{Requirements: []event.Requirement{{Key: "tier", Operator: event.In, Values: []string{"canary"}}}}
	for i := range d.IntN(3) {
		size := draw(d, event.Amount{Value: 3}, event.Amount{}, event.Amount{Value: 50, Percent: true})
		r.Spec.Waves = append(r.Spec.Waves, event.Wave{Name: strconv.Itoa(i), Size: size, Nodes: draw(d, event.Selector{}, canaries)})
	}
	for _, key := range draw(d, []string{"zone"}, []string{"rack"}, []string{"zone", "rack"}, nil) {
		r.Spec.Topology = append(r.Spec.Topology, event.Topology{Key: key, OneAtATime: !d.rare()})
	}
	r.Spec.Version = draw(d, &event.VersionSpec{}, nil)
	return r
}

func (d dice) node(name string) *event.Node {
	return &event.Node{Ref: event.Ref{Name: name}, ControlPlane: d.rare(), Labels: event.Labels{
		{Key: "rack", Value: draw(d, "a", "b")}, {Key: "tier", Value: draw(d, "canary", "")}, {Key: "zone", Value: draw(d, "a", "")},
	}}
}

func (d dice) row(name string) *event.Progress {
	row := &event.Progress{
		Rollout: "r", Node: name, Slot: d.rare(), Claimed: d.rare(), Unavailable: d.rare(), OnTarget: d.rare(),
		Phase:  draw(d, draw(d, event.Pending, event.Current), event.Current, event.Releasing, event.Verifying, event.Deferred, event.Failed),
		Reason: because(draw(d, event.Queued, event.EmptyDir)),
	}
	if row.Phase == event.Current && !d.rare() || d.rare() {
		row.Turn = event.Turn{Digest: draw(d, "new", "old"), Wave: draw(d, 1, 0, 2), Sequence: d.Uint64N(100)}
	}
	return row
}

func (d dice) change(s *state.State) {
	switch name, roll := strconv.Itoa(d.IntN(30)), d.IntN(100); {
	case roll < 55:
		s.PutProgress(d.row(name))
	case roll < 90:
		s.Put(d.node(name))
	case roll < 93:
		s.RemoveProgress("r", name)
	case roll < 96:
		s.Remove(event.Nodes, event.Ref{Name: name})
	case roll < 99:
		s.Put(d.rollout())
	default:
		s.Remove(event.Rollouts, event.Ref{Name: "r"})
	}
}

// gist is all that the planner takes from a layout.
type gist struct {
	tally
	spreads      []spread
	next         []string
	later, stuck bool
}

func gistOf(l *layout, members func(*state.Cohort) []string) gist {
	g := gist{tally: l.tally, spreads: l.spreads, later: l.later != nil, stuck: l.stuck()}
	for _, c := range l.next {
		g.next = append(g.next, members(c)...)
	}
	slices.Sort(g.next)
	return g
}

func TestCohortsGiveTheLayoutThatSingleNodesDo(t *testing.T) {
	largest := 0
	for seed := range uint64(60) {
		d, s := dice{rand.New(rand.NewPCG(seed, 0))}, state.New()
		for step := range 400 {
			d.change(s)
			r := s.Rollout("r")
			if r == nil || !r.Spec.Ordered() {
				require.Empty(t, slices.Collect(s.Cohorts("r")), "seed %d, step %d", seed, step)
				continue
			}
			var singles []*state.Cohort
			for row := range s.Progress.In("r") {
				if node := s.Node(row.Node); node != nil {
					singles = append(singles, state.CohortOf(&r.Spec, row, node))
				}
			}
			sc := &scope{Rollout: r, digest: draw(d, "new", ""), stage: event.WaveProgress{Passed: d.IntN(2)}}
			want := gistOf(sc.arrange(singles), func(c *state.Cohort) []string { return []string{c.Row.Node} })
			got := gistOf(sc.lay(s), func(c *state.Cohort) []string {
				largest = max(largest, c.Size)
				return slices.Collect(s.Members(c))
			})
			require.Equal(t, want, got, "seed %d, step %d", seed, step)
		}
	}
	require.Greater(t, largest, 3, "the draws must put nodes together")
}

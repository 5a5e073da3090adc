package run

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// generator makes random rollouts, nodes and rows.
type generator struct{ *rand.Rand }

// oneOf mostly returns the first value, so that cohorts grow, and rows that differ in one field meet.
func oneOf[T any](g generator, values ...T) T {
	if g.IntN(2) == 0 {
		return values[0]
	}
	return values[g.IntN(len(values))]
}

func (g generator) rarely() bool { return g.IntN(8) == 0 }

func (g generator) rollout() *event.Rollout {
	r := &event.Rollout{Ref: event.Ref{Name: "r"}}
	canaries := event.Selector{Requirements: []event.Requirement{{Key: "tier", Operator: event.In, Values: []string{"canary"}}}}
	for i := range g.IntN(3) {
		size := oneOf(g, event.Amount{Value: 3}, event.Amount{}, event.Amount{Value: 50, Percent: true})
		r.Spec.Waves = append(r.Spec.Waves, event.Wave{Name: strconv.Itoa(i), Size: size, Nodes: oneOf(g, event.Selector{}, canaries)})
	}
	for _, key := range oneOf(g, []string{"zone"}, []string{"rack"}, []string{"zone", "rack"}, nil) {
		r.Spec.Topology = append(r.Spec.Topology, event.Topology{Key: key, OneAtATime: !g.rarely()})
	}
	r.Spec.Version = oneOf(g, &event.VersionSpec{}, nil)
	return r
}

func (g generator) node(name string) *event.Node {
	return &event.Node{Ref: event.Ref{Name: name}, ControlPlane: g.rarely(), Labels: event.Labels{
		{Key: "rack", Value: oneOf(g, "a", "b")}, {Key: "tier", Value: oneOf(g, "canary", "")}, {Key: "zone", Value: oneOf(g, "a", "")},
	}}
}

func (g generator) row(name string) *event.Progress {
	row := &event.Progress{
		Rollout: "r", Node: name, Slot: g.rarely(), Claimed: g.rarely(), Unavailable: g.rarely(), OnTarget: g.rarely(),
		Phase:  oneOf(g, oneOf(g, event.Pending, event.Current), event.Current, event.Releasing, event.Verifying, event.Deferred, event.Failed),
		Reason: oneOf(g, event.Queued, event.EmptyDir).Reason(),
	}
	if row.Phase == event.Current && !g.rarely() || g.rarely() {
		row.Turn = event.Turn{Digest: oneOf(g, "new", "old"), Wave: oneOf(g, 1, 0, 2), Sequence: g.Uint64N(100)}
	}
	return row
}

func (g generator) change(s *state.State) {
	switch name, percent := strconv.Itoa(g.IntN(30)), g.IntN(100); {
	case percent < 55:
		s.PutProgress(g.row(name))
	case percent < 90:
		s.Put(g.node(name))
	case percent < 93:
		s.RemoveProgress("r", name)
	case percent < 96:
		s.Remove(event.Nodes, event.Ref{Name: name})
	case percent < 99:
		s.Put(g.rollout())
	default:
		s.Remove(event.Rollouts, event.Ref{Name: "r"})
	}
}

// layoutSummary is all that the planner reads of a layout.
type layoutSummary struct {
	wave              WaveCounts
	topologies        []Topology
	next              []string
	hasLater, isStuck bool
}

func summarize(l *Layout, members func(*state.Cohort) []string) layoutSummary {
	summary := layoutSummary{wave: l.Wave, topologies: l.Topologies, hasLater: l.hasLater, isStuck: l.isStuck()}
	for _, c := range l.Next {
		summary.next = append(summary.next, members(c)...)
	}
	slices.Sort(summary.next)
	return summary
}

func TestCohortsGiveTheSameLayoutAsSingleNodes(t *testing.T) {
	largest := 0
	for seed := range uint64(60) {
		g, s := generator{rand.New(rand.NewPCG(seed, 0))}, state.New()
		for step := range 400 {
			g.change(s)
			r := s.Rollout("r")
			if r == nil || !r.Spec.HasWavesOrTopology() {
				require.Empty(t, slices.Collect(s.Cohorts("r")), "seed %d, step %d", seed, step)
				continue
			}
			var singles []*state.Cohort
			for row := range s.Progress.In("r") {
				if n := s.Node(row.Node); n != nil {
					singles = append(singles, state.CohortOf(&r.Spec, row, n))
				}
			}
			tracker := &Tracker{Rollout: &node.Rollout{
				Rollout: r, RestartsNode: r.Spec.Version != nil,
				Target: node.Target{Digest: oneOf(g, "new", "")}, Waves: event.WaveProgress{Passed: g.IntN(2)},
			}}
			want := summarize(tracker.layoutOf(singles), func(c *state.Cohort) []string { return []string{c.Row.Node} })
			got := summarize(tracker.Layout(s), func(c *state.Cohort) []string {
				largest = max(largest, c.Size)
				return slices.Collect(s.Members(c))
			})
			require.Equal(t, want, got, "seed %d, step %d", seed, step)
		}
	}
	require.Greater(t, largest, 3, "the generator must put several nodes into one cohort")
}

package history

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sort"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query"
)

const waitsListed = 10

// journey is the phases in the order that a node takes them.
var journey = [...]event.NodePhase{
	event.Deferred, event.Pending, event.Cordoning, event.Waiting, event.Draining, event.Upgrading, event.Verifying, event.Failed, event.Releasing,
}

// stretch is a step with its end.
type stretch struct {
	step
	node string
	end  event.Time
}

func (s stretch) length() event.Time { return s.end - s.at }

// Timeline returns a run, by its number or as LatestRun, with a page of its nodes.
func (m *Moment) Timeline(ctx context.Context, rollout, number string, page query.Page) (*client.Timeline, error) {
	run, err := m.run(rollout, number)
	if err != nil {
		return nil, err
	}
	m.reader.tracing.Lock()
	defer m.reader.tracing.Unlock()
	t, err := m.reader.traced(ctx, run, m.state.Sequence)
	if err != nil {
		return nil, err
	}
	through, until := m.state.Sequence, m.until(run)
	line := &client.Timeline{
		View: m.View(), Run: m.describeRun(run), Until: query.Timestamp(until), Partial: t.partial,
		Spans: spansOf(t.stretches("", through, until)), Outages: []client.Span{}, Nodes: []client.NodeTimeline{},
	}
	for _, o := range t.outages {
		if to := min(cmp.Or(o.to, until), until); o.sequence <= through && to > o.from {
			line.Outages = append(line.Outages, spanOf(o.from, to))
		}
	}
	var waits []stretch
	for _, name := range slices.Sorted(maps.Keys(t.steps)) {
		stretches := t.stretches(name, through, until)
		if name == "" || !slices.ContainsFunc(stretches, func(s stretch) bool { return s.phase() != event.Current && s.phase() != "" }) {
			continue
		}
		node := nodeTimeline(stretches)
		node.Zone = cmp.Or(t.zones[name], query.Zone(m.state.Node(name), t.rollout))
		line.Nodes = append(line.Nodes, node)
		for _, s := range stretches {
			if holds(s.phase()) && s.length() > 0 {
				waits = append(waits, s)
			}
		}
	}
	line.Phases, line.Waits = phaseTimes(line.Nodes), longest(rollout, waits)
	line.Nodes, line.Continue, err = query.Paginate(page, line.Nodes, func(n client.NodeTimeline) string { return n.Name })
	return line, err
}

// holds reports whether a node in this phase is out of the queue and not yet back.
func holds(phase event.NodePhase) bool { return phase.InFlight() || phase == event.Failed }

// stretches returns a node's steps through a sequence, each until the next.
func (t *trace) stretches(node string, through uint64, until event.Time) []stretch {
	steps := t.steps[node]
	steps = steps[:sort.Search(len(steps), func(i int) bool { return steps[i].sequence > through })]
	stretches := make([]stretch, len(steps))
	for i, s := range slices.Backward(steps) {
		s.at = min(s.at, until)
		stretches[i], until = stretch{s, node, until}, s.at
	}
	return stretches
}

func spanOf(from, to event.Time) client.Span {
	return client.Span{Start: query.Timestamp(from), End: query.Timestamp(to), Seconds: seconds(from, to)}
}

// spansOf joins the stretches of one phase. A phase that took no time has no span, unless it is the last.
func spansOf(stretches []stretch) []client.Span {
	spans := []client.Span{}
	for len(stretches) > 0 {
		first, chief, n := stretches[0], stretches[0], 1
		for ; n < len(stretches) && stretches[n].phase() == first.phase(); n++ {
			if stretches[n].length() > chief.length() {
				chief = stretches[n]
			}
		}
		span := spanOf(first.at, stretches[n-1].end)
		span.Phase, span.Reason = string(first.phase()), string(chief.reason().Code)
		stretches = stretches[n:]
		if (span.Seconds > 0 || len(stretches) == 0) && span.Phase != "" && span.Phase != string(event.Current) {
			spans = append(spans, span)
		}
	}
	return spans
}

func nodeTimeline(stretches []stretch) client.NodeTimeline {
	last := stretches[len(stretches)-1]
	node := client.NodeTimeline{Name: last.node, Phase: string(last.phase()), Spans: spansOf(stretches)}
	for i, s := range stretches {
		node.Upgraded = node.Upgraded || i > 0 && upgrades(stretches[i-1].step, s.step)
		if holds(s.phase()) && node.Started.IsZero() {
			node.Started = query.Timestamp(s.at)
		}
		if holds(s.phase()) && !holds(last.phase()) {
			node.Ended = query.Timestamp(s.end)
		}
	}
	return node
}

func phaseTimes(nodes []client.NodeTimeline) []client.PhaseTime {
	times := []client.PhaseTime{}
	for _, phase := range journey {
		sum := client.PhaseTime{Phase: string(phase)}
		var each []float64
		for _, node := range nodes {
			var spent float64
			for _, span := range node.Spans {
				if span.Phase == sum.Phase {
					spent += span.Seconds
				}
			}
			if spent = rounded(spent); spent > 0 {
				each, sum.Seconds = append(each, spent), sum.Seconds+spent
			}
			if spent > sum.MaxSeconds {
				sum.MaxSeconds, sum.Slowest = spent, node.Name
			}
		}
		if len(each) > 0 {
			sum.Nodes, sum.Seconds, sum.MedianSeconds = len(each), rounded(sum.Seconds), median(each)
			times = append(times, sum)
		}
	}
	return times
}

func longest(rollout string, stretches []stretch) []client.Wait {
	slices.SortFunc(stretches, func(a, b stretch) int {
		return cmp.Or(cmp.Compare(b.length(), a.length()), cmp.Compare(a.sequence, b.sequence), cmp.Compare(a.node, b.node))
	})
	waits := []client.Wait{}
	for _, s := range stretches[:min(len(stretches), waitsListed)] {
		told := s.expand().Describe(rollout, s.node)
		waits = append(waits, client.Wait{
			Node: s.node, Phase: told.Phase, Reason: told.Reason, Message: told.Message, Start: told.Time, Seconds: seconds(s.at, s.end),
		})
	}
	return waits
}

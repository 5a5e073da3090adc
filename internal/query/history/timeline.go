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

// phaseOrder is the phases in the order in which a node goes through them.
var phaseOrder = [...]event.NodePhase{
	event.Deferred, event.Pending, event.Cordoning, event.Waiting, event.Draining, event.Upgrading, event.Held, event.Verifying, event.Failed, event.Releasing,
}

// interval is the time from one change to the next.
type interval struct {
	change
	node string
	end  event.Time
}

func (s interval) length() event.Time { return s.end - s.at }

// Timeline returns a run, by its number or as LatestRun, with a page of its nodes.
func (m *Moment) Timeline(ctx context.Context, rollout, number string, page query.Page) (*client.Timeline, error) {
	run, err := m.run(rollout, number)
	if err != nil {
		return nil, err
	}
	m.reader.runLogMu.Lock()
	defer m.reader.runLogMu.Unlock()
	t, err := m.reader.logOf(ctx, run, m.state.Sequence)
	if err != nil {
		return nil, err
	}
	through, until := m.state.Sequence, m.until(run)
	own, lastMoment := ownIntervals(run, t.intervals("", through, until))
	line := &client.Timeline{
		View: m.View(), Run: m.describeRun(run), Until: query.Timestamp(until), LastMoment: query.Timestamp(lastMoment), Partial: t.partial,
		Spans: spansOf(own), Outages: []client.Span{}, Nodes: []client.NodeTimeline{},
	}
	for _, o := range t.outages {
		if to := min(cmp.Or(o.to, until), until); o.sequence <= through && to > o.from {
			line.Outages = append(line.Outages, spanOf(o.from, to))
		}
	}
	var waits []interval
	for _, name := range slices.Sorted(maps.Keys(t.changes)) {
		intervals := t.intervals(name, through, until)
		if name == "" || !slices.ContainsFunc(intervals, func(s interval) bool { return s.phase() != event.Current && s.phase() != "" }) {
			continue
		}
		node := nodeTimeline(intervals)
		node.Zone = cmp.Or(t.zones[name], query.Zone(m.state.Node(name), t.rollout))
		line.Nodes = append(line.Nodes, node)
		for _, s := range intervals {
			if isStarted(s.phase()) && s.length() > 0 {
				waits = append(waits, s)
			}
		}
	}
	line.Phases, line.Waits = phaseTimes(line.Nodes), longestWaits(rollout, waits)
	line.Nodes, line.Continue, err = query.Paginate(page, line.Nodes, func(n client.NodeTimeline) string { return n.Name })
	return line, err
}

// ownIntervals returns the rollout's intervals that are about a run, and the run's last moment if it has ended.
// Before a new target or a deletion ends a run, the rollout is Progressing for that reason, whatever the run had come to.
func ownIntervals(run *event.Run, intervals []interval) (own []interval, lastMoment event.Time) {
	if run.Outcome == "" || run.Outcome == event.RunComplete {
		return intervals, run.Ended
	}
	// The batch that ends the run also begins the next one, or forgets the rollout.
	next := run.Ended
	for len(intervals) > 1 {
		last := intervals[len(intervals)-1]
		if code := last.reason().Code; code != event.TargetUnknown && code != event.RolloutDeleted && code != event.NotSynced {
			break
		}
		intervals, next = intervals[:len(intervals)-1], last.at
		intervals[len(intervals)-1].end = last.end
	}
	return intervals, max(run.Started, next-1)
}

// isStarted reports whether a node in this phase has left the queue and has not been released.
func isStarted(phase event.NodePhase) bool {
	return phase.InFlight() || phase == event.Held || phase == event.Failed
}

// intervals returns a node's changes up to a sequence, each with the time of the next one as its end.
func (t *runLog) intervals(node string, through uint64, until event.Time) []interval {
	changes := t.changes[node]
	changes = changes[:sort.Search(len(changes), func(i int) bool { return changes[i].sequence > through })]
	intervals := make([]interval, len(changes))
	for i, s := range slices.Backward(changes) {
		s.at = min(s.at, until)
		intervals[i], until = interval{s, node, until}, s.at
	}
	return intervals
}

func spanOf(from, to event.Time) client.Span {
	return client.Span{Start: query.Timestamp(from), End: query.Timestamp(to), Seconds: seconds(from, to)}
}

// spansOf joins consecutive intervals that have the same phase. A phase that
// took no time gets no span, unless it is the last.
func spansOf(intervals []interval) []client.Span {
	spans := []client.Span{}
	for len(intervals) > 0 {
		first, longest, n := intervals[0], intervals[0], 1
		for ; n < len(intervals) && intervals[n].phase() == first.phase(); n++ {
			if intervals[n].length() > longest.length() {
				longest = intervals[n]
			}
		}
		span := spanOf(first.at, intervals[n-1].end)
		span.Phase, span.Reason = string(first.phase()), string(longest.reason().Code)
		intervals = intervals[n:]
		if (span.Seconds > 0 || len(intervals) == 0) && span.Phase != "" && span.Phase != string(event.Current) {
			spans = append(spans, span)
		}
	}
	return spans
}

func nodeTimeline(intervals []interval) client.NodeTimeline {
	last := intervals[len(intervals)-1]
	node := client.NodeTimeline{Name: last.node, Phase: string(last.phase()), Spans: spansOf(intervals)}
	for i, s := range intervals {
		node.Upgraded = node.Upgraded || i > 0 && completesUpgrade(intervals[i-1].change, s.change)
		if isStarted(s.phase()) && node.Started.IsZero() {
			node.Started = query.Timestamp(s.at)
		}
		if isStarted(s.phase()) && !isStarted(last.phase()) {
			node.Ended = query.Timestamp(s.end)
		}
	}
	return node
}

func phaseTimes(nodes []client.NodeTimeline) []client.PhaseTime {
	times := []client.PhaseTime{}
	for _, phase := range phaseOrder {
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

func longestWaits(rollout string, intervals []interval) []client.Wait {
	slices.SortFunc(intervals, func(a, b interval) int {
		return cmp.Or(cmp.Compare(b.length(), a.length()), cmp.Compare(a.sequence, b.sequence), cmp.Compare(a.node, b.node))
	})
	waits := []client.Wait{}
	for _, s := range intervals[:min(len(intervals), waitsListed)] {
		entry := s.expand().Describe(rollout, s.node)
		waits = append(waits, client.Wait{
			Node: s.node, Phase: entry.Phase, Reason: entry.Reason, Message: entry.Message, Start: entry.Time, Seconds: seconds(s.at, s.end),
		})
	}
	return waits
}

package metrics

import (
	"cmp"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/state"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

var (
	buildInfo = describe("rollbook_build_info", "Always 1.", "version")
	leader    = describe("rollbook_leader", "1 while this process holds the Lease.")
	synced    = describe("rollbook_synced", "1 while this process holds the Lease and has a current view of the cluster.")

	journalSize     = describe("rollbook_journal_size_bytes", "Size of all segments and summaries.")
	journalSegments = describe("rollbook_journal_segments", "Number of segments.")
	journalSequence = describe("rollbook_journal_sequence", "Sequence number of the last event.")

	sinkLag       = describe("rollbook_sink_lag_events", "Events in the journal that the sink has yet to accept.")
	sinkDelivered = describe("rollbook_sink_delivered_events_total", "Events that the sink accepted.")
	sinkFailures  = describe("rollbook_sink_failures_total", "Attempts at delivery that failed.")
	sinkDropped   = describe("rollbook_sink_dropped_events_total", "Events that retention dropped before the sink accepted them.")

	notifySent     = describe("rollbook_notify_sent_messages_total", "Chat messages that a webhook accepted.")
	notifyFailures = describe("rollbook_notify_failures_total", "Attempts to send a chat message that failed.")
	notifyDropped  = describe("rollbook_notify_dropped_messages_total", "Chat messages that were given up.")

	summaryFailures = describe("rollbook_journal_summary_failures_total", "Attempts to keep the summaries of runs that failed.")

	openCommands = describe("rollbook_open_commands", "Commands without a final answer.")
	rolloutInfo  = describe("rollbook_rollout_info", "Always 1.", "rollout", "target")
	rolloutPhase = describe("rollbook_rollout_phase", "1 for the rollout's phase, and 0 for the others.", "rollout", "phase")
	rolloutWait  = describe("rollbook_rollout_reason", "1 for what the rollout waits for.", "rollout", "reason")
	rolloutRoot  = describe("rollbook_rollout_root_reason", "1 for the reason at the end of the rollout's chain of waits.", "rollout", "reason")
	rolloutNodes = describe("rollbook_rollout_nodes", "Selected nodes.", "rollout", "phase")
	blockedNodes = describe("rollbook_rollout_blocked_nodes", "Nodes that are Deferred or Held, or that something of their own blocks.", "rollout", "phase", "reason")
	heldNodes    = describe("rollbook_held_nodes", "Nodes that are held, including those whose rollout was deleted.")
	longestHold  = describe("rollbook_rollout_longest_hold_seconds", "The longest that any node now Held has been so.", "rollout")
	longestPhase = describe("rollbook_rollout_longest_phase_seconds", "The longest that any node now in a working phase has been in it.", "rollout", "phase")
)

var rolloutPhases = [...]event.RolloutPhase{
	event.Progressing, event.Paused, event.RolloutWaiting, event.Stalled, event.Halted, event.Aborted, event.Complete,
}

// gauges collects the metrics that are computed at each scrape.
type gauges struct{ Sources }

// Describe sends no descriptors, because which series exist depends on whether the Lease is held.
func (gauges) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (g gauges) Collect(to chan<- prometheus.Metric) {
	out := scrape(to)
	out.gauge(buildInfo, 1, g.Version)
	info := g.Journal.Info()
	out.gauge(journalSize, float64(info.Size))
	out.gauge(journalSegments, float64(info.Segments))
	out.gauge(journalSequence, float64(info.Last))
	if g.Sink != nil {
		stats := g.Sink()
		out.gauge(sinkLag, float64(stats.Lag))
		out.counter(sinkDelivered, stats.Delivered)
		out.counter(sinkFailures, stats.Failures)
		out.counter(sinkDropped, stats.Dropped)
	}
	if g.Notify != nil {
		sent, failures, dropped := g.Notify()
		out.counter(notifySent, sent)
		out.counter(notifyFailures, failures)
		out.counter(notifyDropped, dropped)
	}
	if g.SummaryFailures != nil {
		out.counter(summaryFailures, g.SummaryFailures())
	}
	view := g.Leading()
	out.gauge(leader, oneIf(view != nil))
	out.gauge(synced, oneIf(view != nil && view.Synced()))
	if view == nil {
		return
	}
	var open float64
	for command := range view.Commands() {
		open += oneIf(command.Open())
	}
	out.gauge(openCommands, open)
	for status := range view.RolloutStatuses.All() {
		out.rollout(status)
		out.gauge(rolloutRoot, 1, status.Rollout, string(query.RootReason(view.ReadAt(event.TimeOf(time.Now())), status.Rollout)))
		out.nodes(view, status.Rollout)
	}
	var held float64
	for n := range view.Nodes.All() {
		held += oneIf(n.Marks.Claim.Hold().Active())
	}
	out.gauge(heldNodes, held)
	out.budgets(view)
}

type scrape chan<- prometheus.Metric

func (s scrape) gauge(d *prometheus.Desc, value float64, labels ...string) {
	m, err := prometheus.NewConstMetric(d, prometheus.GaugeValue, value, labels...)
	if err != nil {
		m = prometheus.NewInvalidMetric(d, err)
	}
	s <- m
}

func (s scrape) counter(d *prometheus.Desc, value uint64) {
	s <- prometheus.MustNewConstMetric(d, prometheus.CounterValue, float64(value))
}

func (s scrape) rollout(status *event.RolloutStatus) {
	s.gauge(rolloutInfo, 1, status.Rollout, printable.Text(status.Target.Name))
	s.gauge(rolloutWait, 1, status.Rollout, string(status.Reason.Code))
	for _, phase := range rolloutPhases {
		s.gauge(rolloutPhase, oneIf(phase == status.Phase), status.Rollout, string(phase))
	}
}

func (s scrape) nodes(view *state.State, rollout string) {
	type cause struct {
		phase event.NodePhase
		code  event.Code
	}
	now := event.TimeOf(time.Now())
	routine := view.RoutineCounts(rollout)
	counts, blocked := map[event.NodePhase]int{event.Current: routine.Current, event.Pending: routine.Queued}, map[cause]int{}
	earliest := map[event.NodePhase]event.Time{}
	for p := range view.Notable(rollout) {
		counts[p.Phase]++
		if p.Blocked() {
			blocked[cause{p.Phase, p.Reason.Code}]++
		}
		if p.Phase.InFlight() || p.Phase == event.Held {
			earliest[p.Phase] = min(cmp.Or(earliest[p.Phase], now), p.Since)
		}
	}
	for _, phase := range query.NodePhases {
		s.gauge(rolloutNodes, float64(counts[phase]), rollout, string(phase))
		if phase.InFlight() {
			s.gauge(longestPhase, float64(now-cmp.Or(earliest[phase], now))/1000, rollout, string(phase))
		}
	}
	s.gauge(longestHold, float64(now-cmp.Or(earliest[event.Held], now))/1000, rollout)
	for c, count := range blocked {
		s.gauge(blockedNodes, float64(count), rollout, string(c.phase), string(c.code))
	}
}

func oneIf(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

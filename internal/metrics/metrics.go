package metrics

import (
	"iter"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/sink"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/journal"
)

// Sources are what a scrape reads.
type Sources struct {
	Version string
	Journal *journal.Journal
	// Leading returns the latest frozen view while this process holds the Lease, and else nil.
	Leading func() *state.State
	// Sink is nil if there is none.
	Sink func() sink.Stats
	// Notify counts chat messages. It may be nil.
	Notify func() (sent, failures, dropped uint64)
	// SummaryFailures counts the failures to keep the summaries of runs. It may be nil.
	SummaryFailures func() uint64
}

// Metrics is a registry, and the counters in it.
type Metrics struct {
	registry           *prometheus.Registry
	appends, rotations prometheus.Histogram
	events, visits     prometheus.Counter
	loopLimits         prometheus.Counter
	commands, results  *prometheus.CounterVec
	runs, requests     *prometheus.CounterVec
	phases             *prometheus.HistogramVec
}

var (
	actions = [...]event.Action{
		event.PatchNode, event.Evict, event.Confirm, event.DeletePod, event.AddFinalizer, event.RemoveFinalizer,
		event.CreateJob, event.ResumeJob, event.DeleteJob, event.CheckJobs, event.CheckGates, event.CallHook, event.CheckReferences,
		event.CreatePullPod, event.DeletePullPod, event.CheckClaim,
	}
	outcomes    = [...]event.Outcome{event.Done, event.AlreadyDone, event.PremiseFalse, event.Expired, event.Denied, event.Unknown, event.Altered, event.Accepted, event.Rejected}
	runOutcomes = [...]event.RunOutcome{event.RunComplete, event.RunSuperseded, event.RunAborted}
)

// New returns the metrics of one controller.
func New(from Sources) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), gauges{from})
	with := promauto.With(registry)
	m := &Metrics{
		registry: registry,
		appends: with.NewHistogram(prometheus.HistogramOpts{
			Name: "rollbook_journal_append_duration_seconds", Help: "Time to make one batch durable, fsync included.",
			Buckets: prometheus.ExponentialBuckets(0.00025, 2, 16),
		}),
		rotations: with.NewHistogram(prometheus.HistogramOpts{
			Name: "rollbook_journal_rotation_duration_seconds", Help: "Time to write a snapshot and start a segment.",
			Buckets: prometheus.ExponentialBuckets(0.004, 4, 7),
		}),
		events: with.NewCounter(prometheus.CounterOpts{Name: "rollbook_journal_events_total", Help: "Events appended."}),
		visits: with.NewCounter(prometheus.CounterOpts{
			Name: "rollbook_planner_node_visits_total", Help: "Times that the planner worked out what a node needs.",
		}),
		loopLimits: with.NewCounter(prometheus.CounterOpts{
			Name: "rollbook_planner_loop_limits_total", Help: "Times that the planner's decisions did not settle. Any is a bug.",
		}),
		commands: with.NewCounterVec(prometheus.CounterOpts{
			Name: "rollbook_commands_total", Help: "Commands issued.",
		}, []string{"action"}),
		results: with.NewCounterVec(prometheus.CounterOpts{
			Name: "rollbook_command_results_total", Help: "Answers to commands. An answer that repeats counts once.",
		}, []string{"action", "outcome"}),
		runs: with.NewCounterVec(prometheus.CounterOpts{
			Name: "rollbook_runs_total", Help: "Runs that ended.",
		}, []string{"rollout", "outcome"}),
		requests: with.NewCounterVec(prometheus.CounterOpts{
			Name: "rollbook_api_requests_total", Help: "Requests to the API and the page that have ended.",
		}, []string{"code"}),
		phases: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "rollbook_node_phase_duration_seconds", Help: "Time that a node spent in a phase between its start and its release.",
			Buckets: []float64{0.1, 0.5, 1, 2.5, 5, 15, 30, 60, 120, 300, 600, 1800, 3600, 4 * 3600, 24 * 3600},
		}, []string{"rollout", "phase"}),
	}
	// The series are created at zero, because increase() misses the first increment of one that is not.
	m.requests.WithLabelValues("429")
	for _, action := range actions {
		m.commands.WithLabelValues(string(action))
		for _, outcome := range outcomes {
			m.results.WithLabelValues(string(action), string(outcome))
		}
	}
	return m
}

// TimedJournal is a journal whose writes are measured.
type TimedJournal struct {
	*journal.Journal
	Metrics *Metrics
}

// Append times the journal's Append.
func (j TimedJournal) Append(records [][]byte) error {
	defer prometheus.NewTimer(j.Metrics.appends).ObserveDuration()
	return j.Journal.Append(records)
}

// Rotate times the journal's Rotate.
func (j TimedJournal) Rotate(through uint64, snapshot iter.Seq2[[]byte, error]) error {
	defer prometheus.NewTimer(j.Metrics.rotations).ObserveDuration()
	return j.Journal.Rotate(through, snapshot)
}

// CountVisits adds the planner's visits to nodes for one batch.
func (m *Metrics) CountVisits(visits uint64) { m.visits.Add(float64(visits)) }

// Count adds a batch to the counters. before is the state before that batch.
func (m *Metrics) Count(before *state.State, batch []event.Event) {
	m.events.Add(float64(len(batch)))
	type key struct{ rollout, node string }
	// A node can pass through several phases in one batch.
	moved := map[key]*event.Progress{}
	for _, e := range batch {
		switch b := e.Body.(type) {
		case *event.Command:
			m.commands.WithLabelValues(string(b.Action)).Inc()
		case *event.Result:
			m.results.WithLabelValues(string(b.Action), string(b.Outcome)).Inc()
		case *event.LoopLimit:
			m.loopLimits.Inc()
		case *event.Run:
			m.countRun(b)
		case *event.RolloutLeft:
			m.runs.DeletePartialMatch(prometheus.Labels{"rollout": b.Rollout})
			m.phases.DeletePartialMatch(prometheus.Labels{"rollout": b.Rollout})
		case *event.Progress:
			if b.From.InFlight() {
				last := moved[key{b.Rollout, b.Node}]
				if last == nil {
					last = before.Progress.Get(b.Rollout, b.Node)
				}
				if last != nil {
					m.phases.WithLabelValues(b.Rollout, string(b.From)).Observe(float64(b.Since-last.Since) / 1000)
				}
			}
			if b.Phase.InFlight() {
				moved[key{b.Rollout, b.Node}] = b
			}
		}
	}
}

func (m *Metrics) countRun(run *event.Run) {
	if run.Outcome != "" {
		m.runs.WithLabelValues(run.Rollout, string(run.Outcome)).Inc()
		return
	}
	for _, outcome := range runOutcomes {
		m.runs.WithLabelValues(run.Rollout, string(outcome))
	}
	for _, phase := range query.NodePhases {
		if phase.InFlight() {
			m.phases.WithLabelValues(run.Rollout, string(phase))
		}
	}
}

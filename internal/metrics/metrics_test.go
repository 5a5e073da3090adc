package metrics_test

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/metrics"
	"github.com/rollbook/rollbook/internal/query/querytest"
	"github.com/rollbook/rollbook/internal/sink"
	"github.com/rollbook/rollbook/internal/state"
)

const rollout = "gpu-driver"

type counted struct {
	*querytest.Fixture
	metrics *metrics.Metrics
	t       *testing.T
	standby bool
}

func midRun(t *testing.T) *counted {
	c := &counted{Fixture: querytest.New(t), t: t}
	c.MidRun()
	c.Append(querytest.Budget("all", 4))
	c.metrics = metrics.New(metrics.Sources{
		Version: "v1.0.0", Journal: c.Journal,
		Sink:   func() sink.Stats { return sink.Stats{Lag: 1, Delivered: 2, Failures: 3, Dropped: 4} },
		Notify: func() (sent, failures, dropped uint64) { return 5, 6, 7 },

		SummaryFailures: func() uint64 { return 8 },
		Leading: func() *state.State {
			if c.standby {
				return nil
			}
			return c.View()
		},
	})
	c.tell(&event.Run{Rollout: rollout, Number: 2})
	return c
}

func (c *counted) tell(bodies ...event.Body) {
	before := c.View()
	c.metrics.Count(before, c.Append(bodies...))
}

func (c *counted) scrape() string {
	response := httptest.NewRecorder()
	c.metrics.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	require.Equal(c.t, http.StatusOK, response.Code, response.Body.String())
	return response.Body.String()
}

func (c *counted) assertLines(want ...string) {
	c.t.Helper()
	scraped := c.scrape()
	for _, line := range want {
		assert.True(c.t, strings.Contains(scraped, "\n"+line+"\n"), "there is no line %s", line)
	}
}

func TestBudgetsAndHoldsAreMeasured(t *testing.T) {
	c := midRun(t)
	c.assertLines(`rollbook_held_nodes 0`, `rollbook_node_budget_allowed_nodes{budget="all"} 3`, `rollbook_node_budget_frozen{budget="all"} 0`)
	c.Holds()
	c.Append(querytest.Freeze(querytest.Budget("all", 9), "")...)
	c.assertLines(
		`rollbook_held_nodes 2`, `rollbook_rollout_nodes{phase="Held",rollout="hw"} 2`, `rollbook_rollout_longest_hold_seconds{rollout="gpu-driver"} 0`,
		`rollbook_node_budget_nodes{budget="all"} 9`, `rollbook_node_budget_unavailable_nodes{budget="all"} 4`,
		`rollbook_node_budget_allowed_nodes{budget="all"} 0`, `rollbook_node_budget_frozen{budget="all"} 1`,
	)
	assert.Regexp(t, `longest_hold_seconds\{rollout="hw"\} [1-9]`, c.scrape())
	assert.NotContains(t, c.scrape(), `longest_phase_seconds{phase="Held"`, "RollbookNodeStuck would fire")
}

func TestGaugesComeFromTheView(t *testing.T) {
	c := midRun(t)
	c.assertLines(
		`rollbook_leader 1`, `rollbook_synced 1`, `rollbook_journal_segments 1`,
		`rollbook_rollout_info{rollout="gpu-driver",target="6f7d9c"} 1`,
		`rollbook_rollout_phase{phase="Progressing",rollout="gpu-driver"} 1`,
		`rollbook_rollout_phase{phase="Halted",rollout="gpu-driver"} 0`,
		`rollbook_rollout_reason{reason="MaxParallel",rollout="gpu-driver"} 1`,
		`rollbook_rollout_root_reason{reason="DisruptionBudget",rollout="gpu-driver"} 1`,
		`rollbook_rollout_nodes{phase="Pending",rollout="gpu-driver"} 2`,
		`rollbook_rollout_nodes{phase="Failed",rollout="gpu-driver"} 0`,
		`rollbook_rollout_blocked_nodes{phase="Draining",reason="DisruptionBudget",rollout="gpu-driver"} 1`,
		`rollbook_rollout_longest_phase_seconds{phase="Verifying",rollout="gpu-driver"} 0`,
		`rollbook_sink_lag_events 1`, `rollbook_sink_delivered_events_total 2`,
		`rollbook_sink_failures_total 3`, `rollbook_sink_dropped_events_total 4`,
	)
	assert.NotRegexp(t, `"n[1-5]"|web-1`, c.scrape(), "a label names a node or a pod")
	problems, err := promlint.New(strings.NewReader(c.scrape())).Lint()
	require.NoError(t, err)
	assert.Empty(t, problems)

	c.tell(&event.View{Kind: event.Pods})
	c.assertLines(`rollbook_leader 1`, `rollbook_synced 0`)
}

func TestAStandbyDoesNotReportRollouts(t *testing.T) {
	c := midRun(t)
	c.standby = true
	c.assertLines(`rollbook_leader 0`, `rollbook_synced 0`)
	assert.NotContains(t, c.scrape(), "rollbook_rollout_")
}

func TestPhasesAreTimedAcrossAndWithinBatches(t *testing.T) {
	c := midRun(t)
	move := func(from, to event.NodePhase, after time.Duration) *event.Progress {
		p := querytest.Progress(rollout, "n2", to, event.Reason{})
		p.From, p.Since = from, event.TimeOf(querytest.Start.Add(after))
		return p
	}
	c.tell(move("", event.Draining, 0))
	c.tell(move(event.Draining, event.Upgrading, 40*time.Second), move(event.Upgrading, event.Verifying, 40*time.Second))
	c.tell(move(event.Verifying, event.Failed, 100*time.Second))
	c.assertLines(
		`rollbook_node_phase_duration_seconds_count{phase="Draining",rollout="gpu-driver"} 1`,
		`rollbook_node_phase_duration_seconds_sum{phase="Draining",rollout="gpu-driver"} 40`,
		`rollbook_node_phase_duration_seconds_count{phase="Upgrading",rollout="gpu-driver"} 1`,
		`rollbook_node_phase_duration_seconds_sum{phase="Upgrading",rollout="gpu-driver"} 0`,
		`rollbook_node_phase_duration_seconds_sum{phase="Verifying",rollout="gpu-driver"} 60`,
	)
}

func TestCommandsAndRunsAreCounted(t *testing.T) {
	c := midRun(t)
	evict := &event.Command{ID: "1", Action: event.Evict, Node: event.Ref{Name: "n2"}}
	c.tell(evict, &event.Result{CommandRef: evict.Ref(), Outcome: event.Denied})
	c.assertLines(`rollbook_open_commands 1`, `rollbook_runs_total{outcome="Complete",rollout="gpu-driver"} 0`)
	c.tell(&event.Result{CommandRef: evict.Ref(), Outcome: event.Done}, &event.Run{Rollout: rollout, Number: 2, Outcome: event.RunComplete})
	c.assertLines(
		`rollbook_open_commands 0`, `rollbook_journal_events_total 5`, `rollbook_commands_total{action="Evict"} 1`,
		`rollbook_command_results_total{action="Evict",outcome="Refused"} 1`,
		`rollbook_command_results_total{action="Evict",outcome="Done"} 1`,
		`rollbook_runs_total{outcome="Complete",rollout="gpu-driver"} 1`,
	)

	c.tell(&event.RolloutLeft{Rollout: rollout})
	assert.NotContains(t, c.scrape(), rollout)
}

func TestLoopLimitsAreCounted(t *testing.T) {
	c := midRun(t)
	c.assertLines(`rollbook_planner_loop_limits_total 0`)
	c.tell(&event.LoopLimit{Loop: event.NodeLoop, Node: "n2"})
	c.assertLines(`rollbook_planner_loop_limits_total 1`)
}

func TestVisitsAreCounted(t *testing.T) {
	c := midRun(t)
	c.metrics.CountVisits(3)
	c.metrics.CountVisits(2)
	c.assertLines(`rollbook_planner_node_visits_total 5`)
}

func TestChatMessagesAreCounted(t *testing.T) {
	c := midRun(t)
	c.assertLines(`rollbook_notify_sent_messages_total 5`, `rollbook_notify_failures_total 6`, `rollbook_notify_dropped_messages_total 7`)
}

func TestFailuresToKeepSummariesAreCounted(t *testing.T) {
	midRun(t).assertLines(`rollbook_journal_summary_failures_total 8`)
}

func TestEveryActionIsCountedFromZero(t *testing.T) {
	actions := regexp.MustCompile(`\bAction = "(\w+)"`).FindAllStringSubmatch(contents(t, "../event/command.go"), -1)
	require.NotEmpty(t, actions)
	c := midRun(t)
	for _, action := range actions {
		c.assertLines(`rollbook_commands_total{action="` + action[1] + `"} 0`)
	}
}

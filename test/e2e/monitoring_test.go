package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"sync/atomic"
	"testing"

	cloudhttp "github.com/cloudevents/sdk-go/v2/protocol/http"
	"github.com/stretchr/testify/assert"
)

// waitMetrics waits until /metrics has a line for each pattern.
func (r *controller) waitMetrics(patterns ...string) {
	r.c.t.Helper()
	r.c.eventually(func(ctx context.Context) error {
		body, err := r.probe(ctx, "/metrics")
		if err != nil {
			return err
		}
		for _, pattern := range patterns {
			if !regexp.MustCompile("(?m)^" + pattern + "$").MatchString(body) {
				return fmt.Errorf("/metrics has no line %s", pattern)
			}
		}
		return nil
	})
}

func TestMetricsShowARunAndASinkCatchesUpAfterAnOutage(t *testing.T) {
	var alive atomic.Bool
	var received atomic.Uint64
	sink := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !alive.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		if e, err := cloudhttp.NewEventFromHTTPRequest(r); assert.NoError(t, err) {
			assert.NoError(t, e.Validate())
			assert.Equal(t, strconv.FormatUint(received.Add(1), 10), e.ID())
		}
	}))
	t.Cleanup(sink.Close)
	c := newCluster(t)
	c.addDriver(2)
	c.setDriverImage("driver:v2")
	c.rollbook.flags = []string{"--sink", sink.URL + "/hook?key=sesame"}
	c.rollbook.start()
	c.applyDriverRollout("maxParallel: 1").waitUpgraded(nodeNames(2)...)
	c.rollbook.waitMetrics(
		`rollbook_synced 1`,
		`rollbook_rollout_phase{phase="Complete",rollout="driver"} 1`,
		`rollbook_rollout_nodes{phase="Current",rollout="driver"} 2`,
		`rollbook_runs_total{outcome="Complete",rollout="driver"} 1`,
		`rollbook_commands_total{action="DeletePod"} 2`,
		`rollbook_node_phase_duration_seconds_count{phase="Cordoning",rollout="driver"} 2`,
		`rollbook_journal_append_duration_seconds_count [1-9]\d+`,
		`rollbook_planner_node_visits_total [1-9]\d+`,
		`rollbook_sink_lag_events [1-9]\d+`,
	)
	assert.Contains(t, c.rollbook.Log(), "HTTP 503")
	assert.NotContains(t, c.rollbook.Log(), "sesame")

	c.rollbook.Kill()
	alive.Store(true)
	c.rollbook.start()
	c.rollbook.waitMetrics(`rollbook_sink_lag_events 0`)
	before := received.Load()
	assert.Greater(t, before, uint64(len(c.journalEvents("decision.progress"))))

	// After a clean stop nothing is repeated.
	c.rollbook.stop()
	c.rollbook.start()
	c.rollbook.waitMetrics(`rollbook_sink_lag_events 0`)
	assert.Greater(t, received.Load(), before)
}

package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/forecast"
	"github.com/rollbook/rollbook/internal/query"
)

func TestAPlanIsASummaryATableAndItsFindings(t *testing.T) {
	lines := planLines([]query.Plan{{
		Name: "driver", Mode: event.Drain, Images: []string{"driver:v2"}, Selected: 2, Outdated: 1, Deferred: 1, Batches: 1, Evictions: 2,
		Nodes: []query.PlanNode{
			{Name: "node-01", Phase: event.Pending, Batch: 1, Wave: "canary", Evictions: 2},
			{Name: "node-02", Phase: event.Deferred, Reason: event.Cordoned},
		},
		Findings: []query.PlanFinding{{Effect: forecast.Defers, Reason: event.Cordoned, Message: "Cause.", Fix: "Fix.", Nodes: []string{"node-02"}}},
	}})
	assert.Equal(t, `driver: to driver:v2, in mode Drain
2 nodes selected: 1 outdated, 0 current, 1 deferred. 1 batch would evict 2 pods.

BATCH   NODE      WAVE     EVICTIONS   NOTE
1       node-01   canary   2
-       node-02   -        0           Deferred: Cordoned

Would be left out:
- Cordoned on node-02
  Cause.
  Fix.

Nothing would block.`, strings.Join(lines, "\n"))
}

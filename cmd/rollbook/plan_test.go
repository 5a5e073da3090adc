package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/cmd/rollbook/internal/plan"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/forecast"
	"github.com/rollbook/rollbook/internal/query"
)

func TestAPlanIsASummaryATableAndItsFindings(t *testing.T) {
	lines := planLines([]plan.Plan{{Plan: query.Plan{
		Name: "driver", Mode: event.Drain, Images: []string{"driver:v2"}, Selected: 2, Outdated: 1, Deferred: 1, Batches: 1, Evictions: 2,
		Nodes: []query.PlanNode{
			{Name: "node-01", Phase: event.Pending, Batch: 1, Wave: "canary", Evictions: 2},
			{Name: "node-02", Phase: event.Deferred, Reason: event.Cordoned},
		},
		Findings: []query.PlanFinding{{Effect: forecast.Defers, Reason: event.Cordoned, Message: "Cause.", Fix: "Fix.", Nodes: []string{"node-02"}}},
	}}})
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

func TestAWrongBudgetIsRefusedWithTheFieldsName(t *testing.T) {
	const head = "apiVersion: rollbook.dev/v1alpha1\nkind: NodeBudget\nmetadata: {name: fleet}\n"
	for spec, want := range map[string]string{
		"{}":                        "spec: needs maxUnavailable, topology or freezes",
		"{maxUnavailable: -1}":      "spec.maxUnavailable: must be a number from 0, or a percentage",
		"{maxUnavailable: 101%}":    "spec.maxUnavailable: must be a number from 0, or a percentage",
		"{maxUnavailable: 1.5}":     "spec.maxUnavailable: must be a whole number or a percentage",
		"{maxUnavailabel: 1}":       `unknown field "spec.maxUnavailabel"; did you mean "maxUnavailable"?`,
		"{topology: [{key: zone}]}": "spec.topology[0].maxUnavailable: is required",
		"{topology: [{key: a, maxUnavailable: 1}, {key: a, maxUnavailable: 2}]}":   "it is in the list twice",
		"{freezes: [{from: 2027-01-02T00:00:00Z, until: 2027-01-01T00:00:00Z}]}":   "spec.freezes[0].until: must be later than from",
		"{freezes: [{from: 2027-01-01, until: 2027-01-02T00:00:00Z}]}":             `spec.freezes[0].from: must be of type date-time: "2027-01-01"; give a date, a time and a zone`,
		"{freezes: [" + strings.Repeat("{}, ", 33) + "]}":                          "spec.freezes: has 33 entries, and the limit is 32",
		"{maxUnavailable: 1, nodeSelector: {matchLabels: {'not a key': x}}}":       "spec.nodeSelector",
		"{maxUnavailable: 1}\n---\n" + head + "spec: {maxUnavailable: 2}":          "NodeBudget fleet: the input has another of this name",
		"{maxUnavailable: 1}\n---\n" + strings.Replace(head, "Budget", "Budgt", 1): "did you mean NodeBudget",
	} {
		assertFails(t, invoke(t, "plan", "-f", writeInput(t, head+"spec: "+spec+"\n")), exitFailed, want)
	}
}

func TestAPlanGivesSharedAdviceOnceAndEndsWithTheNextChange(t *testing.T) {
	closed := func(effect forecast.Effect, name string) query.PlanFinding {
		return query.PlanFinding{Effect: effect, Reason: event.DisruptionBudget, Message: name + " is closed.", Fix: "See: kubectl describe pdb " + name, Nodes: []string{"n-" + name}}
	}
	p := query.Plan{Selected: 12, NextChange: &query.PlanNextChange{BlockedNodes: 3, Findings: []query.PlanFinding{
		closed(forecast.Blocks, "web"), {Reason: event.EmptyDir, Message: "Cause.", Fix: "Fix."}, closed(forecast.Blocks, "db"),
	}}}
	assert.Equal(t, `
Would block the next change:
- DisruptionBudget on n-web
  web is closed.
  See: kubectl describe pdb web
- DisruptionBudget on n-db
  db is closed. The advice above applies.
- EmptyDir
  Cause.
  Fix.

No node is outdated, but the next change would be blocked on 3 of 12 nodes.`, strings.Join(planFindings(p), "\n"))
	assert.NoError(t, planError([]plan.Plan{{Plan: p}}, true))

	assert.Contains(t, findingLines(slices.Repeat([]query.PlanFinding{closed(forecast.Waits, "db")}, 100)), "- and 95 more like these; -o json lists them all")
	assert.Len(t, findingLines(slices.Repeat([]query.PlanFinding{closed(forecast.Blocks, "db")}, 100)), 201, "no blocker is left out")
}

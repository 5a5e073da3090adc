package query

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/explain"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

// BenchmarkChains has 50 rollouts wait for one NodeBudget over 5,000 nodes, of which 500 are stuck in a drain. It measures
// what the status writer does once a second at most: the reason alone, the reason with its chain, and the whole summary.
func BenchmarkChains(b *testing.B) {
	const rollouts, nodes, stuck = 50, 5000, 500
	w, budget := newWaits(b), &event.NodeBudget{Ref: event.Ref{Name: "fleet", UID: "fleet"}}
	w.addWeb(event.Pod{Problem: "Unschedulable"})
	batch := []event.Body{budget}
	var names []string
	for i := range rollouts {
		names = append(names, fmt.Sprint("r", i))
		batch = append(batch, querytest.Rollout(names[i]),
			querytest.RolloutStatus(names[i], event.RolloutWaiting, event.AtBudgetLimit(budget.Ref, event.BudgetScope{Budget: "fleet"}, stuck)))
	}
	for i := range nodes {
		n := querytest.Node(fmt.Sprint("n", i))
		row := querytest.Progress(names[i%rollouts], n.Name, event.Pending, event.Queued.Reason())
		if i < stuck {
			row = querytest.Progress(names[i%rollouts], n.Name, event.Draining, webBlocked)
			n.Marks = event.Marks{Cordoned: true, Claim: &event.Claim{Cordon: event.CordonOurs}}
		}
		batch = append(batch, n, row)
	}
	w.Append(batch...)
	s := w.View()
	require.Regexp(b, "^The pod shop/web-2 cannot be scheduled", w.read(s, names[1]).Message)
	each := func(name string, do func(rollout string)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				for _, rollout := range names {
					do(rollout)
				}
			}
		})
	}
	each("reason", func(rollout string) { explain.New(s, rollout).Rollout() })
	each("chain", func(rollout string) { explain.New(s, rollout).RolloutChain() })
	each("summary", func(rollout string) { summarize(s, rollout) })
}

// BenchmarkQueuedNodes lists 5,000 nodes that are queued behind one that goes well, and behind one that is stuck.
func BenchmarkQueuedNodes(b *testing.B) {
	for _, ahead := range []event.Reason{starting, cannotPull} {
		w := newWaits(b)
		w.node("r", "a", event.Verifying, ahead)
		batch := []event.Body{querytest.RolloutStatus("r", event.Progressing, maxParallel)}
		for i := range 5000 {
			batch = append(batch, querytest.Node(fmt.Sprint("n", i)), querytest.Progress("r", fmt.Sprint("n", i), event.Pending, event.Queued.Reason()))
		}
		w.Append(batch...)
		b.Run(fmt.Sprint("stuck=", ahead.Blocks()), func(b *testing.B) {
			for b.Loop() {
				list, err := Nodes(w.View(), "r", Page{})
				require.NoError(b, err)
				answer, err := json.Marshal(list)
				require.NoError(b, err)
				b.ReportMetric(float64(len(answer))/1e6, "MB/answer")
			}
		})
	}
}

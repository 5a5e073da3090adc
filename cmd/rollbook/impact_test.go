package main

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api"
	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
	"github.com/rollbook/rollbook/journal"
)

// costlyRun returns a journal in which run 1 has evicted web-1 and is superseded, and run 2 waits to evict web-2.
func costlyRun(t *testing.T) string {
	f := querytest.New(t)
	var views []event.Body
	for _, kind := range event.Kinds {
		views = append(views, &event.View{Kind: kind, Synced: true})
	}
	pod := func(name, node string) *event.Pod {
		return &event.Pod{Ref: event.Ref{Namespace: "shop", Name: name, UID: querytest.UID(name)}, Node: node, Controller: "ReplicaSet", Owner: "Deployment/web", Ready: true}
	}
	blocked := func(p *event.Pod) *event.Progress {
		return querytest.Progress("gpu-driver", p.Node, event.Draining, event.Reason{Code: event.DisruptionBudget, Object: p.Ref, Via: "web"})
	}
	first, second, cordoned := pod("web-1", "n1"), pod("web-2", "n2"), querytest.Node("n1")
	cordoned.Devices = []event.Device{{Resource: "nvidia.com/gpu", Count: 8}, {Resource: "rdma/ib", Count: 2}}
	cordoned.Marks = event.Marks{Cordoned: true, Claim: &event.Claim{Cordon: event.CordonOurs, Holders: []event.Holder{{Rollout: "gpu-driver"}}}}
	evict := &event.Command{ID: "1", Action: event.Evict, Rollout: "gpu-driver", Run: 1, Node: cordoned.Ref, Object: first.Ref}
	f.Append(append([]event.Body{&event.Started{Rules: event.CurrentRules}, &event.Lease{Held: true}}, views...)...)
	f.Queue("n1", "n2")
	f.Append(first, second, cordoned, evict, blocked(first))
	f.Append(&event.Result{CommandRef: evict.Ref(), Outcome: event.Done}, querytest.Progress("gpu-driver", "n1", event.Draining, event.Evicting.Reason()))
	f.Append(&event.Gone{Ref: first.Ref, Kind: event.Pods})
	f.Append(pod("web-3", "n3"), querytest.Node("n1"), querytest.Progress("gpu-driver", "n1", event.Current, event.NoReason))
	ended := f.Run(event.RunSuperseded)
	f.Append(ended, &event.Run{Rollout: "gpu-driver", Number: 2, Target: querytest.Target, Started: ended.Ended}, blocked(second))
	f.Append(&event.TimeReached{})
	require.NoError(t, f.Journal.Close())
	return f.Dir
}

func TestWhatImpactAndWhyPodPrint(t *testing.T) {
	dirs := map[string]string{"run": costlyRun(t), "first-release": "../../internal/query/testdata/recorded/format1/journal"}
	datadriven.RunTest(t, "testdata/impact.txt", func(t *testing.T, d *datadriven.TestData) string {
		got := invoke(t, append(strings.Fields(d.Input), "--journal", dirs[d.Cmd])...)
		return fmt.Sprintf("%s%sexit %d", got.stderr, got.stdout, got.code)
	})
}

func TestAServerGivesTheImpactAndThePodsThatItsJournalDoes(t *testing.T) {
	dir := costlyRun(t)
	j, err := journal.OpenReadOnly(dir)
	require.NoError(t, err)
	defer func() { require.NoError(t, j.Close()) }()
	server := httptest.NewServer(api.NewHandler(nil, j))
	defer server.Close()
	for _, line := range []string{
		"impact -o json", "impact gpu-driver --run 1", "impact --at 22", "impact --since 2026-01-31T22:00:07Z", "impact gpu-driver --run 9",
		"why pod/shop/web-1 -o json", "why pod/shop/web-2 --at 22", "why pod/shop/..", "why rollout/gpu-driver -o json",
	} {
		assert.Equal(t, invoke(t, append(strings.Fields(line), "--journal", dir)...), invoke(t, append(strings.Fields(line), "--server", server.URL)...), line)
	}
}

func TestImpactListsTheWorstAndCountsTheRest(t *testing.T) {
	impact := &client.Impact{Runs: []client.RunID{{Rollout: "gpu", Number: 1}, {Rollout: "gpu", Number: 2}, {Rollout: "os", Number: 3}}, NodeSeconds: 45 * 3600}
	for range workloadsShown + 3 {
		impact.Workloads = append(impact.Workloads, client.WorkloadImpact{Kind: "StatefulSet", Namespace: strings.Repeat("n", 40), Name: strings.Repeat("x", 60), Evictions: 2})
	}
	lines := fit(impactLines(impact))
	assert.Equal(t, []string{"gpu runs 1 to 2, os run 3:", "  Evictions   46, from 23 workloads", "  Node-hours  45.0 cordoned (45h)"}, lines[:3])
	assert.Equal(t, "and 3 more, which -o json lists", lines[len(lines)-1])
	for _, line := range lines {
		assert.LessOrEqual(t, len(line), 120, line)
	}
}

func TestWhyFollowsARolloutsChainToItsEnd(t *testing.T) {
	r := client.Rollout{Name: "gpu", Phase: "Waiting", Reason: "MaxParallel", Cause: "No room.", Remedy: "Add a node.", Run: 2, Since: querytest.Start, Chain: []client.Link{
		{Kind: "Node", Name: "n1", Reason: "Unschedulable", Text: "Draining"}, {Kind: "Pod", Namespace: "shop", Name: "web-4", Text: "cannot be scheduled"},
	}}
	assert.Equal(t, []string{
		"gpu: Waiting for 0s, run 2",
		"  Why   MaxParallel: No room.",
		"  Next  Add a node.",
		"",
		"  It waits for     Node n1 (Unschedulable): Draining",
		"  which waits for  Pod shop/web-4: cannot be scheduled",
	}, whyRolloutLines(r, querytest.Start))
}

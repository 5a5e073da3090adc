package plan

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/slim"
	"github.com/rollbook/rollbook/internal/state"
)

// fleet returns a synced state of nodes n0000, n0001 and so on, which take turns in zones z0, z1 and z2.
func fleet(nodes int, edit func(int, *event.Node)) *state.State {
	s := state.New()
	s.Leading = true
	for i, kind := range event.Kinds {
		s.Views[i] = event.View{Kind: kind, Synced: true}
	}
	for i := range nodes {
		name := fmt.Sprintf("n%04d", i)
		node := &event.Node{
			Ref: event.Ref{Name: name, UID: event.UID(name)}, Ready: true, Version: "v1.33.0",
			Labels: event.Labels{{Key: "zone", Value: fmt.Sprint("z", i%3)}},
		}
		edit(i, node)
		s.Put(node)
	}
	return s
}

func planVersion(t testing.TB, s *state.State, version, fields string) query.Plan {
	var typed v1alpha1.NodeRolloutSpec
	require.NoError(t, yaml.UnmarshalStrict([]byte("{nodeVersion: {version: "+version+", agent: {}}, "+fields+"}"), &typed))
	spec, err := slim.Spec(typed, "")
	require.NoError(t, err)
	names, err := proposeRollouts(s, []*event.Rollout{{Ref: event.Ref{Name: "r"}, Spec: spec}})
	require.NoError(t, err)
	monday := time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)
	return describe(s, names, monday)[0]
}

func TestAForecastOrdersNodesAndNamesWhatBlocksThem(t *testing.T) {
	asIs := func(int, *event.Node) {}
	for _, c := range []struct {
		version, fields string
		edit            func(int, *event.Node)
		order, findings string
	}{
		{"v1.34.0", "maxParallel: 4, maxUnavailable: 50%", asIs, "012 345", ""},
		{"v1.34.0", "maxParallel: 6, maxUnavailable: 6, topology: [{key: zone, oneAtATime: true}]", asIs, "03 14 25", ""},
		{"v1.34.0", "maxParallel: 6, maxUnavailable: 6, topology: [{key: zone, maxUnavailable: 1}]", asIs, "012 345", ""},
		{"v1.34.0", "maxParallel: 6, maxUnavailable: 6", func(i int, n *event.Node) { n.ControlPlane = i > 3 }, "4 5 0123", ""},
		{
			"v1.34.0", "maxParallel: 6, maxUnavailable: 6, waves: [{name: a, size: 1, nodeSelector: {matchLabels: {zone: z2}}, soak: 1h, approval: Manual}, {name: b, size: 2}]",
			asIs, "2 01 345", "Waits Soaking, Waits AwaitingApproval",
		},
		{"v1.34.0", "waves: [{name: a, nodeSelector: {matchLabels: {zone: none}}}]", asIs, "0 1 2 3 4 5", "Blocks WaveEmpty"},
		{"v1.34.0", "paused: true, windows: [{days: [Sun]}]", asIs, "0 1 2 3 4 5", "Waits Paused, Waits OutsideWindow"},
		{"v1.34.0", "", func(i int, n *event.Node) { n.Marks.Cordoned = i == 0 }, "", "Blocks MaxUnavailable, Defers Cordoned"},
		{"v1.34.0", "", func(_ int, n *event.Node) { n.Marks.Skip = true }, "", "Blocks Skipped"},
		{"v1.35.0", "", asIs, "", "Blocks SkippedMinor"},
		{"v1.33.0", "", asIs, "", ""},
	} {
		plan := planVersion(t, fleet(6, c.edit), c.version, c.fields)
		batches, findings := make([]string, plan.Batches), []string{}
		for _, n := range plan.Nodes {
			if n.Batch > 0 {
				batches[n.Batch-1] += n.Name[4:]
			}
		}
		for _, f := range plan.Findings {
			findings = append(findings, fmt.Sprint(f.Effect, " ", f.Reason))
		}
		assert.Equal(t, c.order, strings.Join(batches, " "), c.fields)
		assert.Equal(t, c.findings, strings.Join(findings, ", "), c.fields)
		assert.Equal(t, strings.Contains(c.findings, "Blocks"), plan.Blocked, c.fields)
	}
}

func TestAForecastStartsWithTheControlPlaneNodeThatBlocksTheOthers(t *testing.T) {
	s := fleet(3, func(_ int, n *event.Node) { n.ControlPlane = true })
	s.Put(&event.Pod{Ref: event.Ref{Namespace: "kube-system", Name: "etcd", UID: "etcd"}, Node: "n0001", Mirror: true})
	plan := planVersion(t, s, "v1.34.0", "maxUnavailable: 3")
	require.NotEmpty(t, plan.Nodes)
	assert.Equal(t, "n0001", plan.Nodes[0].Name)
	assert.Equal(t, 1, plan.Nodes[0].Batch)
}

func BenchmarkForecast(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		s := fleet(5000, func(int, *event.Node) {})
		for i := range 150_000 {
			name := fmt.Sprint("p", i)
			s.Put(&event.Pod{Ref: event.Ref{Namespace: "web", Name: name, UID: event.UID(name)}, Node: fmt.Sprintf("n%04d", i%5000), Controller: "ReplicaSet"})
		}
		b.StartTimer()
		plan := planVersion(b, s, "v1.34.0", "waves: [{name: a, size: 1}, {name: b, size: 10%}], topology: [{key: zone, oneAtATime: true}]")
		require.Equal(b, []int{5000, 150_000}, []int{plan.Batches, plan.Evictions})
	}
}

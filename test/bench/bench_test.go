package main

import (
	"io"
	"math"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/test/witness"
)

// The sizes are too small for any figure to mean anything, and none is judged.
func TestEveryRowButThePeersIsMeasured(t *testing.T) {
	if testing.Short() || runtime.GOOS != "linux" {
		t.Skip("needs the lab and /proc")
	}
	for name, c := range map[string]struct {
		args     string
		measures []string
	}{
		"lab": {
			"-rows plain,idle,scale,journal,churn -nodes 1 -parallel 1 -scale-nodes 2 -idle 100ms -events 100 -churn 3s -churn-rate 20 -churn-pods 5",
			[]string{"time against the floor's", "requests a node, besides evictions", "events journalled", "against 1: CPU time a node", "time against replay's", "size an event", "raw bbolt", "late against early"},
		},
		"gpu": {
			"-rows gpu -gpu-jobs 1 -pull 100ms -model-start 100ms -events 100",
			[]string{"cordoned", "loses pods", "fewest Ready", "mistyped tag", "against the witness: GPU-seconds", "`impact`: time against"},
		},
		"ceiling": {
			"-rows ceiling,paced,pools,stalled,summary,ceiling-churn -stalled-readers 40 -memory-cap 0 -churn 2s -ceiling-nodes 40 -ceiling-pods 600 -parallel 2 -window 2 -readers 4 -reader-pause 100ms -segment 1",
			[]string{"that p99 against none", "that time against none", "during a rollout", "during a relist", "`status`", "`why`", "a rotation", "restart", "by wave and zone: fact to request", "10 NodeBudgets: fact to request", "late against early", "The summary of a run"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o, err := parseOptions(strings.Fields("-repeats 1 -peer-repeats 0 "+c.args), t.Output())
			require.NoError(t, err)
			figures := newTable(t.Output())
			require.NoError(t, run(t.Context(), o, figures))
			for _, measure := range c.measures {
				assert.Contains(t, figures.markdown(), measure)
			}
			for _, f := range figures.figures {
				assert.False(t, math.IsNaN(median(f.samples)) || median(f.samples) < 0, f.measure)
			}
		})
	}
}

func TestTheMedianIsJudged(t *testing.T) {
	figures := newTable(io.Discard)
	figures.add("Slow", []float64{3, 1.004, 2.5}, "s", atMost(2))
	figures.add("Fast", []float64{400_000, 1_250_000}, "events/s", atLeast(500_000))
	figures.add("Level", ratios([]float64{7}, []float64{7}), "×", under(1))
	figures.add("Against a peer that did not run", ratios([]float64{7}, nil), "×", under(1))
	assert.Equal(t, `| Measure | Median | Least to most | Runs | Target | Result |
|---|---|---|---|---|---|
| Slow | 2.5 s | 1 to 3 | 3 | at most 2 s | **missed** |
| Fast | 825,000 events/s | 400,000 to 1,250,000 | 2 | at least 500,000 events/s | met |
| Level | 1 × |  | 1 | under 1 × | **missed** |
`, figures.markdown())
}

func TestImpactIsComparedWithTheWitness(t *testing.T) {
	seen := witness.Cost{
		Workloads: map[string]witness.WorkloadCost{"Deployment a/web": {Evictions: 2, Short: 90 * time.Second, FewestReady: 3}, "Job a/train": {Evictions: 1, Short: 10 * time.Second}},
		Cordoned:  100 * time.Second, Devices: map[string]time.Duration{gpuResource: 800 * time.Second},
	}
	got := client.Impact{NodeSeconds: 97, DeviceSeconds: map[string]float64{gpuResource: 840}, Workloads: []client.WorkloadImpact{
		{Kind: "Deployment", Namespace: "a", Name: "web", Evictions: 2, SecondsShort: 90, FewestReady: 2},
		{Kind: "Job", Namespace: "a", Name: "train", Evictions: 1, SecondsShort: 11},
	}}
	off, err := differenceFromWitness(got, seen)
	require.NoError(t, err)
	assert.Equal(t, impactError{short: 1, worstShort: 10, nodes: 3, gpus: 5, fewestReady: 1}, off)

	got.Workloads[1].Evictions++
	_, err = differenceFromWitness(got, seen)
	assert.EqualError(t, err, "impact has 2 evictions from Job a/train, and the witness 1")
}

func TestP99IsByNearestRank(t *testing.T) {
	var samples []time.Duration
	for i := range 200 {
		samples = append(samples, time.Duration(200-i)*time.Millisecond)
	}
	assert.InDelta(t, 198, p99(samples), 1e-9)
	assert.InDelta(t, 200, p99(samples[:50]), 1e-9)
}

func TestOnlyWholeSealedSegmentsCountForAPodsBytes(t *testing.T) {
	assert.Equal(t, []float64{5}, sealedBytesPerPod([]churnSample{
		{pods: 0, newest: "1", segments: map[string]int64{"1": 700}},
		{pods: 10, newest: "2", segments: map[string]int64{"1": 300, "2": 50}},
		{pods: 20, newest: "2", segments: map[string]int64{"1": 300, "2": 200}},
		{pods: 30, newest: "3", segments: map[string]int64{"2": 100, "3": 50}},
		{pods: 40, newest: "4", segments: map[string]int64{"3": 900, "4": 50}},
	}))
}

func TestFlagsThatCannotWorkAreRefused(t *testing.T) {
	for args, want := range map[string]string{
		"-rows fast":         `"fast" is not one of`,
		"ceiling":            "try: -rows",
		"-repeats 0":         "1 or more",
		"-churn 0":           "1s or more",
		"-rows journal":      "needs a journal",
		"-nodes 1000":        "-scale-nodes more than -nodes",
		"-ceiling-nodes 100": "would end before it is measured",
	} {
		_, err := parseOptions(strings.Fields(args), io.Discard)
		assert.ErrorContains(t, err, want, args)
	}
}

package impact

import (
	"cmp"
	"math"
	"slices"

	"github.com/rollbook/rollbook/api/client"
)

func newImpact() *client.Impact {
	return &client.Impact{Runs: []client.RunID{}, Workloads: []client.WorkloadImpact{}, DeviceSeconds: map[string]float64{}, Blockers: []client.BlockerImpact{}}
}

// sum adds up impacts that have no run in common. The time of a shared drain counts once.
func sum(parts []*client.Impact) *client.Impact {
	total := newImpact()
	workloads, blockers := map[object]int{}, map[object]int{}
	var countedOnce []client.SharedImpact
	isCovered := func(run client.RunID) bool { return slices.Contains(total.Runs, run) }
	for _, part := range parts {
		addNodeTime(total, 1, part.NodeSeconds, part.DeviceSeconds)
		for _, shared := range part.Shared {
			if slices.ContainsFunc(shared.With, isCovered) {
				addNodeTime(total, -1, shared.NodeSeconds, shared.DeviceSeconds)
			} else {
				countedOnce = append(countedOnce, shared)
			}
		}
		for _, w := range part.Workloads {
			key := object{w.Kind, w.Namespace, w.Name}
			at, known := workloads[key]
			if !known {
				workloads[key], total.Workloads = len(total.Workloads), append(total.Workloads, w)
				continue
			}
			was := &total.Workloads[at]
			was.Evictions, was.NotBack = was.Evictions+w.Evictions, was.NotBack+w.NotBack
			was.SecondsShort, was.FewestReady = rounded(was.SecondsShort+w.SecondsShort), min(was.FewestReady, w.FewestReady)
		}
		for _, b := range part.Blockers {
			key := object{b.Kind, b.Namespace, b.Name}
			if at, known := blockers[key]; known {
				total.Blockers[at].NodeSeconds = rounded(total.Blockers[at].NodeSeconds + b.NodeSeconds)
			} else {
				blockers[key], total.Blockers = len(total.Blockers), append(total.Blockers, b)
			}
		}
		for _, sentence := range part.Missing {
			if !slices.Contains(total.Missing, sentence) {
				total.Missing = append(total.Missing, sentence)
			}
		}
		total.Summaries = append(total.Summaries, part.Summaries...)
		total.Runs, total.Open = append(total.Runs, part.Runs...), total.Open || part.Open
	}
	for _, shared := range countedOnce {
		if shared.With = slices.DeleteFunc(slices.Clone(shared.With), isCovered); len(shared.With) > 0 {
			total.Shared = append(total.Shared, shared)
		}
	}
	return sorted(total)
}

func addNodeTime(impact *client.Impact, sign, nodeSeconds float64, deviceSeconds map[string]float64) {
	impact.NodeSeconds = rounded(impact.NodeSeconds + sign*nodeSeconds)
	for resource, length := range deviceSeconds {
		impact.DeviceSeconds[resource] = rounded(impact.DeviceSeconds[resource] + sign*length)
	}
}

// rounded keeps a sum of seconds in whole milliseconds.
func rounded(seconds float64) float64 { return math.Round(seconds*1000) / 1000 }

func sorted(impact *client.Impact) *client.Impact {
	slices.SortFunc(impact.Runs, compareRuns)
	slices.SortFunc(impact.Workloads, func(a, b client.WorkloadImpact) int {
		return cmp.Or(cmp.Compare(b.SecondsShort, a.SecondsShort), cmp.Compare(b.Evictions, a.Evictions),
			compareObjects(object{a.Kind, a.Namespace, a.Name}, object{b.Kind, b.Namespace, b.Name}))
	})
	slices.SortFunc(impact.Blockers, func(a, b client.BlockerImpact) int {
		return cmp.Or(cmp.Compare(b.NodeSeconds, a.NodeSeconds), compareObjects(object{a.Kind, a.Namespace, a.Name}, object{b.Kind, b.Namespace, b.Name}))
	})
	return impact
}

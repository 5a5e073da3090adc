package history

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query"
)

// estimate returns how long the rollout's run has to go, or nil if its timings so far do not allow an estimate.
func (m *Moment) estimate(ctx context.Context, r client.Rollout) *client.Estimate {
	s := m.state
	rollout, run, status := s.Rollout(r.Name), s.LastRun(r.Name), query.RolloutStatus(s, r.Name)
	// In mode WhenDrained, someone else decides when each node is drained, and in a hold when it returns.
	// If an old segment cannot be read, the status is still returned, without an estimate.
	if rollout == nil || status == nil || run == nil || run.Outcome != "" ||
		rollout.Spec.Mode == event.WhenDrained || rollout.Spec.Maintenance != nil || m.catchUp(ctx) != nil {
		return nil
	}
	samples := m.recent.upgraded(r.Name, run.Number, s.Sequence)
	e := &client.Estimate{Parallel: 1}
	if rollout.Spec.Mode == event.Observe {
		e.NodeSeconds, e.Samples = secondsBetweenNodes(run, samples), len(samples)
	} else {
		var lengths []float64
		for _, one := range samples {
			if one.began != 0 {
				lengths = append(lengths, seconds(one.began, one.ended))
			}
		}
		e.NodeSeconds, e.Samples, e.Parallel = median(lengths), len(lengths), m.parallel(rollout, r.Nodes)
	}

	open := s.RoutineCounts(r.Name).Queued
	work, longest := float64(open)*e.NodeSeconds, float64(min(open, 1))*e.NodeSeconds
	for p := range s.Notable(r.Name) {
		if p.Phase != event.Pending && !p.Phase.InFlight() {
			continue
		}
		left := e.NodeSeconds
		if p.Claimed {
			if began := m.recent.began(key{r.Name, p.Node}); began != 0 {
				left = max(0, left-seconds(began, s.Time))
			}
		}
		open, work, longest = open+1, work+left, max(longest, left)
	}
	if e.Samples == 0 || open == 0 {
		return nil
	}
	e.SoakSeconds = soakSecondsLeft(rollout.Spec.Waves, status.Waves, s.Steady)
	e.Seconds = rounded(max(longest, work/float64(e.Parallel)) + e.SoakSeconds)
	return e
}

// secondsBetweenNodes returns the average time from one finished node to the next. Mode Observe uses
// it, because rollbook does not know how many nodes Kubernetes upgrades at once.
func secondsBetweenNodes(run *event.Run, samples []sample) float64 {
	switch n := len(samples); n {
	case 0:
		return 0
	case samplesKept:
		return rounded(seconds(samples[0].ended, samples[n-1].ended) / float64(n-1))
	default:
		return rounded(seconds(run.Started, samples[n-1].ended) / float64(n))
	}
}

// parallel is how many nodes the rollout's limits let it work on at once.
func (m *Moment) parallel(r *event.Rollout, selected int) int {
	room := r.Spec.MaxUnavailable.Of(selected)
	for p := range m.state.Notable(r.Name) {
		if p.Unavailable && (p.Phase == event.Deferred || p.Phase == event.Failed || p.Phase == event.Current) {
			room--
		}
	}
	limit := min(r.Spec.MaxParallel.Of(selected), room)
	for i := range r.Spec.Topology {
		limit = min(limit, m.parallelIn(r, i))
	}
	for b := range m.state.NodeBudgets.All() {
		limit = min(limit, m.parallelUnder(r, b))
	}
	return max(limit, 1)
}

// parallelUnder is how many nodes a NodeBudget lets the rollout work on at once, if no other rollout takes a turn.
func (m *Moment) parallelUnder(r *event.Rollout, b *event.NodeBudget) int {
	open := map[event.BudgetScope]bool{}
	for c := range m.state.Cohorts(r.Name) {
		if c.Row.Phase != event.Pending && !c.Row.Phase.InFlight() {
			continue
		}
		scopes := b.ScopesOf(c.Node)
		if scopes == nil {
			return math.MaxInt
		}
		for _, scope := range scopes {
			open[scope] = true
		}
	}
	roomByKey := map[string]int{}
	for scope := range open {
		counts := m.state.BudgetCounts(scope)
		if limit, limited := b.Limit(scope.Key, counts.Nodes); limited {
			roomByKey[scope.Key] += max(0, limit-(counts.Unavailable-counts.InProgress))
		}
	}
	return slices.Min(slices.AppendSeq([]int{math.MaxInt}, maps.Values(roomByKey)))
}

func (m *Moment) parallelIn(r *event.Rollout, key int) (limit int) {
	topology, size, open := r.Spec.Topology[key], map[string]int{}, map[string]bool{}
	for c := range m.state.Cohorts(r.Name) {
		size[c.Domains[key]] += c.Size
		if c.Row.Phase == event.Pending || c.Row.Phase.InFlight() {
			open[c.Domains[key]] = true
		}
	}
	for domain := range open {
		room := size[domain]
		if topology.MaxUnavailable.Value != 0 {
			room = topology.MaxUnavailable.Of(room)
		}
		if topology.OneAtATime {
			limit = max(limit, room)
		} else {
			limit += room
		}
	}
	return limit
}

// soakSecondsLeft adds seconds, because the soaks of all waves together may not fit in a Duration.
func soakSecondsLeft(waves []event.Wave, progress event.WaveProgress, now event.Steady) (left float64) {
	for i, wave := range waves[min(progress.Passed, len(waves)):] {
		if i == 0 && progress.SoakAt != 0 {
			left += max(0, progress.SoakAt.Add(wave.Soak).Sub(now)).Seconds()
		} else {
			left += wave.Soak.Seconds()
		}
	}
	return left
}

// median sorts values in place. A mean would be distorted by one node that was stuck overnight.
func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return rounded((values[(len(values)-1)/2] + values[len(values)/2]) / 2)
}

// rounded rounds to milliseconds, which is the journal's precision.
func rounded(seconds float64) float64 { return math.Round(seconds*1000) / 1000 }

func seconds(from, to event.Time) float64 { return float64(max(to-from, 0)) / 1000 }

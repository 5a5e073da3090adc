package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/query/history"
	"github.com/rollbook/rollbook/internal/query/impact"
	"github.com/rollbook/rollbook/journal"
	"github.com/rollbook/rollbook/test/witness"
)

const gpuResource = "nvidia.com/gpu"

// impactError is how far `rollbook impact` is from the witness on one run. The times are in percent.
type impactError struct {
	short, worstShort, nodes, gpus float64
	// fewestReady counts the workloads for which that differs.
	fewestReady float64
}

// compareImpact runs the real command on a run's journal. Evictions that differ are an error, since no delay can explain them.
func (b *bench) compareImpact(ctx context.Context, o outcome) (e impactError, err error) {
	printed, err := b.command(ctx, b.rollbook, "impact", "--journal", o.journal, "-o", "json").Output()
	if err != nil {
		return e, fmt.Errorf("rollbook impact --journal %s: %w", o.journal, err)
	}
	var got client.Impact
	if err := json.Unmarshal(printed, &got); err != nil {
		return e, err
	}
	for _, w := range got.Workloads {
		seen := o.cost.Workloads[workloadName(w)]
		b.logf("%s: impact has %d evictions and %.3f s short, the witness %d and %.3f s", workloadName(w), w.Evictions, w.SecondsShort, seen.Evictions, seen.Short.Seconds())
	}
	return differenceFromWitness(got, o.cost)
}

func workloadName(w client.WorkloadImpact) string { return w.Kind + " " + w.Namespace + "/" + w.Name }

func differenceFromWitness(got client.Impact, want witness.Cost) (e impactError, err error) {
	if len(got.Workloads) != len(want.Workloads) || len(want.Workloads) == 0 {
		return e, fmt.Errorf("impact has evictions from %d workloads, and the witness from %d", len(got.Workloads), len(want.Workloads))
	}
	var short float64
	var seenShort time.Duration
	for _, w := range got.Workloads {
		seen := want.Workloads[workloadName(w)]
		if w.Evictions != seen.Evictions {
			return e, fmt.Errorf("impact has %d evictions from %s, and the witness %d", w.Evictions, workloadName(w), seen.Evictions)
		}
		if w.FewestReady != seen.FewestReady {
			e.fewestReady++
		}
		short, seenShort, e.worstShort = short+w.SecondsShort, seenShort+seen.Short, max(e.worstShort, percentOff(w.SecondsShort, seen.Short))
	}
	e.short, e.nodes, e.gpus = percentOff(short, seenShort), percentOff(got.NodeSeconds, want.Cordoned), percentOff(got.DeviceSeconds[gpuResource], want.Devices[gpuResource])
	return e, nil
}

func percentOff(seconds float64, seen time.Duration) float64 {
	return 100 * math.Abs(seconds-seen.Seconds()) / seen.Seconds()
}

// measureImpact compares `rollbook impact` with the witness on each run, and times it on the last one's journal.
func (b *bench) measureImpact(ctx context.Context, runs []gpuOutcome) (err error) {
	var errs []impactError
	for _, o := range runs {
		e, err := b.compareImpact(ctx, o.outcome)
		if err != nil {
			return err
		}
		errs = append(errs, e)
	}
	const title = "GPU fleet, `impact` against the witness: "
	b.add(title+"workloads whose fewest Ready differs", each(errs, func(e impactError) float64 { return e.fewestReady }), "", atMost(0))
	b.add(title+"time below strength, of all workloads", each(errs, func(e impactError) float64 { return e.short }), "% off", atMost(2))
	b.add(title+"time below strength, of the workload that is furthest off", each(errs, func(e impactError) float64 { return e.worstShort }), "% off", atMost(2))
	b.add(title+"node-seconds", each(errs, func(e impactError) float64 { return e.nodes }), "% off", atMost(2))
	b.add(title+"GPU-seconds", each(errs, func(e impactError) float64 { return e.gpus }), "% off", atMost(2))

	j, err := journal.OpenReadOnly(runs[len(runs)-1].journal)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, j.Close()) }()
	replays, err := b.replayRates(j)
	if err != nil {
		return err
	}
	return b.timeImpact(ctx, "GPU fleet, ", j, replays)
}

// timeImpact times all that the command does with an open journal. That includes a replay, which finds the runs.
func (b *bench) timeImpact(ctx context.Context, title string, j *journal.Journal, replays []float64) error {
	info := j.Info()
	impacts, err := b.rates("impact", int(info.Last+1-info.First), func() error {
		m, err := history.NewStoppedReader(j).At(ctx, "", time.Now())
		if err == nil {
			_, err = impact.NewReader(j).Total(ctx, m, "", "", time.Now())
		}
		return err
	})
	b.add(title+"`impact`: time against replay's", inverses(ratios(impacts, replays)), "×", atMost(3))
	return err
}

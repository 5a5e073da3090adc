package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/test/lab"
)

// measureInLab returns the journal of rollbook's last run, even if a later row fails.
func (b *bench) measureInLab(ctx context.Context) (journal string, err error) {
	l, err := lab.Start(ctx, lab.Options{Progress: b.progress, WatchCache: true})
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, l.Stop()) }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	b.logf("adding %d nodes", b.nodes)
	f, err := newFleet(ctx, l, b.root, lab.Workload{StartDelay: driverStart})
	if err != nil {
		return "", err
	}
	if err := f.grow(ctx, b.nodes); err != nil {
		return "", err
	}
	var plain []outcome
	if b.wants(rowPlain, rowIdle, rowScale) {
		if plain, err = b.compare(ctx, f, rowPlain); err != nil {
			return "", err
		}
		journal = plain[0].journal
	}
	if b.wants(rowBudgets) {
		if err := f.addPDBs(ctx); err != nil {
			return journal, err
		}
		budgeted, err := b.compare(ctx, f, rowBudgets)
		if err != nil {
			return journal, err
		}
		journal = budgeted[0].journal
	}
	if b.wants(rowScale) {
		large, err := b.scale(ctx, f, plain)
		if err != nil {
			return journal, err
		}
		journal = large.journal
	}
	return journal, nil
}

// compare runs the upgraders in turn, and returns rollbook's outcomes. If the row is not wanted, rollbook runs alone.
func (b *bench) compare(ctx context.Context, f *fleet, r row) ([]outcome, error) {
	var ours, floors, peers []outcome
	for repeat := range max(b.repeats, b.peerRepeats) {
		var afterwards func(context.Context, *fleet, *controller) error
		if r == rowPlain && repeat == 0 && b.wants(rowIdle) {
			afterwards = b.measureIdle
		}
		for _, turn := range []struct {
			name     string
			runs     bool
			run      upgrader
			outcomes *[]outcome
		}{
			{"rollbook", repeat < b.repeats, b.rollbookOn(f, b.parallel, afterwards), &ours},
			{"the floor", repeat < b.repeats && b.wants(r), b.floorOn(f), &floors},
			{"k8s-operator-libs", repeat < b.peerRepeats && b.wants(r), b.peerOn(f, b.parallel), &peers},
		} {
			if !turn.runs {
				continue
			}
			if f.release > 1 {
				if err := f.spread(ctx); err != nil {
					return nil, err
				}
			}
			o, err := b.measureRun(ctx, f, turn.name, turn.run)
			if err != nil {
				return nil, err
			}
			*turn.outcomes = append(*turn.outcomes, o)
		}
	}
	b.logf("rollbook's requests: %s", byKind(ours[0].requests))
	if b.wants(r) {
		b.addComparison(r, ours, floors, peers)
	}
	return ours, nil
}

func (b *bench) addComparison(r row, ours, floors, peers []outcome) {
	title := fmt.Sprintf("%s nodes, no budgets: ", number(float64(b.nodes)))
	if r == rowBudgets {
		title = strings.Replace(title, "no budgets", "budgets", 1)
	}
	times := each(ours, outcome.seconds)
	b.add(title+"time", times, "s", target{})
	b.add(title+"the floor's time", each(floors, outcome.seconds), "s", target{})
	b.add(title+"the peer's time", each(peers, outcome.seconds), "s", target{})
	b.add(title+"time against the floor's", ratios(times, each(floors, outcome.seconds)), "×", atMost(1.15))
	b.add(title+"speed against the peer's", inverses(ratios(times, each(peers, outcome.seconds))), "×", atLeast(2.5))
	b.add(title+"requests a node, besides evictions", ratios(each(ours, outcome.besidesEvictions), []float64{float64(b.nodes)}), "", atMost(12))
	for _, m := range []struct {
		name  string
		value func(outcome) float64
		goal  target
	}{
		{"requests", outcome.allRequests, atMost(0.1)},
		{"evictions", outcome.evictions, under(1)},
		{"node-seconds cordoned", outcome.nodeSeconds, under(1)},
	} {
		b.add(title+m.name, each(ours, m.value), "", target{})
		b.add(title+"the peer's "+m.name, each(peers, m.value), "", target{})
		b.add(title+m.name+" against the peer's", ratios(each(ours, m.value), each(peers, m.value)), "×", m.goal)
	}
}

// scale grows the fleet, keeping the pods a node, and runs rollbook once.
func (b *bench) scale(ctx context.Context, f *fleet, small []outcome) (outcome, error) {
	b.logf("growing to %d nodes", b.scaleNodes)
	if err := errors.Join(f.removePDBs(ctx), f.grow(ctx, b.scaleNodes)); err != nil {
		return outcome{}, err
	}
	parallel := cmp.Or(b.scaleParallel, b.parallel*b.scaleNodes/b.nodes)
	large, err := b.measureRun(ctx, f, "rollbook", b.rollbookOn(f, parallel, nil))
	if err != nil {
		return large, err
	}
	b.logf("rollbook's requests: %s", byKind(large.requests))
	few, many := float64(b.nodes), float64(b.scaleNodes)
	b.add(fmt.Sprintf("%s nodes, %d at a time: time", number(many), parallel), []float64{large.seconds()}, "s", target{})
	for _, m := range []struct {
		name, unit string
		value      func(outcome) float64
	}{
		{"requests a node", "", outcome.allRequests},
		{"CPU time a node", "ms", func(o outcome) float64 { return milliseconds(o.cpu) }},
	} {
		before, after := ratios(each(small, m.value), []float64{few}), []float64{m.value(large) / many}
		b.add(number(few)+" nodes: "+m.name, before, m.unit, target{})
		b.add(number(many)+" nodes: "+m.name, after, m.unit, target{})
		b.add(fmt.Sprintf("%s nodes against %s: %s", number(many), number(few), m.name), ratios(after, before), "×", atMost(1.5))
	}
	return large, nil
}

func byKind(requests lab.Requests) string {
	counts := map[string]int{}
	for _, r := range requests {
		kind := strings.TrimSuffix(r.Verb+" "+r.Resource+"/"+r.Subresource, "/")
		if !r.Accepted() {
			kind += fmt.Sprintf(" (%d)", r.Code)
		}
		counts[kind]++
	}
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[kind], kind))
	}
	return strings.Join(parts, ", ")
}

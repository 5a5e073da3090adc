package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/test/lab"
)

const (
	// mistyped is in a tag that the lab's registry does not have.
	mistyped = "unpullable"
	// sameLoss is how long after a job has lost a pod further evictions count as the same loss.
	sameLoss = 2 * time.Second
)

// gpuOutcome is an outcome, with what it cost the workloads.
type gpuOutcome struct {
	outcome
	fewestReady, podsToMove int
}

func (o gpuOutcome) evictionsPerPod() float64 { return o.evictions() / float64(o.podsToMove) }

// jobLosses returns the most separate times at which any one job lost pods.
func (o gpuOutcome) jobLosses() (most float64) {
	losses, last := map[string]float64{}, map[string]time.Time{}
	for _, r := range o.requests {
		if job, _, _ := strings.Cut(r.Name, "-"); r.Evicts() && r.Accepted() && strings.HasPrefix(job, "job") {
			if r.Time.Sub(last[job]) > sameLoss {
				losses[job], last[job] = losses[job]+1, r.Time
			}
			most = max(most, losses[job])
		}
	}
	return most
}

// measureGPUFleet compares rollbook with the peer on a fleet that runs training and inference.
func (b *bench) measureGPUFleet(ctx context.Context) (err error) {
	l, err := lab.Start(ctx, lab.Options{Progress: b.progress, WatchCache: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Stop()) }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	g, err := b.newGPUFleet(ctx, l)
	if err != nil {
		return err
	}
	var ours, peers []gpuOutcome
	for repeat := range b.repeats + b.peerRepeats {
		name, run, outcomes := "rollbook", b.rollbookOn(g.fleet, gpuParallel, nil), &ours
		if repeat >= b.repeats {
			name, run, outcomes = "k8s-operator-libs", b.peerOn(g.fleet, gpuParallel), &peers
		}
		if err := g.placeWorkloads(ctx); err != nil {
			return err
		}
		o, err := b.measureRun(ctx, g.fleet, name, run)
		if err != nil {
			return err
		}
		if (gpuOutcome{outcome: o}).jobLosses() == 0 {
			return fmt.Errorf("the audit log shows no eviction of a job's pod by %s", name)
		}
		g.tracker.mu.Lock()
		*outcomes = append(*outcomes, gpuOutcome{o, g.fewestReady, g.appPods})
		g.tracker.mu.Unlock()
	}
	b.addGPUComparison(fmt.Sprintf("GPU fleet of %d nodes: ", len(g.nodes)), ours, peers)
	if err := b.measureImpact(ctx, ours); err != nil {
		return err
	}

	ourTypo, err := b.mistypeForRollbook(ctx, g)
	if err != nil {
		return err
	}
	b.add("GPU fleet, a mistyped tag: evictions and cordons", []float64{ourTypo.evictions + ourTypo.cordons}, "", atMost(0))
	if b.peerRepeats == 0 {
		return nil
	}
	peerTypo, err := b.mistypeForPeer(ctx, g)
	if err == nil {
		b.add("GPU fleet, a mistyped tag: the peer's evictions", []float64{peerTypo.evictions}, "", target{})
		b.add("GPU fleet, a mistyped tag: the peer's cordons", []float64{peerTypo.cordons}, "", target{})
	}
	return err
}

func (b *bench) addGPUComparison(title string, ours, peers []gpuOutcome) {
	for _, m := range []struct {
		name, unit string
		value      func(gpuOutcome) float64
		// goal is for the figure itself, and ratio for its share of the peer's.
		goal, ratio target
	}{
		{"time", "s", gpuOutcome.seconds, target{}, atMost(0.5)},
		{"node-seconds cordoned", "", gpuOutcome.nodeSeconds, target{}, atMost(0.25)},
		{"separate times at which a job loses pods", "", gpuOutcome.jobLosses, atMost(1), target{}},
		{"evictions for each pod that had to move", "", gpuOutcome.evictionsPerPod, atMost(1.05), target{}},
		{"fewest Ready replicas of a Deployment", "", func(o gpuOutcome) float64 { return float64(o.fewestReady) }, atLeast(fewestReplicas), target{}},
	} {
		b.add(title+m.name, each(ours, m.value), m.unit, m.goal)
		b.add(title+"the peer's "+m.name, each(peers, m.value), m.unit, target{})
		if m.ratio.met != nil {
			b.add(title+m.name+" against the peer's", ratios(each(ours, m.value), each(peers, m.value)), "×", m.ratio)
		}
	}
}

// typoOutcome is what an upgrader did for a tag that does not exist.
type typoOutcome struct{ evictions, cordons float64 }

// mistype gives the driver such a tag, and counts what the user has done once stopped returns. It then puts the last tag back.
func (g *gpuFleet) mistype(ctx context.Context, user lab.User, stopped func(context.Context) error) (typoOutcome, error) {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	began := time.Now()
	if err := g.SetImage(ctx, driverNamespace, driverName, driverName+":"+mistyped); err != nil {
		return typoOutcome{}, err
	}
	if err := stopped(ctx); err != nil {
		return typoOutcome{}, err
	}
	requests, err := g.requestsSince(ctx, user, began)
	g.tracker.mu.Lock()
	o := typoOutcome{outcome{requests: requests}.evictions(), float64(g.tracker.cordons)}
	g.tracker.mu.Unlock()
	return o, errors.Join(err, g.SetImage(ctx, driverNamespace, driverName, g.image()))
}

func (b *bench) mistypeForRollbook(ctx context.Context, g *gpuFleet) (typoOutcome, error) {
	if err := g.placeWorkloads(ctx); err != nil {
		return typoOutcome{}, err
	}
	c, err := b.startController(ctx, "rollbook-mistyped", filepath.Join(b.dir, "rollbook-mistyped"), g.Kubeconfig(lab.Rollbook))
	if err != nil {
		return typoOutcome{}, err
	}
	defer c.kill()
	untilPhase := func(ctx context.Context, phases ...string) error {
		return c.untilRollout(ctx, func(r client.Rollout) bool { return slices.Contains(phases, r.Phase) })
	}
	o, err := g.mistype(ctx, lab.Rollbook, func(ctx context.Context) error { return untilPhase(ctx, "Stalled", "Halted") })
	if err != nil {
		return o, err
	}
	return o, errors.Join(untilPhase(ctx, "Complete"), c.stop(ctx))
}

// mistypeForPeer leaves the fleet with broken drivers, so it comes last. The peer has stopped when all its slots have one.
func (b *bench) mistypeForPeer(ctx context.Context, g *gpuFleet) (typoOutcome, error) {
	p, err := b.startPeer(ctx, g.fleet, gpuParallel)
	if err != nil {
		return typoOutcome{}, err
	}
	defer p.kill()
	return g.mistype(ctx, peerUser, func(ctx context.Context) error {
		return g.tracker.await(ctx, func() bool {
			broken := 0
			for _, pods := range g.tracker.podsOn {
				for _, pod := range pods {
					if strings.Contains(pod.Spec.Containers[0].Image, mistyped) {
						broken++
					}
				}
			}
			return broken >= gpuParallel
		})
	})
}

package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/test/bench/standin"
)

// ceiling is the real binary in the middle of a rollout on the stand-in.
type ceiling struct {
	*bench
	cluster    *standin.Server
	controller *controller
	title      string
}

// measureCeiling measures the row ceiling, paced or pools. For the last two it skips relists, rotations and
// restarts, which do not depend on the spec.
func (b *bench) measureCeiling(ctx context.Context, r row) error {
	shape := map[row]standin.Shape{rowPaced: standin.Paced, rowPools: standin.Pools}[r]
	b.logf("serving %d nodes and %d pods, each of %d bytes in JSON", b.ceilingNodes, b.ceilingPods, standin.PodSize())
	// The stand-in's own garbage collections would be counted as rollbook's delays.
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	c := ceiling{bench: b, cluster: standin.Start(b.ceilingNodes, b.ceilingPods, b.parallel, shape)}
	defer c.cluster.Close()
	c.title = fmt.Sprintf("%s nodes, %s pods: ", number(float64(b.ceilingNodes)), number(float64(b.ceilingPods)))
	switch shape {
	case standin.Paced:
		c.title = number(float64(b.ceilingNodes)) + " nodes, by wave and zone: "
	case standin.Pools:
		c.title = number(float64(b.ceilingNodes)) + " nodes, 50 rollouts, 10 NodeBudgets: "
	}
	dir, kubeconfig := filepath.Join(b.dir, string(r)), filepath.Join(b.dir, "standin.kubeconfig")
	err := c.cluster.WriteKubeconfig(kubeconfig)
	if err != nil {
		return err
	}
	if c.controller, err = b.startController(ctx, string(r), dir, kubeconfig); err != nil {
		return err
	}
	defer c.controller.kill()
	// A run begins by tainting every node. The measurements start after that.
	if _, err := c.peakUntil(ctx, func(t standin.Stats) bool { return t.Tainted == b.ceilingNodes }); err != nil {
		return err
	}
	started, err := c.controller.api.Journal(ctx)
	if err != nil {
		return err
	}
	used, err := c.controller.usage()
	if err != nil {
		return err
	}
	b.logf("listed and tainted with %s of CPU time", used.cpu)
	err = errors.Join(c.measureReactions(ctx), c.measureCommands(ctx))
	if r == rowCeiling {
		err = errors.Join(err, c.measureRelists(ctx))
	}
	if stopErr := c.controller.stop(ctx); stopErr != nil {
		return errors.Join(err, stopErr)
	}
	c.cluster.SetUnavailable()
	// The witness needs a real API server, so the audit checks this run. It must come before the restarts, which pad the journal.
	if auditErr := auditFolder(ctx, dir); auditErr != nil || r != rowCeiling {
		return errors.Join(err, auditErr)
	}
	return errors.Join(err, c.measureRestarts(ctx, dir, started.Last+1, kubeconfig))
}

// peakUntil returns the most resident memory that was seen while waiting.
func (c ceiling) peakUntil(ctx context.Context, reached func(standin.Stats) bool) (peak float64, err error) {
	err = c.controller.until(ctx, func(context.Context) error {
		used, err := c.controller.usage()
		peak = max(peak, used.resident)
		if t := c.cluster.Stats(); err == nil && !reached(t) {
			return fmt.Errorf("%d nodes are tainted and %d released", t.Tainted, t.Released)
		}
		return err
	})
	return peak, err
}

// watchWindow returns the reactions and the peak of memory while the next nodes are upgraded.
func (c ceiling) watchWindow(ctx context.Context) (reactions []time.Duration, peak float64, err error) {
	from := c.cluster.Stats()
	if from.Released+c.window > c.ceilingNodes {
		return nil, 0, errors.New("the ceiling's rollout would end before it is measured; raise -ceiling-nodes")
	}
	before, _ := c.controller.usage()
	if peak, err = c.peakUntil(ctx, func(t standin.Stats) bool { return t.Released >= from.Released+c.window }); err != nil {
		return nil, 0, err
	}
	after, err := c.controller.usage()
	if reactions = c.cluster.Stats().Reactions[len(from.Reactions):]; len(reactions) == 0 {
		return nil, 0, errors.New("the stand-in timed no reaction; raise -window")
	}
	c.logf("%d reactions, median %.1f ms, p99 %.1f ms; %s of CPU time a node",
		len(reactions), median(each(reactions, milliseconds)), p99(reactions), (after.cpu-before.cpu)/time.Duration(c.window))
	return reactions, peak, err
}

func (c ceiling) measureReactions(ctx context.Context) error {
	var alone, withReaders, resident, answers []float64
	for range c.repeats {
		reactions, peak, err := c.watchWindow(ctx)
		if err != nil {
			return err
		}
		alone, resident = append(alone, p99(reactions)), append(resident, peak)

		stop := c.startReaders(ctx)
		reactions, _, err = c.watchWindow(ctx)
		waits, readErr := stop()
		if err = errors.Join(err, readErr); err != nil {
			return err
		}
		withReaders, answers = append(withReaders, p99(reactions)), append(answers, p99(waits))
	}
	c.add(c.title+"fact to request, p99", alone, "ms", atMost(50))
	prefix := fmt.Sprintf("with %d readers, ", c.readers)
	c.add(c.title+prefix+"fact to request, p99", withReaders, "ms", target{})
	c.add(c.title+prefix+"that p99 against none", ratios(withReaders, alone), "×", under(2))
	c.add(c.title+prefix+"their answers, p99", answers, "ms", target{})
	c.add(c.title+"resident memory, peak during a rollout", resident, "MiB", atMost(300))
	return nil
}

// measureCommands times the whole command, from the start of its process.
func (c ceiling) measureCommands(ctx context.Context) error {
	for _, command := range []string{"status", "why"} {
		var times []float64
		for i := range 3 * c.repeats {
			args, want := []string{command, "--server", c.controller.url}, standin.Rollout
			if command == "why" {
				want = standin.NodeName(i * c.ceilingNodes / (3 * c.repeats))
				args = append(args, want)
			}
			began := time.Now()
			output, err := c.command(ctx, c.rollbook, args...).CombinedOutput()
			times = append(times, milliseconds(time.Since(began)))
			if err != nil || !strings.Contains(string(output), want) {
				return errors.Join(fmt.Errorf("rollbook %s did not mention %s: %s", command, want, output), err)
			}
		}
		c.add(c.title+"`"+command+"`", times, "ms", atMost(100))
	}
	return nil
}

func (c ceiling) measureRelists(ctx context.Context) error {
	var peaks []float64
	for range c.repeats {
		watches := c.cluster.Stats().PodWatches
		c.cluster.ExpireWatches()
		peak, err := c.peakUntil(ctx, func(t standin.Stats) bool { return t.PodWatches > watches })
		if err != nil {
			return err
		}
		if err := c.controller.untilRollout(ctx, func(client.Rollout) bool { return true }); err != nil {
			return err
		}
		used, err := c.controller.usage()
		if err != nil {
			return err
		}
		peaks = append(peaks, max(peak, used.resident))
	}
	c.add(c.title+"resident memory, peak during a relist", peaks, "MiB", atMost(600))
	return nil
}

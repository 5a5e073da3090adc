package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"runtime/debug"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rollbook/rollbook/test/bench/standin"
	"github.com/rollbook/rollbook/test/host"
	"github.com/rollbook/rollbook/test/lab"
)

// measureStalled measures the row stalled: a rollout at the ceiling under a memory cap, in turn without and with slow readers.
func (b *bench) measureStalled(ctx context.Context) (err error) {
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	c := ceiling{bench: b, cluster: standin.Start(b.ceilingNodes, b.ceilingPods, b.parallel, standin.Plain)}
	defer c.cluster.Close()
	c.title = fmt.Sprintf("%s nodes, %s slow or stalled readers: ", number(float64(b.ceilingNodes)), number(float64(b.stalledReaders)))
	dir, kubeconfig := filepath.Join(b.dir, string(rowStalled)), filepath.Join(b.dir, "standin.kubeconfig")
	ops, err := lab.FreeAddress()
	if err = errors.Join(err, c.cluster.WriteKubeconfig(kubeconfig)); err != nil {
		return err
	}
	if c.controller, err = b.startController(ctx, string(rowStalled), dir, kubeconfig, "--ops-listen", ops); err != nil {
		return err
	}
	defer c.controller.kill()
	if b.memoryCap > 0 {
		remove, capErr := capMemory(c.controller.cmd.Process.Pid, b.memoryCap<<20)
		defer func() {
			c.controller.kill()
			err = errors.Join(err, remove())
		}()
		if capErr != nil {
			return fmt.Errorf("cannot cap rollbook's memory: %w; run as root, or give -memory-cap 0", capErr)
		}
	}
	if _, err := c.peakUntil(ctx, func(t standin.Stats) bool { return t.Tainted == b.ceilingNodes }); err != nil {
		return err
	}
	if err := errors.Join(c.compareWithStalled(ctx, "http://"+ops), c.controller.stop(ctx)); err != nil {
		return err
	}
	return auditFolder(ctx, dir)
}

func (c ceiling) compareWithStalled(ctx context.Context, ops string) error {
	var alone, crowded, resident, refused, statuses, probes []float64
	for range c.repeats {
		took, _, err := c.timeWindow(ctx)
		if err != nil {
			return err
		}
		alone = append(alone, took)
		journal, err := c.controller.api.Journal(ctx)
		if err != nil {
			return err
		}

		reading, stop := context.WithCancel(ctx)
		readers := c.startSlowReaders(reading, ops, journal.Last)
		var status, probe time.Duration
		var users errgroup.Group
		users.Go(func() (err error) {
			status, err = slowest(reading, func() error { return c.askStatus(ctx) })
			return err
		})
		users.Go(func() (err error) {
			probe, err = slowest(reading, func() error { return askOps(ctx, ops) })
			return err
		})
		took, peak, err := c.timeWindow(ctx)
		stop()
		readers.Wait()
		if err = errors.Join(err, users.Wait()); err != nil {
			return err
		}
		c.logf("%.1f s without readers and %.1f s with them; they got %d answers and %d refusals", alone[len(alone)-1], took, readers.answered.Load(), readers.refused.Load())
		crowded, resident, refused = append(crowded, took), append(resident, peak), append(refused, float64(readers.refused.Load()))
		statuses, probes = append(statuses, milliseconds(status)), append(probes, milliseconds(probe))
	}
	window := fmt.Sprintf("time for %d nodes", c.window)
	c.add(c.title+window+" with none", alone, "s", target{})
	c.add(c.title+window, crowded, "s", target{})
	c.add(c.title+"that time against none", ratios(crowded, alone), "×", under(2))
	c.add(c.title+"resident memory, peak", resident, "MiB", under(1024))
	c.add(c.title+"requests refused", refused, "", target{})
	c.add(c.title+"the slowest `status` beside them", statuses, "ms", target{})
	c.add(c.title+"the slowest probes and scrape beside them", probes, "ms", under(5000))
	return nil
}

// timeWindow returns the seconds that the next nodes take to be upgraded, and the peak of memory meanwhile.
func (c ceiling) timeWindow(ctx context.Context) (seconds, peak float64, err error) {
	began := time.Now()
	_, peak, err = c.watchWindow(ctx)
	return time.Since(began).Seconds(), peak, err
}

// slowest calls ask once a second until ctx ends or it fails, and returns the longest that it took.
func slowest(ctx context.Context, ask func() error) (time.Duration, error) {
	var times []time.Duration
	for {
		began := time.Now()
		if err := ask(); err != nil {
			return 0, err
		}
		if times = append(times, time.Since(began)); pause(ctx, time.Second) != nil {
			return slices.Max(times), nil //nolint:nilerr // The end of ctx is how it is stopped.
		}
	}
}

func (c ceiling) askStatus(ctx context.Context) error {
	if output, err := c.command(ctx, c.rollbook, "status", "--server", c.controller.url).CombinedOutput(); err != nil {
		return fmt.Errorf("rollbook status: %w: %s", err, output)
	}
	return nil
}

// askOps asks as the kubelet does, on a new connection each time.
func askOps(ctx context.Context, ops string) error {
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	return errors.Join(host.Get(ctx, client, ops+"/healthz"), host.Get(ctx, client, ops+"/readyz"), host.Get(ctx, client, ops+"/metrics"))
}

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/test/bench/standin"
)

// measureSummary upgrades every node of the ceiling, and then restarts rollbook with a retention that drops the run at once.
// So the summary is made while rollbook also lists the cluster, which is when it has the least memory to spare.
func (b *bench) measureSummary(ctx context.Context) error {
	// Only the journal of the rollout matters here, so it goes as fast as it can.
	cluster := standin.Start(b.ceilingNodes, b.ceilingPods, max(b.parallel, b.ceilingNodes/50), standin.Plain)
	defer cluster.Close()
	dir, kubeconfig := filepath.Join(b.dir, string(rowSummary)), filepath.Join(b.dir, "standin.kubeconfig")
	if err := cluster.WriteKubeconfig(kubeconfig); err != nil {
		return err
	}
	first, err := b.startController(ctx, "summary-rollout", dir, kubeconfig)
	if err != nil {
		return err
	}
	defer first.kill()
	err = first.untilRollout(ctx, func(r client.Rollout) bool {
		return r.Phase == "Complete" && cluster.Stats().Released >= b.ceilingNodes
	})
	if err := errors.Join(err, first.stop(ctx)); err != nil {
		return err
	}

	began, peak := time.Now(), 0.0
	second, err := b.startController(ctx, "summary", dir, kubeconfig, "--retain-age", "1s")
	if err != nil {
		return err
	}
	defer second.kill()
	var files []string
	err = second.until(ctx, func(context.Context) error {
		used, err := second.usage()
		peak = max(peak, used.resident)
		if files, _ = filepath.Glob(filepath.Join(dir, "*.summary")); err == nil && len(files) == 0 {
			return errors.New("the run has no summary yet")
		}
		return err
	})
	if err != nil {
		return err
	}
	took := time.Since(began)
	file, err := os.Stat(files[0])
	if err != nil {
		return err
	}
	title := fmt.Sprintf("The summary of a run over %s nodes, %s pods: ", number(float64(b.ceilingNodes)), number(float64(b.ceilingPods)))
	b.add(title+"time from the start of the process", []float64{took.Seconds()}, "s", target{})
	b.add(title+"resident memory, peak", []float64{peak}, "MiB", atMost(800))
	b.add(title+"its file", []float64{float64(file.Size()) / (1 << 10)}, "KiB", target{})
	return second.stop(ctx)
}

package main

import (
	"context"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/rollbook/rollbook/test/bench/standin"
)

// measureCeilingChurn replaces pods on the stand-in, which keeps up with any rate.
func (b *bench) measureCeilingChurn(ctx context.Context) error {
	cluster := standin.Start(b.ceilingNodes, b.ceilingPods, b.parallel, standin.Plain)
	defer cluster.Close()
	cluster.FinishRollout()
	kubeconfig := filepath.Join(b.dir, "standin.kubeconfig")
	if err := cluster.WriteKubeconfig(kubeconfig); err != nil {
		return err
	}
	return b.measureChurn(ctx, churnCluster{
		row: rowCeilingChurn, kubeconfig: kubeconfig, node: standin.NodeName(0),
		title: fmt.Sprintf("Churn among %s pods: ", number(float64(b.ceilingPods))),
		load: func(ctx context.Context, replaced *atomic.Int64) error {
			for i, began := 0, time.Now(); ; i++ {
				if err := pace(ctx, began, i, b.churnRate); err != nil {
					return err
				}
				cluster.ReplaceOldestPod()
				replaced.Add(1)
			}
		},
	})
}

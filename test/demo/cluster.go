package main

import (
	"context"
	"fmt"
	"time"

	"github.com/rollbook/rollbook/test/lab"
)

const (
	nodes       = 18
	zoneKey     = "topology.kubernetes.io/zone"
	rolloutName = "gpu-driver"
	newImage    = "driver:v2"
	// mistypedImage is one that the lab's nodes cannot pull.
	mistypedImage = "driver:v2-typo"
	// shownNode is the node whose events are printed.
	shownNode = "gpu-07"
	// cordonedNode is deferred by the rollout, so that "rollbook why" has something to explain.
	cordonedNode = "gpu-13"

	rollout = `
apiVersion: rollbook.dev/v1alpha1
kind: NodeRollout
metadata: {name: ` + rolloutName + `}
spec:
  daemonSets:
  - {namespace: gpu, names: [driver]}
  prepare: {images: true}
  maxParallel: 4
  waves:
  - {name: canary, size: 1, soak: 3s}
  topology:
  - {key: ` + zoneKey + `, maxUnavailable: 3, oneAtATime: true}`
)

// populate adds GPU nodes, a driver DaemonSet and two workloads, one of them with a PodDisruptionBudget.
func populate(ctx context.Context, l *lab.Lab) error {
	heading(fmt.Sprintf("Adding %d nodes in three zones, a driver DaemonSet, workloads and a disruption budget. %s is cordoned by hand.", nodes, cordonedNode))
	fleet := lab.Nodes(nodes, lab.Node{Name: "gpu", GPUs: 2})
	for i := range fleet {
		fleet[i].Labels = map[string]string{zoneKey: []string{"east", "north", "west"}[i%3]}
	}
	for _, step := range []func() error{
		func() error { return l.AddNodes(ctx, fleet...) },
		func() error {
			return l.AddDaemonSet(ctx, lab.Workload{Namespace: "gpu", Name: "driver", StartDelay: time.Second})
		},
		func() error {
			return l.AddDeployment(ctx, lab.Workload{
				Namespace: "ml", Name: "inference", Replicas: nodes, GPUs: 1, StartDelay: time.Second / 2, StopDelay: time.Second / 2,
			})
		},
		func() error {
			return l.AddDeployment(ctx, lab.Workload{Namespace: "ml", Name: "gateway", Replicas: 10})
		},
		func() error { return l.WaitReady(ctx, "gpu", "driver", nodes) },
		func() error { return l.WaitReady(ctx, "ml", "inference", nodes) },
		func() error { return l.WaitReady(ctx, "ml", "gateway", 10) },
		func() error {
			return l.SetPDB(ctx, lab.PDB{Namespace: "ml", App: "inference", MaxUnavailable: "2"})
		},
		func() error {
			// A PDB allows no disruption until Kubernetes has counted its pods, and plan would
			// report it as blocking.
			_, err := l.Kubectl(ctx, "-n", "ml", "wait", "pdb", "--all", "--for=jsonpath={.status.disruptionsAllowed}=2")
			return err
		},
		func() error { return l.Cordon(ctx, cordonedNode) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

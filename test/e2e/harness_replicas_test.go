package e2e

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollbook/rollbook/test/lab"
)

// addWebOnEachNode adds the nodes and their driver, with one Ready replica of apps/web on each, which takes the node's only GPU.
// The replicas are Manual, so a replacement is not Ready until the test says so.
func (c *cluster) addWebOnEachNode(nodes int) {
	c.t.Helper()
	c.addDriverWithGPUs(nodes, 1)
	c.must(c.AddDeployment(c.ctx, lab.Workload{Namespace: apps, Name: "web", Replicas: int32(nodes), GPUs: 1, Manual: true}))
	for range nodes {
		c.makeReplicaReady(c.waitPendingReplica())
	}
}

// addSpareNode adds the node spare, with room for evicted pods. Its driver has the present image, so no rollout drains it.
func (c *cluster) addSpareNode() {
	c.t.Helper()
	c.must(c.WaitDaemonSetsObserved(c.ctx))
	c.must(c.AddNodes(c.ctx, lab.Node{Name: "spare", GPUs: 8}))
	c.must(lab.Wait(c.ctx, func(ctx context.Context) error {
		pod, err := c.PodOn(ctx, gpu, driver, "spare")
		if err == nil && !lab.IsReady(pod) {
			return fmt.Errorf("pod %s is not Ready", pod.Name)
		}
		return err
	}))
}

// waitPendingReplica waits for a replica of web that is on a node and has yet to start.
func (c *cluster) waitPendingReplica() (pod corev1.Pod) {
	c.t.Helper()
	c.eventually(func(ctx context.Context) error {
		pods, err := c.Pods(ctx, apps, "web")
		if err != nil {
			return err
		}
		for _, pod = range pods {
			if pod.Spec.NodeName != "" && pod.Status.Phase == corev1.PodPending && pod.DeletionTimestamp == nil {
				return nil
			}
		}
		return fmt.Errorf("none of the %d replicas waits to start", len(pods))
	})
	return pod
}

func (c *cluster) makeReplicaReady(pod corev1.Pod) {
	c.t.Helper()
	c.must(c.SetPodState(c.ctx, pod.Namespace, pod.Name, lab.PodState{Ready: true}))
}

// fewestReady returns the lowest number of Ready pods that the app has had since it first had all its replicas.
func (c *cluster) fewestReady(app string, replicas int) int {
	c.t.Helper()
	var counts []int
	ready := map[types.UID]bool{}
	for _, v := range c.witnessHistory().Pods {
		if pod := v.Object; pod.Labels["app"] == app {
			ready[pod.UID] = !v.Gone && lab.IsReady(pod)
			maps.DeleteFunc(ready, func(_ types.UID, is bool) bool { return !is })
			if counts != nil || len(ready) == replicas {
				counts = append(counts, len(ready))
			}
		}
	}
	return slices.Min(counts)
}

// setPDBAndWait sets a PDB, and waits until it allows that many evictions. A new one allows none until Kubernetes has counted its pods.
func (c *cluster) setPDBAndWait(pdb lab.PDB, allowed int32) {
	c.t.Helper()
	c.must(c.SetPDB(c.ctx, pdb))
	c.eventually(func(ctx context.Context) error {
		live, err := c.Client.PolicyV1().PodDisruptionBudgets(pdb.Namespace).Get(ctx, pdb.App, metav1.GetOptions{})
		if err == nil && live.Status.DisruptionsAllowed != allowed {
			return fmt.Errorf("the PDB %s allows %d evictions, want %d", pdb.App, live.Status.DisruptionsAllowed, allowed)
		}
		return err
	})
}

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/test/lab"
)

// The GPU fleet has a pool for training and one for inference. Without pools, the scheduler would
// spread inference pods over every node, and leave no whole node for a training pod.
const (
	gpuParallel = 8
	gpusPerNode = 8
	// freeNodes is for each pool.
	freeNodes = 4

	nodesPerJob = 4
	jobLabel    = "training-job"

	inferenceNodes = 16
	// Each of the models is a Deployment with a replica for each inference node. They leave two GPUs of a node free, so an evicted pod can land on an outdated one.
	models = 6
	// fewestReplicas is what the default workloads.maxUnavailable leaves of a model.
	fewestReplicas = inferenceNodes * 3 / 4
)

// gpuFleet is a fleet that runs training and inference, and whose nodes take time to pull the driver.
type gpuFleet struct {
	*fleet
	jobs             int
	pull, modelStart time.Duration
	free             []string

	// These are guarded by the tracker's lock. pulled has each node's images.
	pulled map[nodeImage]bool
	// ready counts the Ready replicas of each model, and fewestReady is the lowest that any has had.
	ready       map[string]int
	fewestReady int
}

type nodeImage struct{ node, image string }

func (b *bench) newGPUFleet(ctx context.Context, l *lab.Lab) (*gpuFleet, error) {
	f, err := newFleet(ctx, l, b.root, lab.Workload{Manual: true})
	if err != nil {
		return nil, err
	}
	f.tagSuffix = lab.SlowImage("", b.pull)
	f.moreSpec = "  prepare: {images: true}\n  workloads: {together: [" + jobLabel + "]}"
	g := &gpuFleet{fleet: f, jobs: b.gpuJobs, pull: b.pull, modelStart: b.modelStart, pulled: map[nodeImage]bool{}, ready: map[string]int{}}
	f.tracker.mu.Lock()
	f.tracker.onPod = func(old, pod *corev1.Pod) {
		g.countReplicas(old, pod)
		g.runKubelet(ctx, old, pod)
	}
	f.tracker.mu.Unlock()
	return g, g.addNodes(ctx)
}

// addNodes shuffles the nodes' names, so that an upgrader which goes by name meets the kinds of node in no special order.
func (g *gpuFleet) addNodes(ctx context.Context) error {
	training := g.jobs*nodesPerJob + freeNodes
	numbers := rand.New(rand.NewPCG(1, 1)).Perm(training + inferenceNodes + freeNodes)
	for i, number := range numbers {
		node := lab.Node{Name: fmt.Sprintf("gpu-%02d", number+1), GPUs: gpusPerNode, Labels: map[string]string{"pool": "inference"}}
		if i < training {
			node.Labels["pool"] = "training"
		}
		if err := g.AddNodes(ctx, node); err != nil {
			return err
		}
		if g.nodes = append(g.nodes, node.Name); i < freeNodes || i >= len(numbers)-freeNodes {
			g.free = append(g.free, node.Name)
		}
	}
	return g.settle(ctx)
}

// runKubelet starts a driver's pod once its node has the image. That is the same for every upgrader: the node pulls unless a pull pod has.
func (g *gpuFleet) runKubelet(ctx context.Context, old, pod *corev1.Pod) {
	if pod == nil || pod.Namespace != driverNamespace {
		return
	}
	image := nodeImage{pod.Spec.NodeName, pod.Spec.Containers[0].Image}
	if pod.Labels["app"] != driverName {
		g.pulled[image] = g.pulled[image] || slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.ImageID != "" })
		return
	}
	delay := driverStart
	if !g.pulled[image] && strings.HasSuffix(image.image, g.tagSuffix) {
		delay += g.pull
	}
	if old == nil && !strings.Contains(image.image, mistyped) {
		// A pod that fails to start keeps the run from ending, and that is reported.
		time.AfterFunc(delay, func() { _ = g.SetPodState(ctx, pod.Namespace, pod.Name, lab.PodState{Ready: true}) })
	}
}

func (g *gpuFleet) countReplicas(old, pod *corev1.Pod) {
	model := cmp.Or(pod, old)
	if model == nil || model.Namespace != appNamespace || model.Labels[jobLabel] != "" {
		return
	}
	name := model.Labels["app"]
	if pod != nil && serves(pod) {
		g.ready[name]++
	}
	if old != nil && serves(old) {
		g.ready[name]--
		g.fewestReady = min(g.fewestReady, g.ready[name])
	}
}

// placeWorkloads starts the workloads anew on all but the free nodes, so that each run begins alike.
func (g *gpuFleet) placeWorkloads(ctx context.Context) error {
	apps, all := g.Client.AppsV1(), metav1.ListOptions{}
	g.appPods = 0
	err := errors.Join(
		apps.Deployments(appNamespace).DeleteCollection(ctx, metav1.DeleteOptions{}, all),
		apps.StatefulSets(appNamespace).DeleteCollection(ctx, metav1.DeleteOptions{}, all),
	)
	for _, step := range []func(context.Context) error{g.settle, g.onFreeNodes(g.Cordon), g.addWorkloads, g.settle, g.onFreeNodes(g.Uncordon)} {
		if err == nil {
			err = step(ctx)
		}
	}
	if err != nil {
		return err
	}
	return g.tracker.await(ctx, func() bool {
		g.fewestReady, g.tracker.cordons = inferenceNodes, 0
		return len(g.tracker.cordoned) == 0
	})
}

func (g *gpuFleet) onFreeNodes(change func(context.Context, string) error) func(context.Context) error {
	return func(ctx context.Context) (err error) {
		for _, node := range g.free {
			err = errors.Join(err, change(ctx, node))
		}
		return err
	}
}

// addWorkloads uses a StatefulSet for each job. A Job would wait longer after each eviction before it replaces a pod, which would hide the next restart.
func (g *gpuFleet) addWorkloads(ctx context.Context) (err error) {
	g.appPods = g.jobs*nodesPerJob + models*inferenceNodes
	for i := range g.jobs {
		name := fmt.Sprintf("job%d", i+1)
		err = errors.Join(err, g.AddStatefulSet(ctx, lab.Workload{
			Namespace: appNamespace, Name: name, Image: appImage, Labels: map[string]string{jobLabel: name}, Replicas: nodesPerJob,
			GPUs: gpusPerNode, NodeSelector: map[string]string{"pool": "training"}, StartDelay: time.Second / 2, StopDelay: time.Second / 2,
		}))
	}
	for i := range models {
		err = errors.Join(err, g.AddDeployment(ctx, lab.Workload{
			Namespace: appNamespace, Name: fmt.Sprintf("model%d", i+1), Image: appImage, Replicas: inferenceNodes,
			GPUs: 1, NodeSelector: map[string]string{"pool": "inference"}, StartDelay: g.modelStart, StopDelay: time.Second / 2,
		}))
	}
	return err
}

package main

import (
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

// tracker watches the lab's nodes, pods and PDBs. It decides when a run is over, the same way for every
// upgrader. The floor also uses it as its cache.
type tracker struct {
	mu sync.Mutex
	// changed is closed at the next change.
	changed chan struct{}
	podsOn  map[string]map[string]*corev1.Pod
	// serving counts the Ready pods that are not being deleted, by image. notServing counts all other pods.
	serving    map[string]int
	notServing int
	pdbs       map[string]*policyv1.PodDisruptionBudget
	// cordoned has the time at which each node's cordon was seen. cordonedTime is the total time of the cordons that were lifted.
	cordoned     map[string]time.Time
	cordonedTime time.Duration
	// cordons counts the cordons that were seen.
	cordons int
	// onPod, if set, is called with the tracker locked after each change to a pod that has a node. old is nil for a new pod, and pod for a deleted one.
	onPod func(old, pod *corev1.Pod)
}

// startTracker starts watches that run until ctx ends.
func startTracker(ctx context.Context, client kubernetes.Interface) (*tracker, error) {
	v := &tracker{
		changed: make(chan struct{}), podsOn: map[string]map[string]*corev1.Pod{}, serving: map[string]int{},
		pdbs: map[string]*policyv1.PodDisruptionBudget{}, cordoned: map[string]time.Time{},
	}
	factory := informers.NewSharedInformerFactory(client, 0)
	err := errors.Join(
		handle(v, factory.Core().V1().Nodes().Informer(), v.node),
		handle(v, factory.Core().V1().Pods().Informer(), v.pod),
		handle(v, factory.Policy().V1().PodDisruptionBudgets().Informer(), func(b *policyv1.PodDisruptionBudget, _ bool) { v.pdbs[b.Name] = b }),
	)
	factory.Start(ctx.Done())
	return v, err
}

func handle[T any](v *tracker, informer cache.SharedIndexInformer, take func(object T, exists bool)) error {
	seen := func(object any, exists bool) {
		if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = tombstone.Obj
		}
		if typed, ok := object.(T); ok {
			v.mu.Lock()
			defer v.mu.Unlock()
			take(typed, exists)
			close(v.changed)
			v.changed = make(chan struct{})
		}
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { seen(object, true) },
		UpdateFunc: func(_, object any) { seen(object, true) },
		DeleteFunc: func(object any) { seen(object, false) },
	})
	return err
}

func (v *tracker) node(node *corev1.Node, _ bool) {
	if since, was := v.cordoned[node.Name]; was && !node.Spec.Unschedulable {
		v.cordonedTime += time.Since(since)
		delete(v.cordoned, node.Name)
	} else if !was && node.Spec.Unschedulable {
		v.cordoned[node.Name] = time.Now()
		v.cordons++
	}
}

func (v *tracker) pod(pod *corev1.Pod, exists bool) {
	node := pod.Spec.NodeName
	if node == "" {
		return
	}
	old := v.podsOn[node][pod.Name]
	if old != nil {
		v.count(old, -1)
		delete(v.podsOn[node], pod.Name)
	}
	if exists {
		if v.podsOn[node] == nil {
			v.podsOn[node] = map[string]*corev1.Pod{}
		}
		v.podsOn[node][pod.Name] = pod
		v.count(pod, 1)
	}
	if v.onPod != nil {
		v.onPod(old, v.podsOn[node][pod.Name])
	}
}

func (v *tracker) count(pod *corev1.Pod, by int) {
	if serves(pod) {
		v.serving[pod.Spec.Containers[0].Image] += by
	} else {
		v.notServing += by
	}
}

func serves(pod *corev1.Pod) bool {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			return c.Status == corev1.ConditionTrue && pod.DeletionTimestamp == nil
		}
	}
	return false
}

// await waits until condition is true. It calls condition with the tracker locked, at once and after every change.
func (v *tracker) await(ctx context.Context, condition func() bool) error {
	for {
		v.mu.Lock()
		done, changed := condition(), v.changed
		v.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

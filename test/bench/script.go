package main

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

// floor is a minimal script, whose time is the lower bound for an upgrade: it cordons, evicts, deletes and uncordons on watch
// events, with no journal and no checks.
type floor struct {
	client  kubernetes.Interface
	tracker *tracker
	image   string
}

func (f floor) roll(ctx context.Context, nodes []string, parallel int) error {
	slots, ctx := errgroup.WithContext(ctx)
	slots.SetLimit(parallel)
	for _, node := range nodes {
		slots.Go(func() error { return f.upgrade(ctx, node) })
	}
	return slots.Wait()
}

func (f floor) upgrade(ctx context.Context, node string) error {
	if err := f.cordon(ctx, node, true); err != nil {
		return err
	}
	if err := f.drain(ctx, node); err != nil {
		return err
	}
	for {
		var driver *corev1.Pod
		err := f.tracker.await(ctx, func() bool {
			for _, pod := range f.tracker.podsOn[node] {
				if pod.Namespace == driverNamespace && serves(pod) {
					driver = pod
				}
			}
			return driver != nil
		})
		if err != nil {
			return err
		}
		if driver.Spec.Containers[0].Image == f.image {
			return f.cordon(ctx, node, false)
		}
		if err := f.client.CoreV1().Pods(driver.Namespace).Delete(ctx, driver.Name, metav1.DeleteOptions{}); err != nil {
			return err
		}
		if err := f.tracker.await(ctx, func() bool { return f.tracker.podsOn[node][driver.Name] == nil }); err != nil {
			return err
		}
	}
}

func (f floor) cordon(ctx context.Context, node string, on bool) error {
	patch := fmt.Appendf(nil, `{"spec": {"unschedulable": %t}}`, on)
	_, err := f.client.CoreV1().Nodes().Patch(ctx, node, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// drain evicts each pod as soon as it is seen, and returns once the node has none.
func (f floor) drain(ctx context.Context, node string) error {
	evictions, evicting := errgroup.WithContext(ctx)
	asked := map[string]bool{}
	err := f.tracker.await(evicting, func() bool {
		pods := f.tracker.appsOn(node)
		for _, pod := range pods {
			if !asked[pod.Name] {
				asked[pod.Name] = true
				evictions.Go(func() error { return f.evict(evicting, pod) })
			}
		}
		return len(pods) == 0
	})
	if err != nil {
		return err
	}
	return evictions.Wait()
}

func (f floor) evict(ctx context.Context, pod *corev1.Pod) error {
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
	app := pod.Labels["app"]
	for {
		f.tracker.mu.Lock()
		tried := f.tracker.pdbs[app]
		f.tracker.mu.Unlock()
		// Without MaxRetries(0), client-go would sleep for ten seconds on a refusal.
		err := f.client.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
			Body(eviction).MaxRetries(0).Do(ctx).Error()
		if err == nil || apierrors.IsNotFound(err) {
			return nil
		}
		if !apierrors.IsTooManyRequests(err) && !apierrors.IsConflict(err) {
			return err
		}
		err = f.tracker.await(ctx, func() bool {
			budget := f.tracker.pdbs[app]
			return budget == nil || budget != tried && budget.Status.DisruptionsAllowed > 0
		})
		if err != nil {
			return err
		}
	}
}

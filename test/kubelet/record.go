package kubelet

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
)

// recorder keeps every version of one node and one pod.
type recorder struct {
	volume corev1.UniqueVolumeName

	mu     sync.Mutex
	events []watch.Event
}

func byName(name string) metav1.ListOptions {
	return metav1.ListOptions{FieldSelector: "metadata.name=" + name}
}

// record watches until ctx ends. The pod must not exist yet.
func record(ctx context.Context, client kubernetes.Interface, node, pod string, volume corev1.UniqueVolumeName) (*recorder, error) {
	nodes, err := client.CoreV1().Nodes().Watch(ctx, byName(node))
	if err != nil {
		return nil, err
	}
	pods, err := client.CoreV1().Pods(metav1.NamespaceDefault).Watch(ctx, byName(pod))
	if err != nil {
		return nil, err
	}
	r := &recorder{volume: volume}
	// The first event of a watch is the object's current state.
	r.add(<-nodes.ResultChan())
	for _, watcher := range []watch.Interface{nodes, pods} {
		go func() {
			for event := range watcher.ResultChan() {
				r.add(event)
			}
		}()
	}
	return r, nil
}

func (r *recorder) add(event watch.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, ok := event.Object.(metav1.Object); ok {
		r.events = append(r.events, event)
	}
}

// revision is used to merge the two watches in order. Nodes and pods are stored in the same etcd, so their
// resourceVersions come from one counter.
func revision(event watch.Event) int64 {
	number, _ := strconv.ParseInt(event.Object.(metav1.Object).GetResourceVersion(), 10, 64)
	return number
}

func (r *recorder) states() []State {
	r.mu.Lock()
	defer r.mu.Unlock()
	slices.SortStableFunc(r.events, func(a, b watch.Event) int { return cmp.Compare(revision(a), revision(b)) })
	var now State
	var states []State
	for _, event := range r.events {
		switch object := event.Object.(type) {
		case *corev1.Node:
			now.BootID, now.VolumeInUse = object.Status.NodeInfo.BootID, slices.Contains(object.Status.VolumesInUse, r.volume)
			now.NodeReady = slices.ContainsFunc(object.Status.Conditions, func(c corev1.NodeCondition) bool {
				return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
			})
		case *corev1.Pod:
			if now.Pod = podState(object); event.Type == watch.Deleted {
				now.Pod = PodState{}
			}
		}
		states = append(states, now)
	}
	return states
}

func podState(pod *corev1.Pod) PodState {
	state := PodState{
		Exists:      true,
		Terminating: pod.DeletionTimestamp != nil,
		Ended:       pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed,
		Reason:      pod.Status.Reason,
		Ready: slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		}),
	}
	for _, container := range pod.Status.ContainerStatuses {
		state.Restarts += int(container.RestartCount)
		if waiting := container.State.Waiting; waiting != nil {
			state.Reason = cmp.Or(state.Reason, waiting.Reason)
		}
	}
	return state
}

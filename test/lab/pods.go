package lab

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Pods returns the pods of the workload app.
func (l *Lab) Pods(ctx context.Context, namespace, app string) ([]corev1.Pod, error) {
	return l.listPods(ctx, namespace, metav1.ListOptions{LabelSelector: "app=" + app})
}

// PodsOn returns the pods bound to the node, in every namespace.
func (l *Lab) PodsOn(ctx context.Context, node string) ([]corev1.Pod, error) {
	return l.listPods(ctx, metav1.NamespaceAll, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
}

// PodOn returns the one pod of the workload app on the node.
func (l *Lab) PodOn(ctx context.Context, namespace, app, node string) (*corev1.Pod, error) {
	pods, err := l.listPods(ctx, namespace, metav1.ListOptions{LabelSelector: "app=" + app, FieldSelector: "spec.nodeName=" + node})
	if err != nil {
		return nil, err
	}
	if len(pods) != 1 {
		return nil, fmt.Errorf("%s/%s has %d pods on %s, not one", namespace, app, len(pods), node)
	}
	return &pods[0], nil
}

func (l *Lab) listPods(ctx context.Context, namespace string, options metav1.ListOptions) ([]corev1.Pod, error) {
	list, err := l.Client.CoreV1().Pods(namespace).List(ctx, options)
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// WaitReady waits until exactly count pods of the workload app are Ready.
func (l *Lab) WaitReady(ctx context.Context, namespace, app string, count int) error {
	return Wait(ctx, func(ctx context.Context) error { return l.hasReady(ctx, namespace, app, count) })
}

func (l *Lab) hasReady(ctx context.Context, namespace, app string, count int) error {
	pods, err := l.Pods(ctx, namespace, app)
	if err != nil {
		return err
	}
	ready := 0
	for i := range pods {
		if IsReady(&pods[i]) {
			ready++
		}
	}
	if ready != count {
		return fmt.Errorf("%d of the %d pods of %s/%s are Ready, want %d", ready, len(pods), namespace, app, count)
	}
	return nil
}

// IsReady reports whether the pod is Ready and not being deleted.
func IsReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && hasCondition(pod, corev1.PodReady)
}

func hasCondition(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == kind && c.Status == corev1.ConditionTrue
	})
}

// EditPod changes a pod's metadata. Its labels and annotations are never nil in edit.
func (l *Lab) EditPod(ctx context.Context, namespace, name string, edit func(*corev1.Pod)) error {
	pods := l.Client.CoreV1().Pods(namespace)
	return update(ctx, name, pods.Get, pods.Update, edit)
}

// RemovePod deletes a pod with no grace period, which also ends a slow stop.
func (l *Lab) RemovePod(ctx context.Context, namespace, name string) error {
	return ignoreNotFound(l.Client.CoreV1().Pods(namespace).Delete(ctx, name, *metav1.NewDeleteOptions(0)))
}

// SetStopDelay changes a pod's [Workload.StopDelay]. If the pod is being deleted, the time counts from now.
func (l *Lab) SetStopDelay(ctx context.Context, namespace, name string, stop time.Duration) error {
	return l.EditPod(ctx, namespace, name, func(pod *corev1.Pod) { pod.Annotations[stopAnnotation] = stop.String() })
}

// SetUnmountDelay changes a pod's [Workload.UnmountDelay].
func (l *Lab) SetUnmountDelay(ctx context.Context, namespace, name string, unmount time.Duration) error {
	return l.EditPod(ctx, namespace, name, func(pod *corev1.Pod) { pod.Annotations[unmountAnnotation] = unmount.String() })
}

// finishPodDeletions completes pod deletions that an outage interrupted. The API server first writes a grace
// period of 0 and then removes the pod. kwok ignores a pod that is stuck between the two.
func (l *Lab) finishPodDeletions(ctx context.Context) error {
	pods, err := l.listPods(ctx, metav1.NamespaceAll, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, pod := range pods {
		if grace := pod.DeletionGracePeriodSeconds; grace == nil || *grace > 0 {
			continue
		}
		options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID}}
		err := l.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, options)
		if ignoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			return err
		}
	}
	return nil
}

// PodState is what a kubelet could report of a pod. The zero value is a pod that
// runs and is not Ready.
type PodState struct {
	Ready bool
	// Restarts raises the restart count to this value. The count never decreases.
	Restarts int32
	// Waiting is why the containers do not run, such as CrashLoopBackOff.
	Waiting string
	// Succeeded and Failed end the pod.
	Succeeded, Failed bool
}

// SetPodState writes a pod's status. From then on kwok does not start the pod or change its readiness.
func (l *Lab) SetPodState(ctx context.Context, namespace, name string, state PodState) error {
	pods := l.Client.CoreV1().Pods(namespace)
	return update(ctx, name, pods.Get, pods.UpdateStatus, func(pod *corev1.Pod) {
		pod.Annotations[manualAnnotation] = "true"
		state.writeTo(pod)
	})
}

func (s PodState) writeTo(pod *corev1.Pod) {
	now := metav1.Now()
	var container corev1.ContainerState
	pod.Status.Phase = corev1.PodRunning
	switch {
	case s.Succeeded:
		pod.Status.Phase = corev1.PodSucceeded
		container.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed", FinishedAt: now}
	case s.Failed:
		pod.Status.Phase = corev1.PodFailed
		container.Terminated = &corev1.ContainerStateTerminated{Reason: "Error", ExitCode: 1, FinishedAt: now}
	case s.Waiting != "":
		container.Waiting = &corev1.ContainerStateWaiting{Reason: s.Waiting}
	default:
		container.Running = &corev1.ContainerStateRunning{StartedAt: now}
	}
	s.Restarts = max(s.Restarts, restarts(pod))
	pod.Status.ContainerStatuses = nil
	for _, c := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: c.Name, Image: c.Image, Ready: s.Ready, RestartCount: s.Restarts, State: container,
		})
	}
	setCondition(pod, corev1.ContainersReady, s.Ready)
	setCondition(pod, corev1.PodReady, s.Ready)
}

func restarts(pod *corev1.Pod) (most int32) {
	for _, container := range pod.Status.ContainerStatuses {
		most = max(most, container.RestartCount)
	}
	return most
}

func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func setCondition(pod *corev1.Pod, kind corev1.PodConditionType, want bool) {
	condition := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
	if want {
		condition.Status = corev1.ConditionTrue
	}
	i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	if i < 0 {
		pod.Status.Conditions = append(pod.Status.Conditions, condition)
	} else if pod.Status.Conditions[i].Status != condition.Status {
		pod.Status.Conditions[i] = condition
	}
}

// restorePodReadiness sets the node's healthy pods Ready again, as a kubelet does when it reconnects. Kubernetes
// marked them not Ready while the node was down.
func (l *Lab) restorePodReadiness(ctx context.Context, node string) error {
	return l.updatePodStatuses(ctx, node, func(pod *corev1.Pod) {
		if hasCondition(pod, corev1.ContainersReady) {
			setCondition(pod, corev1.PodReady, true)
		}
	})
}

// updatePodStatuses applies each edit in turn to every pod on the node, as a separate status update.
func (l *Lab) updatePodStatuses(ctx context.Context, node string, edits ...func(*corev1.Pod)) error {
	pods, err := l.PodsOn(ctx, node)
	if err != nil {
		return err
	}
	for _, edit := range edits {
		for _, listed := range pods {
			client := l.Client.CoreV1().Pods(listed.Namespace)
			err := update(ctx, listed.Name, client.Get, client.UpdateStatus, func(pod *corev1.Pod) {
				if pod.UID == listed.UID {
					edit(pod)
				}
			})
			if ignoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}

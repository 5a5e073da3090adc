package lab

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
)

// ShutDown simulates a graceful shutdown: the node turns NotReady, and then its pods terminate and are not
// restarted. A pod whose image contains "exit0" becomes Succeeded with no reason; the others become Failed with
// the reason Terminated. The node stays off until [Lab.Boot] or [Lab.Reboot].
func (l *Lab) ShutDown(ctx context.Context, name string) error {
	if err := l.SetNodeReady(ctx, name, false); err != nil {
		return err
	}
	// Wait for the not-ready taint, which keeps replacement pods off the node. kwok would start them even on
	// a node that is down.
	err := Wait(ctx, func(ctx context.Context) error {
		node, err := l.Node(ctx, name)
		if err == nil && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
			return t.Key == corev1.TaintNodeNotReady && t.Effect == corev1.TaintEffectNoSchedule
		}) {
			return fmt.Errorf("node %s has not been tainted", name)
		}
		return err
	})
	if err != nil {
		return err
	}
	return l.updatePodStatuses(ctx, name, func(pod *corev1.Pod) {
		if ended(pod) {
			return
		}
		if pod.Status.Phase == corev1.PodRunning && strings.Contains(pod.Spec.Containers[0].Image, "exit0") {
			PodState{Succeeded: true}.writeTo(pod)
		} else {
			PodState{Failed: true}.writeTo(pod)
			pod.Status.Reason, pod.Status.Message = "Terminated", "Pod was terminated in response to imminent node shutdown."
		}
		setCondition(pod, corev1.DisruptionTarget, true)
	})
}

// Boot gives the node a new boot ID, and makes it Ready. A kubelet reports that before it
// reports on any pod, so their status is stale until [Lab.RestartPods].
func (l *Lab) Boot(ctx context.Context, name string) error {
	return l.EditNodeStatus(ctx, name, func(status *corev1.NodeStatus) {
		status.NodeInfo.BootID = string(uuid.NewUUID())
		setReadiness(status, true)
	})
}

// RestartPods reports the node's pods as a kubelet does after a boot: it finds their containers
// dead, and starts them again. Of the pods that had ended, only the static ones come back.
func (l *Lab) RestartPods(ctx context.Context, name string) error {
	next := map[types.UID]PodState{}
	markContainersDead := func(pod *corev1.Pod) {
		_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
		if pod.Status.Phase != corev1.PodRunning && (!static || !ended(pod)) {
			return
		}
		state := PodState{Ready: ended(pod) || hasCondition(pod, corev1.ContainersReady), Restarts: restarts(pod) + 1}
		for i := range pod.Status.ContainerStatuses {
			container := &pod.Status.ContainerStatuses[i]
			if waiting := container.State.Waiting; waiting != nil {
				state.Waiting = waiting.Reason
			}
			container.Ready = false
			container.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Unknown", ExitCode: 255}}
		}
		setCondition(pod, corev1.ContainersReady, false)
		setCondition(pod, corev1.PodReady, false)
		if pod.Spec.RestartPolicy == corev1.RestartPolicyNever {
			pod.Status.Phase = corev1.PodFailed
		} else if pod.DeletionTimestamp == nil {
			next[pod.UID] = state
		}
	}
	start := func(pod *corev1.Pod) {
		if state, restart := next[pod.UID]; restart {
			state.writeTo(pod)
			pod.Status.Reason, pod.Status.Message = "", ""
		}
	}
	return l.updatePodStatuses(ctx, name, markContainersDead, start)
}

// Reboot is [Lab.Boot] followed by [Lab.RestartPods]. Without a [Lab.ShutDown] before it, it
// simulates a hard reboot.
func (l *Lab) Reboot(ctx context.Context, name string) error {
	if err := l.Boot(ctx, name); err != nil {
		return err
	}
	return l.RestartPods(ctx, name)
}

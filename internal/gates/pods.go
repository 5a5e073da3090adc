package gates

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
)

const podsPerPage = 500

// askPods lists the pods afresh. The journal would not do: it lacks those that are not scheduled.
func askPods(ctx context.Context, client coreclient.PodsGetter, set v1alpha1.PodSet) answer {
	selector, err := metav1.LabelSelectorAsSelector(set.Selector.LabelSelector())
	if err != nil {
		return no("its selector is not valid")
	}
	options := metav1.ListOptions{LabelSelector: selector.String(), Limit: podsPerPage}
	var counted, finished int
	var unready []string
	for more := true; more; more = options.Continue != "" {
		page, err := client.Pods(set.Namespace).List(ctx, options)
		switch {
		case apierrors.IsForbidden(err):
			return no("rollbook may not list the pods of namespace " + set.Namespace)
		case errors.Is(err, context.DeadlineExceeded):
			return no("the API server did not list its pods within " + timeout.String())
		case err != nil:
			return no("the API server did not list its pods")
		}
		for i := range page.Items {
			pod := &page.Items[i]
			if leftOver(pod) {
				finished++
				continue
			}
			if counted++; !serves(pod) {
				unready = append(unready, pod.Namespace+"/"+pod.Name)
			}
		}
		options.Continue = page.Continue
	}
	switch {
	case counted == 0 && finished > 0:
		return no(fmt.Sprintf("every pod in namespace %s that matches %s has finished", set.Namespace, selector))
	case counted == 0:
		return no(fmt.Sprintf("no pod in namespace %s matches %s", set.Namespace, selector))
	case len(unready) == 1:
		return no("pod " + unready[0] + " is not Ready")
	case len(unready) > 1:
		return no(fmt.Sprintf("pod %s and %d more are not Ready", slices.Min(unready), len(unready)-1))
	}
	return yes("all of its pods are Ready")
}

// leftOver reports whether a pod has finished and is only a record, which may stay for weeks.
// A DaemonSet, a StatefulSet or a kubelet starts no successor beside a finished
// pod, so one of theirs is a replica that is down.
func leftOver(pod *corev1.Pod) bool {
	if pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
		return false
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner == nil || pod.Spec.RestartPolicy != corev1.RestartPolicyAlways || !slices.Contains([]string{"DaemonSet", "StatefulSet", "Node"}, owner.Kind)
}

// serves is false of a pod that is being deleted, which can stay Ready for its whole grace period.
func serves(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

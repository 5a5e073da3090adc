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

// askPods lists the pods from the API server. The state is not enough, because it lacks unscheduled pods.
func askPods(ctx context.Context, client coreclient.PodsGetter, set v1alpha1.PodSet) answer {
	selector, err := metav1.LabelSelectorAsSelector(set.Selector.LabelSelector())
	if err != nil {
		return fail("its selector is not valid")
	}
	options := metav1.ListOptions{LabelSelector: selector.String(), Limit: podsPerPage}
	var counted, finished int
	var unready []string
	for more := true; more; more = options.Continue != "" {
		page, err := client.Pods(set.Namespace).List(ctx, options)
		switch {
		case apierrors.IsForbidden(err):
			return fail("rollbook may not list the pods of namespace " + set.Namespace)
		case errors.Is(err, context.DeadlineExceeded):
			return fail("the API server did not list its pods within " + timeout.String())
		case err != nil:
			return fail("the API server did not list its pods: " + describeAPIError(ctx, err))
		}
		for i := range page.Items {
			pod := &page.Items[i]
			if ignorable(pod) {
				finished++
				continue
			}
			if counted++; !isServing(pod) {
				unready = append(unready, pod.Namespace+"/"+pod.Name)
			}
		}
		options.Continue = page.Continue
	}
	switch {
	case counted == 0 && finished > 0:
		return fail(fmt.Sprintf("every pod in namespace %s that matches %s has finished", set.Namespace, selector))
	case counted == 0:
		return fail(fmt.Sprintf("no pod in namespace %s matches %s", set.Namespace, selector))
	case len(unready) == 1:
		return fail("pod " + unready[0] + " is not Ready")
	case len(unready) > 1:
		return fail(fmt.Sprintf("pod %s and %d more are not Ready", slices.Min(unready), len(unready)-1))
	}
	return pass("all of its pods are Ready")
}

// ignorable reports whether a pod has finished and is only kept as a record, which can be for
// weeks. A finished pod of a DaemonSet or StatefulSet, or a finished static pod, is not ignorable
// if it should always run: nothing replaces it while it exists, so a replica is down.
func ignorable(pod *corev1.Pod) bool {
	if pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
		return false
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner == nil || pod.Spec.RestartPolicy != corev1.RestartPolicyAlways || !slices.Contains([]string{"DaemonSet", "StatefulSet", "Node"}, owner.Kind)
}

// isServing is false for a terminating pod, even though that can stay Ready for its whole grace period.
func isServing(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

package live

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
)

// ReadError is a request that failed.
type ReadError struct {
	What string
	Err  error
}

func (e *ReadError) Error() string { return fmt.Sprintf("cannot read %s: %v", e.What, e.Err) }

func (e *ReadError) Unwrap() error { return e.Err }

// DaemonSets returns those that the groups select. One that is being deleted is no part of a target.
func DaemonSets(ctx context.Context, apps appsclient.DaemonSetsGetter, groups []v1alpha1.DaemonSetGroup) (found []appsv1.DaemonSet, err error) {
	for _, group := range groups {
		sets := apps.DaemonSets(group.Namespace)
		for _, name := range group.Names {
			set, err := sets.Get(ctx, name, metav1.GetOptions{})
			if err == nil {
				found = append(found, *set)
			} else if !apierrors.IsNotFound(err) {
				return nil, &ReadError{"DaemonSet " + group.Namespace + "/" + name, err}
			}
		}
		if group.Selector == nil {
			continue
		}
		selector, err := metav1.LabelSelectorAsSelector(group.Selector.LabelSelector())
		if err != nil {
			return nil, fmt.Errorf("the rollout's selector for namespace %s is not valid: %w", group.Namespace, err)
		}
		list, err := sets.List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
		if err != nil {
			return nil, &ReadError{"the DaemonSets of namespace " + group.Namespace, err}
		}
		found = append(found, list.Items...)
	}
	return slices.DeleteFunc(found, func(set appsv1.DaemonSet) bool { return set.DeletionTimestamp != nil }), nil
}

// Behind says why status.target may not be the current target, or returns
// nothing if it is. The DaemonSets must have been read after r.
func Behind(r *v1alpha1.NodeRollout, sets []appsv1.DaemonSet) string {
	if v := r.Spec.NodeVersion; v != nil {
		// Changing the annotation does not change the rollout's generation, so the version is compared here.
		asked := cmp.Or(strings.TrimSpace(r.Annotations[v1alpha1.UpgradeTo]), strings.TrimSpace(v.Version))
		if asked != "" && strings.TrimPrefix(asked, "v") != strings.TrimPrefix(r.Status.Target, "v") {
			return "rollbook has not yet seen the version " + asked
		}
	}
	for _, set := range sets {
		if !slices.ContainsFunc(r.Status.DaemonSets, func(seen v1alpha1.DaemonSetStatus) bool { return isAsSeen(set, seen) }) {
			return fmt.Sprintf("rollbook has not yet seen generation %d of DaemonSet %s/%s", set.Generation, set.Namespace, set.Name)
		}
	}
	for _, seen := range r.Status.DaemonSets {
		if !slices.ContainsFunc(sets, func(set appsv1.DaemonSet) bool { return string(set.UID) == seen.UID }) {
			return fmt.Sprintf("rollbook has not yet seen that DaemonSet %s/%s left the rollout", seen.Namespace, seen.Name)
		}
	}
	return ""
}

func isAsSeen(set appsv1.DaemonSet, seen v1alpha1.DaemonSetStatus) bool {
	return string(set.UID) == seen.UID && set.Generation == seen.Generation
}

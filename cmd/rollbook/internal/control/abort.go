package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/slim"
)

// Abort aborts the rollout's current target.
func Abort(ctx context.Context, c *Caller, name string) (Result, error) {
	var target string
	effect := "nodes that are already changed finish, and keep it"
	decide := func(r *v1alpha1.NodeRollout) (a change, err error) {
		if r.Spec.Maintenance != nil {
			effect = effectOnHolds
		}
		if err := refuseIfObserving(r, event.Abort); err != nil {
			return a, err
		}
		if target, err = c.targetToAbort(ctx, r); err != nil {
			return a, err
		}
		if r.Status.Phase == string(event.Aborted) && abortedTarget(r) == target {
			return a, nil
		}
		a = change{annotation: v1alpha1.Abort, request: v1alpha1.Request{Target: target}}
		if target == r.Status.Target {
			for _, set := range r.Status.DaemonSets {
				a.abortedSets = append(a.abortedSets, slim.AbortedDaemonSet{Namespace: set.Namespace, Name: set.Name, Revision: set.Revision})
			}
		}
		return a, nil
	}
	done, err := retryOnStatus(ctx, func() (Result, error) { return c.update(ctx, name, event.Abort, decide) })
	done.Target = target
	done.Message = fmt.Sprintf("aborted target %s of rollout %s; %s. To go on after all: rollbook resume %s", target, name, effect, name)
	if !done.Changed {
		done.Message = fmt.Sprintf("target %s of rollout %s is aborted already", target, name)
	}
	return done, err
}

// targetToAbort returns the current target, or an error if there is nothing left to do for it.
func (c *Caller) targetToAbort(ctx context.Context, r *v1alpha1.NodeRollout) (string, error) {
	sets, behind, err := c.readDaemonSets(ctx, r)
	if err != nil {
		return "", err
	}
	// If the status is behind, the target can still be worked out without
	// rollbook for a node version, or for a single DaemonSet.
	if spec, _ := slim.Spec(r.Spec, r.Annotations[v1alpha1.UpgradeTo]); behind != "" && spec.Version != nil && spec.Version.Version != "" {
		return spec.Version.Version, nil
	}
	if behind != "" && r.Status.Phase != string(event.Complete) && onlyJoinedOrLeft(r.Status.DaemonSets, sets) {
		// The abort holds for the templates of the target in the status, whatever the next target is called.
		behind = ""
	}
	if behind != "" && len(sets) == 1 {
		if h, err := c.historyOf(ctx, r, &sets[0]); err != nil {
			behind += ", and " + err.Error()
		} else if h.hash() != "" {
			if h.hash() != r.Status.Target {
				return h.hash(), nil
			}
			behind = ""
		}
	}
	switch {
	case behind != "":
		return "", statusMayChange{fmt.Errorf("cannot tell which target to abort: %s; to stop whichever it is: rollbook pause %s", behind, r.Name)}
	case r.Status.Phase == string(event.Complete):
		next := cmp.Or(wording.If(r.Spec.Maintenance != nil, "hold"), "target")
		refusal := fmt.Errorf("rollout %s is Complete, so there is nothing to abort; to keep its next %s from starting: rollbook pause %s", r.Name, next, r.Name)
		if r.Status.ObservedGeneration != r.Generation {
			return "", statusMayChange{refusal}
		}
		return "", refusal
	case r.Status.Target == "":
		return "", fmt.Errorf("rollout %s has no target to abort. %s", r.Name, describeStatus(r))
	}
	return r.Status.Target, nil
}

// onlyJoinedOrLeft reports whether some of the DaemonSets in the status are still selected, and none of those has been edited.
func onlyJoinedOrLeft(seen []v1alpha1.DaemonSetStatus, sets []appsv1.DaemonSet) (stayed bool) {
	for _, was := range seen {
		at := slices.IndexFunc(sets, func(set appsv1.DaemonSet) bool { return set.Namespace == was.Namespace && set.Name == was.Name })
		if at < 0 {
			continue
		}
		if string(sets[at].UID) != was.UID || sets[at].Generation != was.Generation {
			return false
		}
		stayed = true
	}
	return stayed
}

func abortedTarget(r *v1alpha1.NodeRollout) string {
	return slim.Request(r.Annotations[v1alpha1.Abort]).Target
}

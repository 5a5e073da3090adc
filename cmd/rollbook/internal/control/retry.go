package control

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/slim"
)

// Retry asks for the named nodes, or all failed ones, to be upgraded again, and returns them.
func Retry(ctx context.Context, c *Caller, name string, named []string) ([]string, error) {
	r, err := c.rollout(ctx, name)
	if err != nil {
		return nil, err
	}
	nodes := c.cluster.CoreV1().Nodes()
	failed, err := failedNodes(ctx, r, nodes, named)
	if err != nil {
		return nil, err
	}
	// A request would outlast the target. A node whose preparation or hook has failed is unchanged, and must not be drained if the target is put back.
	unchanged := setAside(r.Status)
	for i, node := range failed {
		if slices.Contains(unchanged, node) {
			continue
		}
		if err := requestUpgrade(ctx, nodes, node, name); err != nil {
			return nil, fmt.Errorf("cannot annotate node %s, after %d of %d: %w; it is safe to run this again", node, i, len(failed), err)
		}
	}
	if !stalledByHook(r) && !slices.ContainsFunc(failed, func(node string) bool { return slices.Contains(unchanged, node) }) {
		c.recordCaller(ctx, name, event.Retry)
	} else if err := c.setLastControl(ctx, name, event.Retry); err != nil {
		return nil, fmt.Errorf("the nodes that were set aside are not tried again: %w", err)
	}
	return failed, nil
}

// failedNodes returns the rollout's failed nodes. If nodes are named, it returns those,
// provided that all of them have failed. The claims show every failed node that is still
// claimed, even while rollbook is down. Only the status shows those that are not.
func failedNodes(ctx context.Context, r *v1alpha1.NodeRollout, nodes coreclient.NodeInterface, named []string) ([]string, error) {
	name := r.Name
	if r.Spec.Mode == v1alpha1.ModeObserve {
		return nil, fmt.Errorf("rollout %s only observes, so it has nothing to try again; delete the failed pods, or fix the template", name)
	}
	claimed, err := nodes.List(ctx, metav1.ListOptions{LabelSelector: v1alpha1.State})
	if err != nil {
		return nil, fmt.Errorf("cannot list the nodes: %w", err)
	}
	var failed, inFlight, awaitingHook []string
	for i := range claimed.Items {
		node := slim.Node(&claimed.Items[i])
		switch h := node.Marks.Claim.Holder(event.UID(r.UID)); {
		case h == nil:
		case h.State != event.StateFailed:
			inFlight = append(inFlight, node.Name)
		case h.Failure == event.AfterHookTimeout && h.Hooks != nil:
			// Nothing is wrong with the upgrade, and a request would repeat it.
			awaitingHook = append(awaitingHook, node.Name)
		default:
			failed = append(failed, node.Name)
		}
	}
	for _, node := range failedInStatus(r.Status) {
		if !slices.Contains(failed, node) && !slices.Contains(inFlight, node) && !slices.Contains(awaitingHook, node) {
			failed = append(failed, node)
		}
	}
	for _, node := range awaitingHook {
		if len(failed) == 0 || slices.Contains(named, node) {
			return nil, fmt.Errorf("node %s waits only for a hook (after), which is still being tried, so nothing was asked; try: rollbook why %[1]s", node)
		}
	}
	if len(failed) == 0 && !stalledByHook(r) {
		return nil, fmt.Errorf("rollout %s has no failed node; try: kubectl describe noderollout %s", name, name)
	}
	for _, node := range named {
		if !slices.Contains(failed, node) {
			return nil, fmt.Errorf("node %q has not failed in rollout %s, so nothing was asked; the failed ones are %s", node, name, wording.Names(failed))
		}
	}
	if len(named) > 0 {
		failed = named
	}
	return slices.Compact(slices.Sorted(slices.Values(failed))), nil
}

// stalledByHook reports whether the rollout waits for a retry, which it does even when its nodes are no longer set aside.
func stalledByHook(r *v1alpha1.NodeRollout) bool {
	return r.Status.Reason == string(event.BeforeHookFailing)
}

// failedInStatus includes the nodes whose preparation or hook has failed, which stay Pending.
func failedInStatus(status v1alpha1.NodeRolloutStatus) (names []string) {
	for _, node := range status.Failed {
		names = append(names, node.Name)
	}
	return slices.Concat(names, status.MoreFailed, setAside(status))
}

func setAside(status v1alpha1.NodeRolloutStatus) (names []string) {
	for _, node := range status.Blocked {
		if event.Code(node.Reason).AwaitsRetry() {
			names = append(names, node.Name)
		}
	}
	return names
}

// requestUpgrade adds the rollout to the node's request, and keeps what others have asked.
func requestUpgrade(ctx context.Context, nodes coreclient.NodeInterface, name, rollout string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node, err := nodes.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		asked := slim.Node(node).Marks.Requested
		if asked.Includes(rollout) {
			return nil
		}
		patch := struct {
			metav1.ObjectMeta `json:"metadata"`
		}{metav1.ObjectMeta{ResourceVersion: node.ResourceVersion}}
		metav1.SetMetaDataAnnotation(&patch.ObjectMeta, v1alpha1.UpgradeRequested, strings.TrimPrefix(string(asked)+","+rollout, ","))
		body, err := json.Marshal(patch)
		if err == nil {
			node, err = nodes.Patch(ctx, name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: event.Retry.FieldManager()})
		}
		if err == nil && !slim.Node(node).Marks.Requested.Includes(rollout) {
			return alteredError("the annotation " + v1alpha1.UpgradeRequested)
		}
		return err
	})
}

package hold

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/wording"
)

// Release removes the nodes' holds. A node that has none is no error, so that a script can make sure of it.
func (c *Cluster) Release(ctx context.Context, names []string) ([]Node, error) {
	nodes, all, err := c.readExisting(ctx, names)
	if err != nil {
		return nil, err
	}
	results := make([]Node, len(nodes))
	var changing []*event.Node
	for i, n := range nodes {
		if results[i] = (Node{Name: n.Name, Changed: n.Marks.Hold != "", was: n}); results[i].Changed {
			changing = append(changing, n)
		}
	}
	if err := c.annotateAll(ctx, changing, nil); err != nil {
		return nil, err
	}
	for i, n := range nodes {
		result := &results[i]
		if r := all.of(n); r != nil {
			result.Rollout = r.Name
		}
		result.Done, result.Message = all.holder(n) == nil, "node "+n.Name+" has no hold"
		if result.Changed {
			result.Message = "removed the hold on node " + n.Name
		}
		if !result.Done {
			result.Message += "; " + whatComesNext(n, all)
		} else if result.Changed {
			result.Message += ", which had not been taken out of service for it"
		}
	}
	c.checkController(ctx)
	return results, nil
}

// whatComesNext is for a node that has no annotation, and is still claimed by a maintenance rollout.
func whatComesNext(n *event.Node, all rollouts) string {
	r, h := all.of(n), all.holder(n)
	switch {
	case h.Hold != nil && len(h.Hold.Requests)+len(h.Hold.RevokedRequests) > 0:
		return fmt.Sprintf("it stays out for %s. See: rollbook why %s", wording.Count(len(h.Hold.Requests)+len(h.Hold.RevokedRequests), "NodeMaintenance request"), n.Name)
	case r == nil:
		return "no rollout is left to verify it, so it stays cordoned. Apply a NodeRollout with spec.maintenance that selects it or, to return it unverified: kubectl uncordon " + n.Name
	case r.Invalid != "":
		return fmt.Sprintf("it stays out while rollout %s is not valid: %s", r.Name, r.Invalid)
	case h.State == event.StateFailed:
		return fmt.Sprintf("it has failed (%s), and stays out until it is healthy. See: rollbook why %s", h.Failure, n.Name)
	case h.Hold == nil:
		return fmt.Sprintf("rollout %s stops its drain and puts it back as it was, unless a NodeMaintenance wants it", r.Name)
	}
	next := fmt.Sprintf("rollout %s verifies it and then uncordons it", r.Name)
	if why := keepsCordon(n, h); why != "" {
		next = fmt.Sprintf("rollout %s verifies it, and leaves it cordoned because %s", r.Name, why)
	}
	return next + wording.If(!n.Ready, fmt.Sprintf(". It is NotReady, and fails unless it is back within readyTimeout (%s)", r.Spec.ReadyTimeout))
}

// keepsCordon says why the node stays cordoned when the holder leaves its claim, or returns nothing.
func keepsCordon(n *event.Node, leaving *event.Holder) string {
	for _, h := range n.Marks.Claim.AllHolders() {
		if h.UID != leaving.UID {
			return "rollout " + h.Rollout + " has claimed it too"
		}
	}
	return cmp.Or(
		wording.If(n.Marks.KeepCordoned, "it has the annotation "+v1alpha1.KeepCordoned),
		wording.If(n.Marks.Claim.Cordon == event.CordonTheirs, "someone else cordoned it"),
	)
}

// WaitReleased waits until no hold is left on the nodes that Release returned.
func (c *Cluster) WaitReleased(ctx context.Context, nodes []Node, show func([]Node)) error {
	return c.wait(ctx, nodes, releaseProgress, show)
}

func releaseProgress(was, n *event.Node, all rollouts) (done bool, message string, err error) {
	r, h := all.of(n), all.holder(n)
	switch {
	case n.Marks.Hold != "":
		return false, "", fmt.Errorf("node %s was held again during the wait: %s", n.Name, n.Marks.Hold)
	case h == nil:
		return true, releasedMessage(n), nil
	}
	message = fmt.Sprintf("node %s is not back yet: %s", n.Name, whatComesNext(n, all))
	// A node that had failed before the release may be on its way back, as after a late power-on.
	before := all.holder(was)
	if failedNow := h.State == event.StateFailed && (before == nil || before.State != event.StateFailed); failedNow || r == nil {
		return false, "", errors.New(message)
	}
	if blocked := r.describeNode(n.Name); blocked != "" {
		message = fmt.Sprintf("node %s is not back yet: %s", n.Name, blocked)
	}
	return false, message, nil
}

func releasedMessage(n *event.Node) string {
	switch holders := n.Marks.Claim.AllHolders(); {
	case len(holders) > 0:
		return fmt.Sprintf("node %s is not held, and rollout %s has claimed it", n.Name, holders[0].Rollout)
	case n.Marks.Cordoned:
		return fmt.Sprintf("node %s is not held, but is still cordoned. To lift that: kubectl uncordon %[1]s", n.Name)
	case !n.Ready:
		return fmt.Sprintf("node %s is not held, but is NotReady", n.Name)
	}
	return fmt.Sprintf("node %s is in service", n.Name)
}

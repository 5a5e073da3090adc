package hold

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/wording"
)

// Hold asks for the nodes to be drained and kept out of service. If no rollout would do that, the error is a [NoRolloutError].
func (c *Cluster) Hold(ctx context.Context, names []string, reason string) ([]Node, error) {
	nodes, all, err := c.readExisting(ctx, names)
	if err != nil {
		return nil, err
	}
	if unselected := slices.DeleteFunc(slices.Clone(nodes), func(n *event.Node) bool { return all.of(n) != nil }); len(unselected) > 0 {
		return nil, noRollout(unselected, all)
	}
	if err := c.checkOwnPod(ctx, nodes, all); err != nil {
		return nil, err
	}
	results, earlier := make([]Node, len(nodes)), make([]string, len(nodes))
	var changing []*event.Node
	for i, n := range nodes {
		results[i] = Node{Name: n.Name, Rollout: all.of(n).Name, Changed: n.Marks.Hold != reason, was: n}
		if results[i].Changed {
			changing, earlier[i] = append(changing, n), n.Marks.Hold
		}
	}
	if err := c.annotateAll(ctx, changing, &reason); err != nil {
		return nil, err
	}
	for i, n := range nodes {
		if earlier[i] != "" {
			c.warn(fmt.Sprintf("node %s had a hold already, whose reason was %q; there is one hold for each node, so one release ends both", n.Name, earlier[i]))
		}
		r := &results[i]
		if r.Done, r.Message = isSafe(n), safeMessage(n); !r.Done {
			r.Message = fmt.Sprintf("asked rollout %s to drain and hold node %s; it is not safe to power off yet", r.Rollout, n.Name)
		}
	}
	for _, r := range all.maintenance {
		if why := r.stopped(); why != "" && slices.ContainsFunc(results, func(n Node) bool { return n.Rollout == r.Name && !n.Done }) {
			c.warn(why)
		}
	}
	c.checkController(ctx)
	return results, nil
}

// isSafe reports whether the node may be powered off. The claim can lag behind an uncordon or a release, so all three are needed.
func isSafe(n *event.Node) bool {
	return n.Marks.Cordoned && n.Marks.Hold != "" && n.Marks.Claim.Hold().HasAnnotation()
}

func safeMessage(n *event.Node) string {
	return fmt.Sprintf("node %s is drained and held, and is safe to power off. When you are done: rollbook release %[1]s", n.Name)
}

// WaitHeld waits until all the nodes that Hold returned are safe to power off at the same time.
func (c *Cluster) WaitHeld(ctx context.Context, nodes []Node, show func([]Node)) error {
	return c.wait(ctx, nodes, holdProgress, show)
}

func holdProgress(_, n *event.Node, all rollouts) (done bool, message string, err error) {
	switch {
	case n.Marks.Hold == "":
		return false, "", fmt.Errorf("the hold on node %s was removed during the wait, so do not power it off", n.Name)
	case isSafe(n):
		return true, safeMessage(n), nil
	}
	return false, fmt.Sprintf("node %s is not held yet: %s", n.Name, whyNotHeld(n, all.of(n))), nil
}

func whyNotHeld(n *event.Node, r *rollout) string {
	if r == nil {
		return "no rollout with spec.maintenance selects it any more"
	}
	phase := event.RolloutPhase(r.status.Phase)
	why := r.describeStatus()
	switch {
	case n.Marks.Claim.Holder(r.UID) != nil && phase != event.RolloutWaiting:
		why = fmt.Sprintf("rollout %s is draining it; for details: rollbook why %s", r.Name, n.Name)
	case phase == "" || phase == event.Complete || r.status.Reason == string(event.NodesHeld):
		why = "rollbook has not yet reported on it; if this lasts, check that the controller runs"
	}
	return cmp.Or(r.describeNode(n.Name), r.stopped(), why)
}

func namesOf(nodes []*event.Node) string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.Name
	}
	return wording.Plural(len(nodes), "node ", "nodes ") + wording.Names(names)
}

package hold

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/refusal"
)

const pollEvery = 500 * time.Millisecond

// progress judges a node. was is the node as the command left it. An error ends the wait.
type progress func(was, now *event.Node, all rollouts) (done bool, message string, err error)

// wait updates the nodes in place and shows them, until all are done in one reading. It retries through any outage,
// and through a 403 for a limited time.
func (c *Cluster) wait(ctx context.Context, nodes []Node, judge progress, show func([]Node)) error {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.Name
	}
	var refusals refusal.Series
	for down := false; ; {
		now, all, err := c.read(ctx, names)
		switch refused := refusals.Lasts(apierrors.IsForbidden(err)); {
		case ctx.Err() != nil:
			return ctx.Err()
		case refused:
			return err
		case err == nil:
			if err := update(nodes, now, all, judge); err != nil {
				return err
			}
			if !slices.ContainsFunc(nodes, func(n Node) bool { return !n.Done }) {
				return nil
			}
			show(nodes)
			c.checkController(ctx)
		case !down:
			c.warn("still trying: " + err.Error())
		}
		down = err != nil
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollEvery):
		}
	}
}

// update judges every node, and returns the first error.
func update(nodes []Node, now []*event.Node, all rollouts, judge progress) (first error) {
	for i := range nodes {
		n := &nodes[i]
		err := fmt.Errorf("node %s was deleted during the wait", n.Name)
		if now[i] != nil && now[i].UID == n.was.UID {
			n.Done, n.Message, err = judge(n.was, now[i], all)
		}
		if err != nil {
			n.Done, n.Message = false, err.Error()
		}
		if first == nil {
			first = err
		}
	}
	return first
}

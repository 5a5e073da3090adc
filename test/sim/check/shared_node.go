package check

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// resultIsOwn checks a step that is taken to have worked after another rollout has let a step of its own run on the node.
func (c *Checker) resultIsOwn(node *event.Node, t *stepAttempt, rollout string) {
	past := c.history(node.UID)
	later := past.attempts[slices.Index(past.attempts, t)+1:]
	if t.Verify == event.ByKubelet || !slices.ContainsFunc(later, func(other *stepAttempt) bool { return other.started }) {
		return
	}
	if t.run == nil || !t.run.ChangedNode {
		c.Failf(HealthyFirst, "%s takes the result of another rollout's step on %s for its own", rollout, node.Name)
	}
}

// mayOverlap reports whether a step may begin while another is still running. rollbook keeps a Job and an agent
// apart only for as long as the claim has the earlier step for another rollout, and that step is not known to have worked.
func (c *Checker) mayOverlap(step, running *model.Step) bool {
	if (step.Job.UID == "") == (running.Job.UID == "") {
		return false
	}
	t := c.history(step.Node.UID).findAttempt(func(t *stepAttempt) bool { return t.run == running })
	return t == nil || !slices.ContainsFunc(allHolders(c.actual.nodes.get(step.Node.UID).Marks), func(h event.Holder) bool {
		return h.Step != nil && h.Step.Task.ID == t.Task.ID && !h.Step.Task.Done
	})
}

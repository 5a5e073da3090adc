package check

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// releaseIsVerified checks a patch in which a rollout releases a node that it changed.
func (c *Checker) releaseIsVerified(node *event.Node, patch *event.Patch) {
	if patch.From.Claim == nil {
		return
	}
	var stay []event.Holder
	if to := patch.To.Claim; to != nil {
		stay = slices.Concat(to.Holders, to.Abandoned)
	}
	if len(patch.From.Claim.Abandoned) > 0 && patch.From.Cordoned && !patch.To.Cordoned {
		c.Failf(HealthyFirst, "the abandoned node %s is uncordoned", node.Name)
	}
	for _, h := range patch.From.Claim.Holders {
		if h.State != event.StateChanged && len(h.Replacing) == 0 && h.Step == nil && h.Hold == nil || slices.ContainsFunc(stay, func(o event.Holder) bool { return o.UID == h.UID }) {
			continue
		}
		r := c.observed.rollouts.get(h.UID)
		switch {
		case !patch.From.Cordoned && (h.DrainedByOthers || r == nil || r.Deleting && (h.State == event.StateFailed || h.Hold != nil)):
			// The node is in service already, and not by rollbook's doing.
		case r == nil:
			c.Failf(HealthyFirst, "%s is released for the deleted rollout %s, which nobody has verified", node.Name, h.Rollout)
		default:
			if problem := c.healthProblem(r, node, h); problem != "" {
				c.Failf(HealthyFirst, "%s releases %s, though %s", r.Name, node.Name, problem)
			}
		}
	}
}

// healthProblem returns what is known to be wrong with a changed node.
func (c *Checker) healthProblem(r *event.Rollout, node *event.Node, h event.Holder) string {
	if !node.Ready {
		return "it is NotReady"
	}
	if ds := c.daemonSetWithoutReadyPod(&c.observed, r, node); ds != nil {
		return "it has no Ready pod of " + ds.String()
	}
	if r.Spec.Version != nil {
		if problem := c.versionProblem(r, node); problem != "" {
			return problem
		}
	}
	if h.Hold != nil {
		if problem := c.holdProblem(r, node); problem != "" {
			return problem
		}
	}
	if run := c.history(node.UID).validated[r.Name]; r.Spec.ValidationJob != "" && (run == nil || !run.Succeeded) {
		return "no validation Job has succeeded since it was changed"
	}
	for _, old := range h.Replacing {
		if pod := c.observed.pods.get(old.Pod); pod != nil && pod.Finished && pod.Terminating && h.Rules >= event.KubeletRules {
			return "the old pod " + pod.String() + " has ended, but is still there"
		}
	}
	validated := r.Spec.Validation == nil
	for _, pod := range c.observed.podsOn(node.Name) {
		ds := c.observed.daemonSets.get(pod.DaemonSet)
		ours := groupOf(r, ds) >= 0 && serving(pod)
		switch {
		case slices.ContainsFunc(h.Replacing, func(old event.Replacement) bool { return old.Pod == pod.UID }):
			return "the old pod " + pod.String() + " is still there"
		case validates(r, pod) && !serving(pod):
			return "the validator " + pod.String() + " is not Ready"
		case validates(r, pod) && c.history(node.UID).readyValidators[pod.UID] == pod.ReadyAt:
			return "the validator " + pod.String() + " has been Ready since before the upgrade"
		case (ours || validates(r, pod)) && c.readyFor(pod) < r.Spec.MinReady:
			return pod.String() + " has not been Ready for minReady"
		}
		validated = validated || validates(r, pod)
	}
	if !validated && !c.sendsAway(node, r.Spec.Validation.Namespace) {
		return "it has no validator"
	}
	return ""
}

// readyFor leaves out freezes. It allows for drift only if the clock was set meanwhile.
func (c *Checker) readyFor(pod *event.Pod) time.Duration {
	since := c.readyAt[readyPeriod{pod.UID, pod.ReadyAt}]
	if c.clockSetAt > since {
		since -= maxClockDrift
	}
	// The journal's times are whole milliseconds.
	return c.now() - since - c.stopwatch.freezes.between(since, c.now()) + 2*time.Millisecond
}

// readyPeriod is one period in which a pod is Ready, identified by the transition time in its status.
type readyPeriod struct {
	pod     event.UID
	readyAt int64
}

// noteValidators records which validators were truly Ready, and known to be, as a deletion was decided.
func (c *Checker) noteValidators(command *event.Command) {
	r := c.observed.rollouts.get(command.Holder)
	if r == nil || r.Spec.Validation == nil {
		return
	}
	h := c.history(command.Node.UID)
	h.readyValidators = map[event.UID]int64{}
	for _, pod := range c.observed.podsOn(command.Node.Name) {
		if validates(r, pod) && pod.Ready {
			h.readyValidators[pod.UID] = pod.ReadyAt
		}
	}
}

// deletion is a pod deletion that was sent.
type deletion struct{ rollout, pod event.UID }

// deletedPodsAreGone checks a node's return to service against the deletions that were actually sent, whatever its claim lists.
func (c *Checker) deletedPodsAreGone(before, after *event.Node) {
	h := c.history(after.UID)
	if before.Marks.Cordoned && !after.Marks.Cordoned {
		for _, d := range h.deleted {
			if pod := c.actual.pods.get(d.pod); pod != nil && !pod.Finished {
				c.Failf(HealthyFirst, "%s is uncordoned while %s, whose deletion was sent, still runs", after.Name, pod)
			}
		}
	}
	// A deletion on a node that someone else has taken back can be neither finished nor undone.
	h.deleted = slices.DeleteFunc(h.deleted, func(d deletion) bool {
		return after.Marks.Claim == nil || !before.Marks.Cordoned && holder(after.Marks, d.rollout) == nil
	})
	if after.Marks.Claim == nil {
		h.readyValidators = nil
	}
}

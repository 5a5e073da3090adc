package check

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// try is a step that a rollout has written into a node's claim, and what has become of it since.
type try struct {
	event.Step
	rollout event.UID
	// boot is the node's as rollbook knew it when it let the step run.
	boot string
	// attempt counts from 1, and moves on with each retry of a failure.
	attempt int
	// started is set once nothing more of rollbook's is needed for the step to run.
	started              bool
	ran, failed, removed bool
	// dropped is set if the target has moved on since, or someone else has returned the node to service.
	dropped bool
}

func (h *history) lastTry(rollout event.UID) *try {
	for _, t := range slices.Backward(h.tries) {
		if t.rollout == rollout {
			return t
		}
	}
	return nil
}

func (h *history) try(is func(*try) bool) *try {
	if at := slices.IndexFunc(h.tries, is); at >= 0 {
		return h.tries[at]
	}
	return nil
}

// Removed says that a person has taken away a node's instruction or one of its Jobs.
func (c *Checker) Removed(node event.UID) {
	for _, t := range c.history(node).tries {
		t.removed = true
	}
}

// stepsHaveCauses follows the steps in a claim as a patch lands.
func (c *Checker) stepsHaveCauses(by *Request, before, after *event.Node) {
	past := c.history(after.UID)
	for _, h := range everyHolder(after.Marks) {
		if h.Step == nil {
			continue
		}
		t := past.try(func(t *try) bool { return t.Task.ID == h.Step.Task.ID })
		if t == nil {
			t = &try{Step: *h.Step, boot: h.Step.BootID, attempt: c.attempt(by, before, after, h), started: h.Step.Task.Template == ""}
			past.tries = append(past.tries, t)
			past.instructed = past.instructed || t.started
			delete(past.validated, h.Rollout)
		}
		t.rollout, t.failed = h.UID, t.failed || h.State == event.StateFailed
	}
	for _, h := range holders(before.Marks) {
		if t := past.lastTry(h.UID); t != nil && h.Slotless && !before.Marks.Cordoned && holder(after.Marks, h.UID) == nil {
			t.dropped = true
		}
	}
	if before.Marks.Installed != after.Marks.Installed {
		c.installedIsTrue(before, after)
	}
}

// attempt requires a cause for a new step, and returns which attempt that makes it.
func (c *Checker) attempt(by *Request, before, after *event.Node, h event.Holder) int {
	last, spec := c.history(after.UID).lastTry(h.UID), c.versionSpecs[h.UID]
	switch {
	case before.Marks.Requested.Includes(h.Rollout):
		if after.Marks.Requested.Includes(h.Rollout) {
			c.Brokef(Once, "%s instructs %s and leaves the request that it serves", h.Rollout, after.Name)
		}
		return 1
	case last == nil || last.dropped || last.Version != h.Step.Version || last.Task.Template != h.Step.Task.Template:
		return 1
	case last.failed && last.attempt < spec.MaxAttempts:
		return last.attempt + 1
	case !last.started || last.removed && !last.failed:
		return last.attempt
	case spec.Verify == event.ByKubelet && holder(before.Marks, h.UID).Step == nil:
		// That the node lacks the version has been judged with the decision.
		return 1
	}
	c.Brokef(Once, "patch %d has %s run the step for %s again with no cause, after attempt %d of %d (failed: %t)",
		by.command.Issued, after.Name, h.Step.Version, last.attempt, spec.MaxAttempts, last.failed)
	return last.attempt
}

// noteDroppedTries marks the steps whose rollout has another target by the time that it patches their node.
func (c *Checker) noteDroppedTries(node *event.Node) {
	for _, r := range c.told.rollouts {
		if t := c.history(node.UID).lastTry(r.UID); t != nil && t.Version != r.Spec.Version.Version {
			t.dropped = true
		}
	}
}

// stepIsDecided judges a patch that puts a new step into the claim. For an agent, that is the destructive step.
func (c *Checker) stepIsDecided(command *event.Command, r *event.Rollout, node *event.Node, h event.Holder) {
	from := command.Patch.From
	if h.Step == nil || slices.ContainsFunc(everyHolder(from), func(o event.Holder) bool { return o.Step != nil && o.Step.Task.ID == h.Step.Task.ID }) {
		return
	}
	was := holder(from, r.UID)
	c.versionSpecs[r.UID] = r.Spec.Version
	c.markIsPermitted(r, node, was)
	switch {
	case was == nil:
	case h.Step.Version != r.Spec.Version.Version:
		c.Brokef(Permitted, "%s instructs %s to take %s, which is not its target", r.Name, node.Name, h.Step.Version)
	case (was.Step == nil || was.Step.Task.Done) && hasVersion(r, node) && !from.Requested.Includes(r.Name):
		c.Brokef(Once, "%s instructs %s, though it has %s and nobody asked", r.Name, node.Name, h.Step.Version)
	case h.Step.Task.Template == "":
		c.stepFollowsARead(command, r, node, h, c.history(node.UID).confirmations[r.UID])
	}
}

// resumeIsDecided judges the command that lets a Job run.
func (c *Checker) resumeIsDecided(command *event.Command, node *event.Node) {
	r, h := c.told.rollouts.get(command.Holder), holder(node.Marks, command.Holder)
	switch {
	case r != nil && h != nil && h.Validation != nil && h.Validation.Job == command.Object.UID:
	case r == nil || h == nil || h.State != event.StateChanged || h.Step == nil || h.Step.Task.Job != command.Object.UID:
		c.Brokef(Once, "%s is to be resumed, and the claim on %s does not record it", command.Object, node.Name)
	default:
		if t := c.history(node.UID).lastTry(r.UID); t != nil && !t.started {
			t.boot = node.BootID
		}
		c.stepFollowsARead(command, r, node, *h, command.Confirmation)
	}
}

func (c *Checker) stepFollowsARead(command *event.Command, r *event.Rollout, node *event.Node, h event.Holder, confirmation event.ID) {
	c.order(command.ID).before, c.order(command.ID).stepOf = c.healthOf(node), r.UID
	c.stepKeepsOthersUp(r, node)
	read := c.order(confirmation)
	if read.reading == nil || read.look.node == nil || !read.look.listed {
		c.Brokef(DrainedFirst, "the step on %s has no journalled live read of the node and its pods", node.Name)
	} else if drains(h.Mode) {
		c.readShowsDrained(command, r, node, h.Rules, read.look)
	}
}

// resumeIsSent requires the look at the node that is all a sender can do against a successor of the same name.
func (c *Checker) resumeIsSent(r *Request) {
	if met := r.order.look.node; met == nil || met.UID != r.command.Node.UID {
		c.Brokef(Once, "%s is resumed without a look at whether %s is still the same node", r.command.Object, r.command.Node.Name)
	}
}

func (c *Checker) jobChanges(by *Request, job *event.Job) {
	if by == nil || by.command.Action != event.ResumeJob {
		return
	}
	c.resumed[job.UID] = true
	if t := c.history(job.Node.UID).try(func(t *try) bool { return t.Task.JobName() == job.Name }); t != nil {
		t.started = true
	}
	c.nodeIsStillDrained(by)
	c.stepLands(by, c.truth.nodes.get(job.Node.UID))
}

// StepBegan judges a run of a Job's pod or of an agent, as it begins.
func (c *Checker) StepBegan(step *model.Step) {
	past, name := c.history(step.Node.UID), step.Node.Name
	switch {
	case step.Job.UID == "":
		if !past.instructed {
			c.Brokef(Once, "the agent on %s runs again on one instruction", name)
		}
		past.instructed = false
	case !c.resumed[step.Job.UID]:
		c.Brokef(DrainedFirst, "%s runs on %s, and no command let it", step.Job.Name, name)
	case step.Job.Node != step.Node:
		// The node was replaced after the sender's last look, and Kubernetes binds pods by name.
		return
	case step.Validation:
		past.validated[step.Job.Rollout.Name] = step
		return
	default:
		t := past.try(func(t *try) bool { return t.Task.JobName() == step.Job.Name })
		if t == nil || t.ran {
			c.Brokef(Once, "%s runs on %s again, or without having been in its claim", step.Job.Name, name)
			return
		}
		t.ran = true
	}
	for _, other := range past.steps {
		if !other.Over {
			c.Brokef(Once, "the step %s begins on %s while %s runs there", step.Job.Name, name, other.Job.Name)
		}
	}
	past.steps = append(past.steps, step)
	c.stepKeepsQuorum(step)
}

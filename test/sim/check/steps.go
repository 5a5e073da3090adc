package check

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// stepAttempt is a step that a rollout has written into a node's claim, and what has happened to it since.
type stepAttempt struct {
	event.Step
	rollout event.UID
	// boot is the node's boot ID, as rollbook knew it when it let the step run.
	boot string
	// number counts from 1, and goes up with each retry of a failure.
	number int
	// started is set once nothing more of rollbook's is needed for the step to run.
	started         bool
	failed, removed bool
	// dropped is set if the target has moved on since, or someone else has returned the node to service.
	dropped bool
	// run is the Job's pod or the agent at work on it, once that has begun.
	run *model.Step
}

func (h *nodeHistory) lastAttempt(rollout event.UID) *stepAttempt {
	for _, t := range slices.Backward(h.attempts) {
		if t.rollout == rollout {
			return t
		}
	}
	return nil
}

func (h *nodeHistory) findAttempt(is func(*stepAttempt) bool) *stepAttempt {
	if at := slices.IndexFunc(h.attempts, is); at >= 0 {
		return h.attempts[at]
	}
	return nil
}

// InstructionRemoved says that a person has taken away a node's instruction or one of its Jobs.
func (c *Checker) InstructionRemoved(node event.UID) {
	for _, t := range c.history(node).attempts {
		t.removed = true
	}
}

// stepsHaveCauses follows the steps in a claim as a patch lands.
func (c *Checker) stepsHaveCauses(by *Request, before, after *event.Node) {
	past := c.history(after.UID)
	for _, h := range allHolders(after.Marks) {
		if h.Step == nil {
			continue
		}
		t := past.findAttempt(func(t *stepAttempt) bool { return t.Task.ID == h.Step.Task.ID })
		if t == nil {
			t = &stepAttempt{Step: *h.Step, boot: h.Step.BootID, number: c.attemptNumber(by, before, after, h), started: h.Step.Task.Template == ""}
			past.attempts = append(past.attempts, t)
			if t.started {
				past.instruction = t
			}
			delete(past.validated, h.Rollout)
		}
		if h.Step.Task.Done && !t.Task.Done {
			c.resultIsOwn(after, t, h.Rollout)
		}
		if t.rollout != "" && t.rollout != h.UID {
			// An adopted step is its new rollout's latest.
			past.attempts = append(slices.DeleteFunc(past.attempts, func(other *stepAttempt) bool { return other == t }), t)
		}
		t.rollout, t.failed, t.Task.Done, t.Overlaps = h.UID, t.failed || h.State == event.StateFailed, h.Step.Task.Done, h.Step.Overlaps
	}
	for _, h := range holders(before.Marks) {
		if t := past.lastAttempt(h.UID); t != nil && h.DrainedByOthers && !before.Marks.Cordoned && holder(after.Marks, h.UID) == nil {
			t.dropped = true
		}
	}
	if before.Marks.Installed != after.Marks.Installed {
		c.installedIsTrue(before, after)
	}
}

// attemptNumber requires a cause for a new step, and returns which attempt that makes it.
func (c *Checker) attemptNumber(by *Request, before, after *event.Node, h event.Holder) int {
	last, spec := c.history(after.UID).lastAttempt(h.UID), c.versionSpecs[h.UID]
	switch {
	case before.Marks.Requested.Includes(h.Rollout):
		if after.Marks.Requested.Includes(h.Rollout) {
			c.Failf(Once, "%s instructs %s and leaves the request that it serves", h.Rollout, after.Name)
		}
		return 1
	case last == nil || last.dropped || last.Version != h.Step.Version || last.Task.Template != h.Step.Task.Template:
		return 1
	case spec.OnDemand && holder(before.Marks, h.UID).Step == nil:
		// stepIsDecided has already checked that the node asks again.
		return 1
	case last.failed && last.number < spec.MaxAttempts:
		return last.number + 1
	case !last.started || (last.removed || last.Overlaps && before.Marks.Agent.Status != "") && !last.failed:
		return last.number
	case spec.Verify == event.ByKubelet && (holder(before.Marks, h.UID).Step == nil || c.etcdRestored && last.Task.Done && !last.failed):
		// stepIsDecided has already checked that the node lacks the version. After a restore, the claim may say Done although the version has changed since.
		return 1
	}
	c.Failf(Once, "patch %d has %s run the step for %s again with no cause, after attempt %d of %d (failed: %t)",
		by.command.Issued, after.Name, h.Step.Version, last.number, spec.MaxAttempts, last.failed)
	return last.number
}

// noteDroppedAttempts marks the steps whose rollout has another target by the time that it patches their node.
func (c *Checker) noteDroppedAttempts(node *event.Node) {
	for _, r := range c.observed.rollouts {
		if t := c.history(node.UID).lastAttempt(r.UID); t != nil && t.Version != c.targetVersion(r) {
			t.dropped = true
		}
	}
}

// stepIsDecided checks a patch that puts a new step into the claim. For an agent, that patch starts the destructive step.
func (c *Checker) stepIsDecided(command *event.Command, r *event.Rollout, node *event.Node, h event.Holder) {
	from := command.Patch.From
	if h.Step == nil || slices.ContainsFunc(allHolders(from), func(o event.Holder) bool { return o.Step != nil && o.Step.Task.ID == h.Step.Task.ID }) {
		return
	}
	was := holder(from, r.UID)
	c.versionSpecs[r.UID] = r.Spec.Version
	c.markIsPermitted(r, node, was)
	c.rebootIsAskedFor(r, node, was)
	switch {
	case was == nil:
	case h.Step.Version != c.targetVersion(r):
		c.Failf(Permitted, "%s instructs %s to take %s, which is not its target", r.Name, node.Name, h.Step.Version)
	case (was.Step == nil || was.Step.Task.Done) && hasVersion(r, node) && !from.Requested.Includes(r.Name):
		c.Failf(Once, "%s instructs %s, though it has %s and nobody asked", r.Name, node.Name, h.Step.Version)
	case h.Step.Task.Template == "":
		c.stepFollowsARead(command, r, node, h, c.history(node.UID).confirmations[r.UID])
	}
}

// resumeIsDecided checks the command that lets a Job run.
func (c *Checker) resumeIsDecided(command *event.Command, node *event.Node) {
	r, h := c.observed.rollouts.get(command.Holder), holder(node.Marks, command.Holder)
	switch {
	case command.Prepares:
		c.prepareJobIsPermitted(r, node)
	case command.Hook.Name != "":
	case r != nil && h != nil && h.Validation != nil && h.Validation.Job == command.Object.UID:
	case r == nil || h == nil || h.State != event.StateChanged || h.Step == nil || h.Step.Task.Job != command.Object.UID:
		c.Failf(Once, "%s is to be resumed, and the claim on %s does not record it", command.Object, node.Name)
	default:
		if t := c.history(node.UID).lastAttempt(r.UID); t != nil && !t.started {
			t.boot = node.BootID
		}
		c.stepFollowsARead(command, r, node, *h, command.Confirmation)
	}
}

func (c *Checker) stepFollowsARead(command *event.Command, r *event.Rollout, node *event.Node, h event.Holder, confirmation event.ID) {
	c.commandState(command.ID).healthBefore, c.commandState(command.ID).stepOf = c.healthOf(node), r.UID
	c.stepKeepsOthersUp(r, node)
	c.beforesHaveSucceeded(r, node, "upgrade")
	read := c.commandState(confirmation)
	if read.journalledRead == nil || read.read.node == nil || !read.read.listed {
		c.Failf(DrainedFirst, "the step on %s has no journalled live read of the node and its pods", node.Name)
		return
	}
	c.readIsRecent(command, read.read)
	if drains(h.Mode) {
		c.readShowsDrained(command, r, node, h.Rules, read.read)
	}
}

// resumeIsSent requires a read of the node just before the request. Nothing else protects a new node of the same name.
func (c *Checker) resumeIsSent(r *Request) {
	if found := r.state.read.node; found == nil || found.UID != r.command.Node.UID {
		c.Failf(Once, "%s is resumed without a look at whether %s is still the same node", r.command.Object, r.command.Node.Name)
	}
}

func (c *Checker) jobChanges(by *Request, job *event.Job) {
	if by == nil || by.command.Action != event.ResumeJob {
		return
	}
	c.resumed[job.UID] = true
	if t := c.history(job.Node.UID).findAttempt(func(t *stepAttempt) bool { return t.Task.JobName() == job.Name }); t != nil {
		t.started = true
	}
	c.nodeIsStillDrained(by)
	c.stepLands(by, c.actual.nodes.get(job.Node.UID))
}

// StepBegan checks a run of a Job's pod or of an agent, as it begins.
func (c *Checker) StepBegan(step *model.Step) {
	past, name := c.history(step.Node.UID), step.Node.Name
	switch {
	case step.Job.UID == "":
		if past.instruction == nil || past.instruction.run != nil {
			c.Failf(Once, "the agent on %s runs again on one instruction", name)
			return
		}
		past.instruction.run = step
	case !c.resumed[step.Job.UID]:
		c.Failf(DrainedFirst, "%s runs on %s, and no command let it", step.Job.Name, name)
	case step.Job.Prepares:
		return
	case step.Job.Node != step.Node:
		// The node was replaced after the sender's last look, and Kubernetes binds pods by name.
		return
	case step.Validation:
		past.validated[step.Job.Rollout.Name] = step
		return
	default:
		t := past.findAttempt(func(t *stepAttempt) bool { return t.Task.JobName() == step.Job.Name })
		if t == nil || t.run != nil {
			c.Failf(Once, "%s runs on %s again, or without having been in its claim", step.Job.Name, name)
			return
		}
		t.run = step
	}
	for _, other := range past.steps {
		if !other.Stopped && !c.mayOverlap(step, other) {
			c.Failf(Once, "the step %s begins on %s while %s runs there", step.Job.Name, name, other.Job.Name)
		}
	}
	past.steps = append(past.steps, step)
	c.stepKeepsQuorum(step)
}

package audit

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// stepOrder follows in which order version steps reach a node. All rollouts share the node's agent and
// its boot ID, so the order decides whose step an answer or a reboot is for.
type stepOrder struct {
	// laterStep has, for a step in the claim, a rollout that has written a step since.
	// laterInstruction is the same, but only for steps that instruct the agent.
	laterStep, laterInstruction map[event.ID]string
	// unacknowledged is an instruction that was written while the agent was at work on another version, until the agent says "in-progress" again.
	unacknowledged event.ID
}

func isInstruction(step *event.Step) bool { return step != nil && step.Task.Template == "" }

func hasStep(claim *event.Claim, match func(*event.Step) bool) bool {
	return slices.ContainsFunc(claim.AllHolders(), func(h event.Holder) bool { return h.Step != nil && match(h.Step) })
}

// follow applies a change of the node's marks. Of two steps that appear together, neither counts as the later.
func (o *stepOrder) follow(was, now event.Marks) {
	if now.Claim == nil {
		*o = stepOrder{}
		return
	}
	if o.isAcknowledged(was, now) {
		o.unacknowledged = ""
	}
	known := func(step *event.Step) bool {
		return hasStep(was.Claim, func(old *event.Step) bool { return old.Task.ID == step.Task.ID })
	}
	holders := now.Claim.AllHolders()
	for _, h := range holders {
		if h.Step == nil || known(h.Step) {
			continue
		}
		for _, earlier := range holders {
			if earlier.Step != nil && known(earlier.Step) {
				o.add(earlier.Step, h)
			}
		}
	}
	// A restore of etcd can take the later step back.
	if last := now.Claim.LastStep; was.Claim != nil && was.Claim.LastStep != last {
		delete(o.laterStep, last)
		delete(o.laterInstruction, last)
	}
}

// instruct applies a patch that gives the agent a new instruction.
func (o *stepOrder) instruct(from event.Marks, step *event.Step) {
	if from.Agent.Status == event.AgentInProgress && !hasStep(from.Claim, func(old *event.Step) bool { return old.Version == step.Version }) {
		o.unacknowledged = step.Task.ID
	}
}

// isAcknowledged also accepts the claim's record of it, because a restored journal lacks the agent's own.
func (o *stepOrder) isAcknowledged(was, now event.Marks) bool {
	is := func(step *event.Step) bool { return step.Task.ID == o.unacknowledged }
	overlaps := func(step *event.Step) bool { return is(step) && step.Overlaps }
	return hasStep(now.Claim, is) && now.Agent.Status == event.AgentInProgress || hasStep(was.Claim, overlaps) && !hasStep(now.Claim, overlaps)
}

func (o *stepOrder) add(earlier *event.Step, later event.Holder) {
	if o.laterStep == nil {
		o.laterStep, o.laterInstruction = map[event.ID]string{}, map[event.ID]string{}
	}
	o.laterStep[earlier.Task.ID] = later.Rollout
	if isInstruction(later.Step) {
		o.laterInstruction[earlier.Task.ID] = later.Rollout
	}
}

// resultOfOtherStep returns a problem if what shows that the holder's step has worked may be the result of another step.
func (c *cluster) resultOfOtherStep(n *node, h *event.Holder) string {
	step, agent := h.Step, n.Marks.Agent
	if step.Verify == event.ByKubelet || step.Verify == event.ByStep && c.succeeded(&step.Task) {
		return ""
	}
	if other := n.steps.laterInstruction[step.Task.ID]; other != "" && isInstruction(step) && agent.Status == event.AgentDone {
		return "the step was taken to have worked on the agent's answer to rollout " + other
	}
	if c.rulesOf(h) < event.KubeletRules {
		return ""
	}
	if other := n.steps.laterStep[step.Task.ID]; other != "" {
		return "the step was taken to have worked after rollout " + other + " had begun a step of its own"
	}
	return when(n.steps.unacknowledged == step.Task.ID && agent.Release == "",
		"the step was taken to have worked while the agent may still have been on an earlier instruction")
}

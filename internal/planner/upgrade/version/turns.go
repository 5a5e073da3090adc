package version

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/job"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// isSuperseded reports whether another rollout has begun a step since this one. The agent's answer and a reboot are then that step's.
func isSuperseded(v *node.View, step *event.Step) bool { return v.Node.Marks.Claim.Superseded(step) }

// otherStepRunning names a rollout whose Job or agent is still at work on the node, as it can be after readyTimeout.
func otherStepRunning(v *node.View) event.Reason {
	for _, h := range v.Node.Marks.Claim.AllHolders() {
		if h.UID != v.Rollout.UID && h.Step != nil && !h.Step.Task.Done && (agentIsBusy(v, h.Step) || jobIsBusy(v, h.Step.Task)) {
			return event.Reason{Code: event.AnotherRollout, Via: h.Rollout}
		}
	}
	return event.NoReason
}

// jobIsBusy also looks for the Job's pod, which outlives a Job that someone has deleted.
func jobIsBusy(v *node.View, task event.NodeTask) bool {
	j := job.Find(v, task)
	return j != nil && j.Active() || task.Job != "" && slices.ContainsFunc(v.Pods(), func(pod *event.Pod) bool { return pod.Job == task.Job && !pod.Finished })
}

// setLastStep makes the step the claim's latest. If it is a Job, an agent must not start beside it on an instruction that it has yet to pick up.
func setLastStep(marks *event.Marks, step *event.Step) {
	marks.Claim = new(*marks.Claim)
	marks.Claim.LastStep = step.Task.ID
	if slices.ContainsFunc(marks.Claim.AllHolders(), func(h event.Holder) bool { return h.Step != nil && byAgent(h.Step) }) {
		marks.Agent.To = ""
	}
}

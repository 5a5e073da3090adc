package version

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/job"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// isSuperseded reports whether another rollout has begun a step since this one. The agent's answer and a reboot are then that step's.
func isSuperseded(v *node.View, step *event.Step) bool { return v.Node.Marks.Claim.Superseded(step) }

// otherStepRunning names a rollout whose step is still running on the node, as it can be after readyTimeout, or has yet to be judged.
// It reads the claim, because after a lost journal the other rollout's row may not show that.
func otherStepRunning(v *node.View) event.Reason {
	for _, h := range v.Node.Marks.Claim.AllHolders() {
		if h.UID != v.Rollout.UID && h.Step != nil && !h.Step.Task.Done && (agentIsBusy(v, h.Step) || jobIsBusy(v, h.Step.Task) || awaitsResult(v, h.Step)) {
			return event.Reason{Code: event.AnotherRollout, Via: h.Rollout}
		}
	}
	return event.NoReason
}

// awaitsResult reports whether the step has been let run, and has neither failed nor been lost.
func awaitsResult(v *node.View, step *event.Step) bool {
	started := !jobIsIdle(v, step) && (!byAgent(step) || v.Node.Marks.Agent.To == step.Version)
	return started && !step.Failed && !isSuperseded(v, step)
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

// otherIsAdopting reports whether another version rollout has decided to adopt a failure on the node. If two adopted one step, its result would count for both.
func otherIsAdopting(v *node.View) bool {
	return slices.ContainsFunc(v.OtherRows(), func(row *event.Progress) bool {
		other := v.State.Rollout(row.Rollout)
		return row.Claimed && row.Phase == event.Failed && other.Spec.Version != nil && v.Node.Marks.Claim.Holder(other.UID) == nil
	})
}

package version

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/job"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// reportOf returns what the step's Job or agent says of it, with the reason if that is a failure.
func reportOf(v *node.View, step *event.Step) (event.AgentStatus, event.Reason) {
	if byAgent(step) {
		status := answerTo(v, step)
		return status, event.When(status == event.AgentFailed, event.Reason{Code: event.StepFailed, Count: step.Attempt})
	}
	if j := job.Find(v, step.Task); j != nil && j.Succeeded {
		return event.AgentDone, event.NoReason
	} else if j != nil && j.Failed {
		return event.AgentFailed, event.Reason{Code: event.StepFailed, Object: j.Ref, Detail: job.Problem(v, j), Count: step.Attempt}
	}
	return event.AgentInProgress, event.NoReason
}

// hasWorked reports whether the node shows what the step was for.
func (m *Method) hasWorked(v *node.View, step *event.Step) bool {
	if step.Verify == event.ByKubelet {
		return matches(v.Node.Version, step.Version)
	}
	// A node can reboot for another reason before its Job has been resumed.
	if !byAgent(step) && jobHasNotRun(v, step.Task) {
		return false
	}
	status, _ := reportOf(v, step)
	rebooted := hasRebooted(v, step) && !isSuperseded(v, step)
	if step.Verify == event.ByReboot {
		// An agent that has timed out, or was busy with something else, may begin only after the boot. It has to say "done".
		agentDisagrees := byAgent(step) && (status == event.AgentFailed || (v.Holder.Repair || step.Overlaps) && status != event.AgentDone)
		return rebooted && !step.ReportedFailure && !agentDisagrees
	}
	return status == event.AgentDone || m.mayReboot(step) && rebooted && !step.Overlaps && matches(v.Node.Version, step.Version)
}

func hasRebooted(v *node.View, step *event.Step) bool { return v.Node.BootID != step.BootID }

// jobHasNotRun reports whether the Job was never resumed. If the Job is gone, the node's last reason tells.
func jobHasNotRun(v *node.View, task event.NodeTask) bool {
	if task.Job == "" {
		return true
	}
	if j := job.Find(v, task); j != nil {
		return j.Unstarted
	}
	return v.Was.Phase == event.Upgrading && v.Was.Reason.Code.BeforeJobRuns()
}

// mayReboot reports whether the step may end in a reboot before it has reported anything. A step that was
// requested on a current node is verified by its report, but it is the same step as any other of the rollout's.
func (m *Method) mayReboot(step *event.Step) bool {
	return step.Verify != event.ByStep || m.spec.Verify == event.ByKubelet
}

// rebootedBeforeJob reports whether the node has rebooted before the step's Job was resumed. That boot must not be taken for the step's.
func rebootedBeforeJob(v *node.View, step *event.Step) bool {
	j := job.Find(v, step.Task)
	if j == nil || !j.Unstarted || !hasRebooted(v, step) {
		return false
	}
	resume, issued := v.Command(event.ResumeJob, j.UID)
	// A failed request counts as not resumed. If it had taken effect, the watch would have shown that long before a reboot.
	return !issued || resume.Result != nil
}

// jobIsIdle reports whether the step's Job is gone or suspended, so that there is nothing to wait for.
func jobIsIdle(v *node.View, step *event.Step) bool {
	j := job.Find(v, step.Task)
	return !byAgent(step) && (j == nil || j.Unstarted)
}

// jobWasInterrupted reports whether a failed Job may have been ended by the very restart that it caused.
func jobWasInterrupted(v *node.View, step *event.Step) bool {
	return hasRebooted(v, step) || slices.ContainsFunc(v.Pods(), func(pod *event.Pod) bool { return pod.Job == step.Task.Job && pod.Killed })
}

// isShuttingDown reports whether the step's Job was killed, and the node has not come back from the reboot yet.
func (m *Method) isShuttingDown(v *node.View, step *event.Step) bool {
	return step.Task.Job != "" && m.mayReboot(step) && !hasRebooted(v, step) && jobWasInterrupted(v, step)
}

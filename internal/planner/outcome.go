package planner

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

const (
	// lastWords is how long a step that has worked may go on running before its Job is deleted.
	lastWords = 10 * time.Second
	// rebootNotice is how long after a Job's failure its node has to show that a reboot was the cause.
	rebootNotice = 5 * time.Second
)

// word returns what a step says of itself, and why if that is failure. An agent's
// done for another version is not for this step.
func (v *visit) word(step *event.Step) (event.AgentStatus, event.Reason) {
	if step.Task.Template == "" {
		switch agent := v.node.Marks.Agent; {
		case agent.Status == event.AgentFailed:
			return event.AgentFailed, event.Reason{Code: event.StepFailed, Count: step.Attempt}
		case agent.Status == event.AgentDone && (agent.Release == "" || matches(agent.Release, step.Version)):
			return event.AgentDone, none
		}
	} else if job := v.jobOf(step.Task); job != nil && job.Succeeded {
		return event.AgentDone, none
	} else if job != nil && job.Failed {
		return event.AgentFailed, event.Reason{Code: event.StepFailed, Object: job.Ref, Detail: v.problemOf(job), Count: step.Attempt}
	}
	return event.AgentInProgress, none
}

// worked reports whether the node shows what the step was for.
func (v *visit) worked(step *event.Step) bool {
	// A node can reboot for reasons of its own before its Job has been let run.
	if step.Verify != event.ByKubelet && step.Task.Template != "" && v.jobHasNotRun(step.Task) {
		return false
	}
	switch step.Verify {
	case event.ByKubelet:
		return matches(v.node.Version, step.Version)
	case event.ByReboot:
		// An agent that has missed its time, now or in an earlier attempt, may begin only after the boot.
		said, _ := v.word(step)
		refuted := step.ReportedFailure || step.Task.Template == "" && (said == event.AgentFailed || v.holder.Repair && said != event.AgentDone)
		return v.node.BootID != step.BootID && !refuted
	default:
		said, _ := v.word(step)
		return said == event.AgentDone || v.mayReboot(step) && v.node.BootID != step.BootID && matches(v.node.Version, step.Version)
	}
}

// jobHasNotRun reports whether the Job was never resumed. For a Job that is gone, the node's last reason tells.
func (v *visit) jobHasNotRun(errand event.NodeTask) bool {
	if errand.Job == "" {
		return true
	}
	if job := v.jobOf(errand); job != nil {
		return job.Unstarted
	}
	return v.was.Phase == event.Upgrading && v.was.Reason.Code.BeforeJobRuns()
}

// mayReboot reports whether a step may end in a reboot before it has said a word. One that
// is asked for on a node which has the version already is the same step as any other.
func (v *visit) mayReboot(step *event.Step) bool {
	return step.Verify != event.ByStep || v.sc.Spec.Version.Verify == event.ByKubelet
}

// rebootedEarly reports whether the node has rebooted before the step's Job was let run. That boot must not pass for the step's.
func (v *visit) rebootedEarly(step *event.Step) bool {
	job := v.jobOf(step.Task)
	if job == nil || !job.Unstarted || v.node.BootID == step.BootID {
		return false
	}
	order, asked := v.order(event.ResumeJob, job.UID)
	return !asked || !order.Open()
}

// unfinished returns what the step of a Ready node has yet to do or show.
func (v *visit) unfinished(step *event.Step) (event.NodePhase, event.Reason) {
	said, failure := v.word(step)
	awaited := event.Reason{Code: event.AwaitingVersion, Via: step.Version, Detail: v.node.Version}
	if step.Verify == event.ByReboot {
		awaited = because(event.AwaitingReboot)
	}
	switch worked := v.worked(step); {
	case step.Task.Done:
		return "", none
	case worked && (said != event.AgentInProgress || v.idleJob(step) || v.elapsed(&v.row.Work.WorkedAt, lastWords)):
		done := *step
		done.Task.Done = true
		v.holder.Step, v.row.Work.MismatchAt = &done, 0
		return event.Verifying, because(event.Recording)
	case step.Failed && !worked:
		// An agent that is still at work may yet take the node off the version that it was reverted to.
		// So may the reboot that has killed a Job.
		if !v.sc.has(v.node) || v.agentIsBusy(step) || v.goingDown(step) && !v.elapsed(&v.row.Work.MismatchAt, v.sc.Spec.ReadyTimeout) {
			return event.Verifying, awaited
		}
		return "", none
	case said == event.AgentDone:
		return event.Verifying, awaited
	case said == event.AgentFailed && step.Task.Template != "" && v.mayReboot(step) &&
		(v.cutShort(step) || !v.elapsed(&v.row.Work.MismatchAt, rebootNotice)):
		return event.Verifying, awaited
	case said == event.AgentFailed:
		return event.Upgrading, failure
	case step.Task.Template == "":
		return event.Upgrading, event.Reason{Code: event.AwaitingAgent, Via: step.Version, Detail: string(v.node.Marks.Agent.Status)}
	}
	next := *step
	if v.rebootedEarly(step) {
		next.BootID = v.node.BootID
	}
	why := v.runErrand(&next.Task, event.JobRequest{Template: step.Task.Template, Version: step.Version, First: step.First})
	v.holder.Step = &next
	return event.Upgrading, why
}

// agentIsBusy reports whether the agent's last status was in-progress.
func (v *visit) agentIsBusy(step *event.Step) bool {
	status := v.node.Marks.Agent.Status
	return step.Task.Template == "" && (status == event.AgentInProgress || status == "" && step.AgentBusy)
}

// idleJob reports whether the step's Job is not running, so that there is nothing to wait for.
func (v *visit) idleJob(step *event.Step) bool {
	job := v.jobOf(step.Task)
	return step.Task.Template != "" && (job == nil || job.Unstarted)
}

// cutShort reports whether a failed Job was ended by the very restart that it
// may have caused. Its node then has the whole of readyTimeout to come back changed.
func (v *visit) cutShort(step *event.Step) bool {
	return v.node.BootID != step.BootID ||
		slices.ContainsFunc(v.s.PodsOn(v.node.Name), func(p *event.Pod) bool { return p.Job == step.Task.Job && p.Killed })
}

// goingDown reports whether the step's Job was killed and its node has yet to come back.
func (v *visit) goingDown(step *event.Step) bool {
	return step.Task.Job != "" && v.mayReboot(step) && v.node.BootID == step.BootID && v.cutShort(step)
}

// aftermath returns what a node that is otherwise verified waits for. After a failure, what the node
// shows may be an earlier attempt's doing, and the last Job may have begun a reboot as it ended.
func (v *visit) aftermath() event.Reason {
	why, spec := v.leftoverJob(), v.sc.Spec.Version
	switch {
	case spec == nil || spec.Job == "" || spec.Verify == event.ByStep || !v.holder.Repair:
	case why != none:
		v.row.Work.MismatchAt = 0
	case !v.elapsed(&v.row.Work.MismatchAt, rebootNotice):
		return because(event.AwaitingReboot)
	}
	return why
}

// unsound is unhealthy for a rollout of the node's own version.
func (v *visit) unsound() (event.NodePhase, event.Reason) {
	if step := v.lastStep(); step != nil {
		if phase, why := v.unfinished(step); why != none {
			return phase, why
		}
	}
	if why := v.shortOfBaseline(); why != none {
		return event.Verifying, why
	}
	if pod := unreadyMirror(v.s.PodsOn(v.node.Name)); v.node.ControlPlane && pod != nil {
		return event.Verifying, event.Reason{Code: event.PodNotReady, Object: pod.Ref, Detail: pod.Problem}
	}
	return "", none
}

// unreadyMirror includes a pod that a shutdown has ended, unless it is meant to end.
func unreadyMirror(pods []*event.Pod) *event.Pod {
	for _, pod := range pods {
		if pod.Mirror && (pod.Finished && !pod.OneShot || !pod.Finished && !pod.Ready) {
			return pod
		}
	}
	return nil
}

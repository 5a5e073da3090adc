package version

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/job"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/upgrade"
)

const (
	// jobExitGrace is how long a step that has worked may go on running before its Job is deleted.
	jobExitGrace = 10 * time.Second
	// rebootGrace is how long after a Job's end the node has to show that a reboot was the cause.
	rebootGrace = 5 * time.Second
)

// Verify waits for the step to work, and then for all that was healthy before it.
func (m *Method) Verify(v *node.View, d *node.Desired) (event.NodePhase, event.Reason) {
	if step := lastStep(v); step != nil {
		if phase, why := m.followStep(v, d, step); why != event.NoReason {
			return phase, why
		}
	}
	return event.Verifying, upgrade.VerifyBaseline(v)
}

// followStep takes the step as far as it can go, and returns what it has yet to do or to show.
func (m *Method) followStep(v *node.View, d *node.Desired, step *event.Step) (event.NodePhase, event.Reason) {
	status, failure := reportOf(v, step)
	awaited := event.Reason{Code: event.AwaitingVersion, Via: step.Version, Detail: v.Node.Version}
	if step.Verify == event.ByReboot {
		awaited = event.AwaitingReboot.Reason()
	}
	switch worked := m.hasWorked(v, step); {
	case step.Task.Done:
		return "", event.NoReason
	case worked && (status != event.AgentInProgress || jobIsIdle(v, step) || d.Wait(node.JobExitTimer, jobExitGrace)):
		m.recordDone(v, d, *step)
		return event.Verifying, event.Recording.Reason()
	case step.Failed && !worked:
		// The target may have been reverted to the version that the node has. But an agent that is
		// still at work may yet take it off that version, and so may the reboot that has killed a Job.
		if !v.OnTarget || agentIsBusy(v, step) || m.isShuttingDown(v, step) && !d.Wait(node.RebootTimer, v.Rollout.Spec.ReadyTimeout) {
			return event.Verifying, awaited
		}
		return "", event.NoReason
	case status == event.AgentDone:
		return event.Verifying, awaited
	case status == event.AgentFailed && !byAgent(step) && m.mayReboot(step) && (jobWasInterrupted(v, step) || !d.Wait(node.RebootTimer, rebootGrace)):
		// A reboot fails the Job. The node then has all of readyTimeout to come back changed.
		return event.Verifying, awaited
	case status == event.AgentFailed:
		return event.Upgrading, failure
	case !worked && m.isStale(v, step):
		// Plan would have asked for a new step, if the target allowed one.
		return event.Upgrading, event.StaleHold.CausedBy(m.blocked(v))
	}
	next := *step
	d.Holder.Step = &next
	if byAgent(step) {
		reported := v.Node.Marks.Agent.Status
		next.Overlaps = step.Overlaps && reported != event.AgentInProgress
		return event.Upgrading, event.Reason{Code: event.AwaitingAgent, Via: step.Version, Detail: string(reported)}
	}
	if rebootedBeforeJob(v, step) {
		next.BootID = v.Node.BootID
	}
	return event.Upgrading, job.Run(v, d, &next.Task, event.JobRequest{Template: step.Task.Template, Version: step.Version, First: step.First})
}

// recordDone writes into the claim that the step has worked, after which its Job may be deleted.
// If the kubelet does not show the version, the same patch records it on the node.
func (m *Method) recordDone(v *node.View, d *node.Desired, step event.Step) {
	step.Task.Done = true
	d.Holder.Step = &step
	d.Stop(node.RebootTimer)
	d.EditMarks = func(marks *event.Marks) {
		if m.spec.Verify != event.ByKubelet && !m.spec.OnDemand {
			marks.Installed = marks.Installed.With(m.rollout.Name, step.Version)
		}
		// In a claim of the first release, nothing else would show that this step was the latest.
		if marks.Claim.LastStep == "" && !isSuperseded(v, &step) {
			setLastStep(marks, &step)
		}
	}
}

// CleanUp waits for the node's Jobs to end. After a repair it waits a little longer: what the node
// shows may be the work of an earlier attempt, and the last Job may have begun a reboot as it ended.
func (m *Method) CleanUp(v *node.View, d *node.Desired) event.Reason {
	// The Job of an adopted step was made for a rollout that is gone, so any Job that no other holder needs is this one's.
	why := job.AwaitRemoval(v, d, func(j *event.Job) bool {
		return !slices.ContainsFunc(v.Node.Marks.Claim.AllHolders(), func(h event.Holder) bool { return h.UID != m.rollout.UID && job.NeededBy(h, j) })
	})
	switch {
	case m.spec.Job == "" || m.spec.Verify == event.ByStep || !v.Holder.Repair:
	case why != event.NoReason:
		d.Stop(node.RebootTimer)
	case !d.Wait(node.RebootTimer, rebootGrace):
		return event.AwaitingReboot.Reason()
	}
	return why
}

package version

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/job"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/upgrade"
)

// Plan asks for a new step, or resumes the Job of the one in the claim.
// A step that is under way is always followed to its end, even if the target has changed.
func (m *Method) Plan(v *node.View) upgrade.Plan {
	p := upgrade.Plan{Busy: otherStepRunning(v)}
	step, wanted := lastStep(v), v.Requested() || !v.OnTarget
	p.Ignored = event.When(m.spec.OnDemand && v.Node.Reboot == event.RebootStale, event.StaleSentinel.Reason())
	switch {
	case step != nil && step.Task.Done && m.spec.OnDemand:
		// A node that asks again in its new boot is verified first, and then waits for another turn.
		p.NeedsMark = v.Requested()
	case step == nil || step.Task.Done:
		p.NeedsMark = wanted
	case m.hasWorked(v, step):
	case step.Failed:
		// After a revert, or another rollout's step, the node is on the target although this step failed.
		// That is not enough while a reboot that the step asked for may still come.
		rebootPending := step.Verify == event.ByReboot && !step.ReportedFailure && !hasRebooted(v, step)
		p.NeedsMark = wanted || rebootPending || step.Forced && step.Version == versionOf(v)
	case m.isStale(v, step):
		p.NeedsMark, p.Urgent = true, event.StaleHold.Reason()
	case !byAgent(step):
		j := job.Find(v, step.Task)
		if j != nil && j.Unstarted && step.Task.Job != "" && job.OtherRunning(v, j) == event.NoReason && !rebootedBeforeJob(v, step) {
			// A pod that the watch has not shown yet could be an earlier Job's.
			p.Actions = []upgrade.Action{{Action: event.ResumeJob, Object: j.Ref, NoNewPods: true}}
		}
	}
	if !p.NeedsMark {
		return p
	}
	if blocked := m.blocked(v); blocked != event.NoReason {
		return upgrade.Plan{Blocked: blocked}
	}
	p.NoAttemptLeft = step != nil && step.Failed && !m.countsAfresh(v, step) && step.Attempt >= m.spec.MaxAttempts
	return p
}

// blocked returns why the node may not get a step for the target.
func (m *Method) blocked(v *node.View) event.Reason {
	if invalid := m.invalidVersion(); invalid != event.NoReason {
		return invalid
	}
	return cmp.Or(m.unsupportedSkew(v.Node), m.aheadOfServer(v.State), m.overtakesControlPlane(v))
}

// lastStep returns the latest attempt that the claim has, or nil.
func lastStep(v *node.View) *event.Step {
	if v.Holder == nil {
		return nil
	}
	return v.Holder.Step
}

// isStale reports whether the step has to be written again. Its Job or the agent's instruction was lost before it
// reported anything, another rollout's step has come between, or its Job was never created and the spec has changed since.
func (m *Method) isStale(v *node.View, step *event.Step) bool {
	switch {
	case isSuperseded(v, step):
		return true
	case byAgent(step):
		return needsNewInstruction(v, step)
	case step.Task.Job != "":
		return job.Find(v, step.Task) == nil
	}
	// A worker that may not have the new version yet goes on with the one in its claim. If it waited for the control
	// plane instead, it would use up the slot that the control plane needs.
	return m.specChanged(v, step) && (step.Task.Template != m.spec.Job || v.OnTarget || m.overtakesControlPlane(v) == event.NoReason)
}

func (m *Method) specChanged(v *node.View, step *event.Step) bool {
	return step.Version != versionOf(v) || step.Task.Template != m.spec.Job
}

// countsAfresh reports whether the step after this one is a first attempt.
func (m *Method) countsAfresh(v *node.View, step *event.Step) bool {
	return v.Requested() || m.specChanged(v, step)
}

// Pulls asks for the images of the step's Job. An agent has none.
func (m *Method) Pulls(v *node.View) []event.PullRequest {
	if m.spec.Job == "" {
		return nil
	}
	return []event.PullRequest{{Template: m.spec.Job, Version: versionOf(v)}}
}

// AwaitRetry allows another attempt after retryAfter, up to maxAttempts. A request or a change to the spec allows one at once.
func (m *Method) AwaitRetry(v *node.View, d *node.Desired) bool {
	step := lastStep(v)
	if step == nil || m.countsAfresh(v, step) {
		return true
	}
	return step.Attempt < m.spec.MaxAttempts && d.Wait(node.RetryTimer, m.spec.RetryAfter)
}

// Mark records what is healthy on the node and, if the plan asks for one, a new step.
// For an agent, the same patch carries the instruction, so that patch is the upgrade itself.
func (m *Method) Mark(v *node.View, d *node.Desired, p upgrade.Plan) {
	d.Holder.Baseline = upgrade.Baseline(v)
	if !p.NeedsMark {
		return
	}
	step := m.newStep(v)
	d.Holder.Step = step
	d.Stop(node.ReadyTimer, node.RebootTimer, node.JobExitTimer)
	d.EditMarks = func(marks *event.Marks) {
		setLastStep(marks, step)
		if byAgent(step) {
			marks.Agent = event.Agent{To: step.Version}
		}
	}
}

func (m *Method) newStep(v *node.View) *event.Step {
	step := &event.Step{
		Task: job.NewTask(v, "step", m.spec.Job), Version: versionOf(v), Verify: m.spec.Verify,
		Attempt: 1, BootID: v.Node.BootID, First: true, Forced: v.OnTarget,
	}
	if byAgent(step) {
		noteBusyAgent(v, step)
	}
	if last := lastStep(v); last != nil && !m.countsAfresh(v, last) {
		// A step that is only written again does not use up an attempt.
		if step.Attempt = last.Attempt; last.Failed || last.Task.Done {
			step.Attempt++
		}
	}
	// The kubelet's version cannot show a step on a node that has that version already.
	if step.Forced && step.Verify == event.ByKubelet {
		step.Verify = event.ByStep
	}
	for n := range v.State.ControlPlane() {
		step.First = step.First && !m.isOnTarget(v.State, n)
	}
	return step
}

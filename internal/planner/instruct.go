package planner

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// planVersion is plan for a rollout of the node's own version. A step that is
// under way is always seen to its end, whatever has become of the target.
func (v *visit) planVersion() plan {
	var p plan
	step := v.lastStep()
	wanted := v.requested() || !v.sc.has(v.node)
	switch {
	case step == nil || step.Task.Done:
		p.marks = wanted
	case v.worked(step):
	case step.Failed:
		// After a revert, or another rollout's step, the node is where it should be in spite of this one.
		// That cannot be said while a reboot that it asked for may still come.
		looming := step.Verify == event.ByReboot && !step.ReportedFailure && v.node.BootID == step.BootID
		p.marks = wanted || looming || step.Forced && step.Version == v.sc.Spec.Version.Version
	case v.stale(step):
		p.marks, p.urgent = true, because(event.StaleHold)
	case step.Task.Template != "":
		if job := v.jobOf(step.Task); job != nil && job.Unstarted && step.Task.Job != "" && v.liveJob(job) == none && !v.rebootedEarly(step) {
			p.starts = job
		}
	}
	if problem := v.sc.Spec.Version.Problem; p.marks && problem != "" {
		p.blocked = event.Reason{Code: event.InvalidVersion, Detail: problem}
	} else if p.marks {
		p.blocked = cmp.Or(v.sc.skew(v.node), v.sc.aheadOfServer(), v.overtaking(step))
	}
	if p.blocked != none {
		p.marks, p.urgent = false, none
	}
	return p
}

// overtaking returns the control-plane node that a held worker would pass by taking a target
// newer than its claim. A failed one waits for its repair, which admission holds back.
func (v *visit) overtaking(step *event.Step) event.Reason {
	spec := v.sc.Spec.Version
	if v.node.ControlPlane || v.holder == nil || v.holder.State == event.StateFailed || step != nil && step.Version == spec.Version {
		return none
	}
	v.follow(controlPlane)
	for n := range v.s.ControlPlane() {
		if selected := v.sc.Spec.NodeSelector.Matches(n.Labels); selected && !v.sc.has(n) || !selected && v.sc.outruns(n) {
			return about(event.ControlPlaneFirst, n.Ref)
		}
	}
	return none
}

func (v *visit) lastStep() *event.Step {
	if v.holder == nil {
		return nil
	}
	return v.holder.Step
}

// stale reports whether a step's instructions are gone before it gave any word, or were never carried out and are out of date.
func (v *visit) stale(step *event.Step) bool {
	errand := step.Task
	switch {
	case errand.Template == "":
		said, _ := v.word(step)
		return v.node.Marks.Agent.To != step.Version && said == event.AgentInProgress
	case errand.Job != "":
		return v.jobOf(errand) == nil
	}
	return errand.Template != v.sc.Spec.Version.Job || step.Version != v.sc.Spec.Version.Version
}

// mayRetry reports whether a failed node's step may be tried again now.
func (v *visit) mayRetry() bool {
	step, spec := v.lastStep(), v.sc.Spec.Version
	if step == nil || spec == nil || v.startsOver(step) {
		return true
	}
	return step.Attempt < spec.MaxAttempts && v.elapsed(&v.row.Work.FailedAt, spec.RetryAfter)
}

// startsOver reports whether a person has asked for, or changed, what the next step would do.
func (v *visit) startsOver(step *event.Step) bool {
	return v.requested() || step.Version != v.sc.Spec.Version.Version || step.Task.Template != v.sc.Spec.Version.Job
}

// instruct puts a new step into the claim. For an agent, that patch is the step itself.
func (v *visit) instruct() {
	spec := v.sc.Spec.Version
	step := &event.Step{
		Task: v.newErrand("step", spec.Job), Version: spec.Version, Verify: spec.Verify, Attempt: 1, BootID: v.node.BootID, First: true,
	}
	if last := v.lastStep(); last != nil && !v.startsOver(last) {
		step.Attempt = last.Attempt + one(last.Failed || last.Task.Done)
	}
	step.AgentBusy = v.lastStep() != nil && step.Task.Template == "" && v.agentIsBusy(v.lastStep())
	// The version cannot show a step that was asked for on a node which has it already.
	if step.Forced = v.sc.has(v.node); step.Forced && step.Verify == event.ByKubelet {
		step.Verify = event.ByStep
	}
	for n := range v.s.ControlPlane() {
		step.First = step.First && !v.sc.has(n)
	}
	v.holder.Step = step
	v.row.Work.StepAt, v.row.Work.MismatchAt, v.row.Work.WorkedAt = 0, 0, 0
}

// withdrawInstruction takes back what an agent was asked for a step that has left the claim unfinished.
func withdrawInstruction(from *event.Claim, to *event.Marks) {
	if from == nil || awaitsAgent(to.Claim, to.Agent.To) || !awaitsAgent(from, to.Agent.To) {
		return
	}
	to.Agent.To = ""
}

func awaitsAgent(claim *event.Claim, version string) bool {
	return slices.ContainsFunc(claim.AllHolders(), func(h event.Holder) bool {
		return h.Step != nil && h.Step.Task.Template == "" && !h.Step.Task.Done && h.Step.Version == version
	})
}

// versionMarks writes what goes with a change to the rollout's step.
func (v *visit) versionMarks(m *event.Marks) {
	var before *event.Step
	if held := v.node.Marks.Claim.Holder(v.sc.UID); held != nil {
		before = held.Step
	}
	step := v.lastStep()
	switch {
	case step == nil:
	case before == nil && v.adopts == "" || before != nil && before.Task.ID != step.Task.ID:
		if step.Task.Template == "" {
			m.Agent = event.Agent{To: step.Version}
		}
	case step.Task.Done && before != nil && !before.Task.Done && v.sc.Spec.Version.Verify != event.ByKubelet:
		m.Installed = m.Installed.With(v.sc.Name, step.Version)
	}
}

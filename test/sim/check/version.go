package check

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

func installed(n *event.Node) (byRollout map[string]string) {
	if text := n.Marks.Installed; text == "" || json.Unmarshal([]byte(text), &byRollout) != nil {
		return nil
	}
	return byRollout
}

// hasVersion reports whether the node certainly needs no step.
func hasVersion(r *event.Rollout, n *event.Node) bool {
	switch spec := r.Spec.Version; {
	case spec.OnDemand:
		return n.Reboot != event.RebootRequired
	case spec.Verify == event.ByKubelet:
		return n.Version == spec.Version
	default:
		return installed(n)[r.Name] == spec.Version || spec.SkipNewNodes && n.Created > spec.WrittenAt
	}
}

// lacksVersion reports whether the node certainly needs a step.
func (c *Checker) lacksVersion(r *event.Rollout, n *event.Node) bool {
	return !hasVersion(r, n) && !c.mayBeNew(r, n)
}

func versionNumbers(version string) (parts []int) {
	for part := range strings.SplitSeq(strings.TrimPrefix(version, "v"), ".") {
		number, _ := strconv.Atoi(part)
		parts = append(parts, number)
	}
	return parts
}

func allHolders(m event.Marks) []event.Holder {
	if m.Claim == nil {
		return nil
	}
	return slices.Concat(m.Claim.Holders, m.Claim.Abandoned)
}

// midStep reports whether the marks show a step that is not known to have worked.
func midStep(m event.Marks) bool {
	return slices.ContainsFunc(allHolders(m), func(h event.Holder) bool { return h.Step != nil && !h.Step.Task.Done })
}

// runningStep returns a step that may yet change the node.
func (h *nodeHistory) runningStep() *model.Step {
	if at := slices.IndexFunc(h.steps, func(s *model.Step) bool { return !s.Stopped && !s.ChangedNode }); at >= 0 {
		return h.steps[at]
	}
	return nil
}

// stepWorked reports whether a step for the version has worked. Any reboot after the step was allowed to run counts, because
// nothing shows who caused a reboot.
func (c *Checker) stepWorked(n *event.Node, version string) bool {
	h := c.history(n.UID)
	return slices.ContainsFunc(h.steps, func(s *model.Step) bool { return s.ChangedNode && s.Version == version }) ||
		h.findAttempt(func(t *stepAttempt) bool {
			return t.Version == version && t.Verify == event.ByReboot && (t.started || t.removed) && t.boot != n.BootID
		}) != nil
}

func (c *Checker) controlPlaneGoesFirst(s nodeStart) {
	spec := s.rollout.Spec.Version
	// On demand there is no skew, and the control plane may be waiting for the halt that a repair ends.
	if spec == nil || s.node.ControlPlane || spec.OnDemand && s.repairs() {
		return
	}
	for _, n := range c.observed.nodes {
		behind := spec.Verify == event.ByKubelet && slices.Compare(versionNumbers(n.Version), versionNumbers(spec.Version)) < 0
		if row := s.view.Progress.Get(s.rollout.Name, n.Name); spec.OnDemand && row != nil && row.Phase == event.Deferred {
			continue
		}
		if n.ControlPlane && (behind || matches(&s.rollout.Spec.NodeSelector, n.Labels) && c.lacksVersion(s.rollout, n)) {
			c.Failf(Quorum, "%s starts the worker %s before the control-plane node %s has %s", s.rollout.Name, s.node.Name, n.Name, spec.Version)
		}
	}
}

// controlPlaneWaitIsTrue checks what a rollout says of a control-plane node that it does not select.
func (c *Checker) controlPlaneWaitIsTrue(status *event.RolloutStatus) {
	why := status.Reason
	waits, stalls := why.Code == event.AwaitingControlPlane, why.Code == event.ControlPlaneBehind && why.Cause == event.NotSelected
	r, n := c.observed.rollouts.get(status.UID), c.observed.nodes.get(why.Object.UID)
	if !waits && !stalls || r == nil || n == nil {
		return
	}
	upgraded := slices.ContainsFunc(c.observed.rollouts, func(other *event.Rollout) bool {
		spec := other.Spec.Version
		return other != r && !other.Deleting && spec != nil && spec.Verify == event.ByKubelet && matches(&other.Spec.NodeSelector, n.Labels) &&
			slices.Compare(versionNumbers(spec.Version), versionNumbers(r.Spec.Version.Version)) >= 0
	})
	if upgraded != waits {
		c.Failf(Explained, "%s gives the reason %s for %s; another rollout upgrades that node: %t", r.Name, why.Code, n.Name, upgraded)
	}
}

// serverGoesFirst is controlPlaneGoesFirst for a control plane that has no nodes.
func (c *Checker) serverGoesFirst(s nodeStart) {
	spec := s.rollout.Spec.Version
	if spec == nil || spec.Verify != event.ByKubelet || spec.AllowSkew || slices.ContainsFunc(c.observed.nodes, func(n *event.Node) bool { return n.ControlPlane }) {
		return
	}
	if slices.Compare(versionNumbers(c.server)[:2], versionNumbers(spec.Version)[:2]) < 0 {
		c.Failf(Quorum, "%s starts %s for %s, and the API server has %s", s.rollout.Name, s.node.Name, spec.Version, c.server)
	}
}

// stepKeepsQuorum excuses a claim that a lost journal left in flight, and a node that a person has taken back.
func (c *Checker) stepKeepsQuorum(step *model.Step) {
	if !c.actual.nodes.get(step.Node.UID).ControlPlane || c.history(step.Node.UID).fromLostJournal {
		return
	}
	for _, other := range c.actual.nodes {
		past := c.history(other.UID)
		if other.ControlPlane && other.UID != step.Node.UID && past.runningStep() != nil && !past.fromLostJournal && !past.takenBack {
			c.Failf(Quorum, "the control-plane nodes %s and %s are having their versions changed at once", other.Name, step.Node.Name)
		}
	}
}

// versionProblem returns what keeps a node that a version rollout has changed from being healthy.
func (c *Checker) versionProblem(r *event.Rollout, node *event.Node) string {
	past := c.history(node.UID)
	last := past.lastAttempt(r.UID)
	switch {
	case node.ControlPlane && (c.mirrorIsUnready(node) || c.mirrorIsNotBack(r.UID, node)):
		return "a mirror pod is down"
	case c.lacksVersion(r, node) && (last == nil || !c.stepWorked(node, last.Version) && node.Version != last.Version):
		return "it has neither the target nor the version of its last step"
	}
	return c.baselineProblem(past.healthBefore[r.UID], node)
}

// rebootIsUnseen reports whether rollbook observed a Job's failure before any sign of the reboot in the Job's pod or the node.
func (c *Checker) rebootIsUnseen(row *event.Progress) bool {
	node := c.observed.nodes.get(row.NodeUID)
	return row.Reason.Code == event.StepFailed && node != nil &&
		c.history(node.UID).findAttempt(func(t *stepAttempt) bool { return t.Task.JobName() == row.Reason.Object.Name && t.boot == node.BootID }) != nil &&
		!slices.ContainsFunc(c.observed.pods, func(p *event.Pod) bool { return p.Job == row.Reason.Object.UID && p.Killed })
}

// rebootShowsLate reports whether a node fails a soak for another rollout's reboot, which its pods showed only after its release.
func (c *Checker) rebootShowsLate(row *event.Progress) bool {
	return row.Reason.Code == event.SoakFailed && row.From == event.Current && row.Reason.Cause != event.NodeNotReady &&
		len(c.history(row.NodeUID).steps) > 0
}

// installedIsTrue checks the version that is recorded on a node against the steps that actually ran.
func (c *Checker) installedIsTrue(before, after *event.Node) {
	was, now := installed(before), installed(after)
	for _, h := range allHolders(after.Marks) {
		if version := now[h.Rollout]; version != was[h.Rollout] && !c.stepWorked(after, version) {
			c.Failf(HealthyFirst, "%s is recorded as having %s, and no step for that has worked", after.Name, version)
		}
	}
}

// noStepOutlivesItsClaim checks that no step is still running on a node that returns to service.
func (c *Checker) noStepOutlivesItsClaim(before, after *event.Node) {
	past := c.history(after.UID)
	step := past.runningStep()
	if after.Marks.Claim != nil || before.Marks.Claim == nil {
		// Someone has put the node back into service, and the step's rollout leaves a claim that it shared.
		past.takenBack = past.takenBack || step != nil && !before.Marks.Cordoned && len(holders(after.Marks)) < len(holders(before.Marks))
		return
	}
	past.takenBack = step != nil && (past.takenBack || !before.Marks.Cordoned || c.rebootIsHidden(past, step) || rebootedUnderAgent(before, step))
	if step != nil && before.Marks.Cordoned && !after.Marks.Cordoned && !past.takenBack {
		c.Failf(HealthyFirst, "%s is uncordoned while its step for %s is still to change it", after.Name, step.Version)
	}
}

// rebootNotice is how long rollbook gives a node, whose step has failed before, to show that it is going down.
const rebootNotice = 5 * time.Second

// rebootedUnderAgent reports whether a first attempt by an agent has seen a reboot that was not its own. An agent need not
// answer after its reboot, so rollbook cannot tell the two apart.
func rebootedUnderAgent(n *event.Node, step *model.Step) bool {
	return step.Job.UID == "" && slices.ContainsFunc(holders(n.Marks), func(h event.Holder) bool {
		return h.Step != nil && h.Step.Verify == event.ByReboot && h.Step.Version == step.Version && h.Step.BootID != n.BootID && !h.Repair && !h.Step.Overlaps
	})
}

// rebootIsHidden reports whether a node that looks Ready is being rebooted by a Job that is long gone, after an attempt that
// failed or that a person removed. rollbook cannot tell a late effect of that earlier attempt from the success of this one.
func (c *Checker) rebootIsHidden(past *nodeHistory, step *model.Step) bool {
	goneAt, gone := c.goneAt[step.Job.UID]
	return step.Rebooting && gone && past.findAttempt(func(t *stepAttempt) bool {
		return t.removed || t.failed && c.now()-goneAt+maxClockDrift >= rebootNotice
	}) != nil
}

func (c *Checker) noJobOrInstructionIsLeft() {
	for _, job := range c.actual.jobs {
		c.Failf(Progress, "the Job %s is left on %s", job.Name, job.Node.Name)
	}
	for _, n := range c.actual.nodes {
		if n.Marks.Agent.To != "" {
			c.Failf(Progress, "%s keeps the instruction to take %s", n.Name, n.Marks.Agent.To)
		}
	}
}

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

func hasVersion(r *event.Rollout, n *event.Node) bool {
	if r.Spec.Version.Verify == event.ByKubelet {
		return n.Version == r.Spec.Version.Version
	}
	return installed(n)[r.Name] == r.Spec.Version.Version
}

func numbers(version string) (parts []int) {
	for part := range strings.SplitSeq(strings.TrimPrefix(version, "v"), ".") {
		number, _ := strconv.Atoi(part)
		parts = append(parts, number)
	}
	return parts
}

func everyHolder(m event.Marks) []event.Holder {
	if m.Claim == nil {
		return nil
	}
	return slices.Concat(m.Claim.Holders, m.Claim.Abandoned)
}

// midStep reports whether the marks show a step that is not known to have worked.
func midStep(m event.Marks) bool {
	return slices.ContainsFunc(everyHolder(m), func(h event.Holder) bool { return h.Step != nil && !h.Step.Task.Done })
}

// changing returns a step that may yet change the node.
func (h *history) changing() *model.Step {
	if at := slices.IndexFunc(h.steps, func(s *model.Step) bool { return !s.Over && !s.Worked }); at >= 0 {
		return h.steps[at]
	}
	return nil
}

// reached reports whether a step has worked. Any reboot after it was let run counts, for nothing tells whose that was.
func (c *Checker) reached(n *event.Node, version string) bool {
	h := c.history(n.UID)
	return slices.ContainsFunc(h.steps, func(s *model.Step) bool { return s.Worked && s.Version == version }) ||
		h.try(func(t *try) bool {
			return t.Version == version && t.Verify == event.ByReboot && t.started && t.boot != n.BootID
		}) != nil
}

func (c *Checker) controlPlaneGoesFirst(s start) {
	spec := s.rollout.Spec.Version
	if spec == nil || s.node.ControlPlane {
		return
	}
	for _, n := range c.told.nodes {
		behind := spec.Verify == event.ByKubelet && slices.Compare(numbers(n.Version), numbers(spec.Version)) < 0
		if n.ControlPlane && (behind || matches(&s.rollout.Spec.NodeSelector, n.Labels) && !hasVersion(s.rollout, n)) {
			c.Brokef(Quorum, "%s starts the worker %s before the control-plane node %s has %s", s.rollout.Name, s.node.Name, n.Name, spec.Version)
		}
	}
}

// serverGoesFirst is controlPlaneGoesFirst for a control plane that has no nodes.
func (c *Checker) serverGoesFirst(s start) {
	spec := s.rollout.Spec.Version
	if spec == nil || spec.Verify != event.ByKubelet || spec.AllowSkew || slices.ContainsFunc(c.told.nodes, func(n *event.Node) bool { return n.ControlPlane }) {
		return
	}
	if slices.Compare(numbers(c.server)[:2], numbers(spec.Version)[:2]) < 0 {
		c.Brokef(Quorum, "%s starts %s for %s, and the API server has %s", s.rollout.Name, s.node.Name, spec.Version, c.server)
	}
}

// stepKeepsQuorum excuses a claim that a lost journal left in flight, and a node that a person has taken back.
func (c *Checker) stepKeepsQuorum(step *model.Step) {
	if !c.truth.nodes.get(step.Node.UID).ControlPlane || c.history(step.Node.UID).unforeseen {
		return
	}
	for _, other := range c.truth.nodes {
		past := c.history(other.UID)
		if other.ControlPlane && other.UID != step.Node.UID && past.changing() != nil && !past.unforeseen && !past.takenBack {
			c.Brokef(Quorum, "the control-plane nodes %s and %s are having their versions changed at once", other.Name, step.Node.Name)
		}
	}
}

// versionFlaw returns what keeps a node that a version rollout has changed from being healthy.
func (c *Checker) versionFlaw(r *event.Rollout, node *event.Node) string {
	past := c.history(node.UID)
	last := past.lastTry(r.UID)
	switch {
	case node.ControlPlane && c.mirrorIsDown(node):
		return "a mirror pod is down"
	case !hasVersion(r, node) && (last == nil || !c.reached(node, last.Version) && node.Version != last.Version):
		return "it has neither the target nor the version of its last step"
	}
	return c.unrecovered(r.UID, node)
}

// rebootIsUnseen reports whether a Job's failure has come so far ahead of its pod and its node that nothing shows the reboot.
func (c *Checker) rebootIsUnseen(row *event.Progress) bool {
	node := c.told.nodes.get(row.NodeUID)
	return row.Reason.Code == event.StepFailed && node != nil &&
		c.history(node.UID).try(func(t *try) bool { return t.Task.JobName() == row.Reason.Object.Name && t.boot == node.BootID }) != nil &&
		!slices.ContainsFunc(c.told.pods, func(p *event.Pod) bool { return p.Job == row.Reason.Object.UID && p.Killed })
}

// rebootShowsLate reports whether a node fails a soak for another rollout's reboot, which its pods showed only after its release.
func (c *Checker) rebootShowsLate(row *event.Progress) bool {
	return row.Reason.Code == event.SoakFailed && row.From == event.Current && row.Reason.Cause != event.NodeNotReady &&
		len(c.history(row.NodeUID).steps) > 0
}

// installedIsTrue holds the record of a version against the steps that really ran.
func (c *Checker) installedIsTrue(before, after *event.Node) {
	was, now := installed(before), installed(after)
	for _, h := range everyHolder(after.Marks) {
		if version := now[h.Rollout]; version != was[h.Rollout] && !c.reached(after, version) {
			c.Brokef(HealthyFirst, "%s is recorded as having %s, and no step for that has worked", after.Name, version)
		}
	}
}

// noStepOutlivesItsClaim judges a return to service against what is really running on the node.
func (c *Checker) noStepOutlivesItsClaim(before, after *event.Node) {
	past := c.history(after.UID)
	if after.Marks.Claim != nil || before.Marks.Claim == nil {
		return
	}
	step := past.changing()
	past.takenBack = step != nil && (past.takenBack || !before.Marks.Cordoned || c.rebootIsHidden(past, step))
	if step != nil && before.Marks.Cordoned && !after.Marks.Cordoned && !past.takenBack {
		c.Brokef(HealthyFirst, "%s is uncordoned while its step for %s is still to change it", after.Name, step.Version)
	}
}

// rebootNotice is how long rollbook gives a node, whose step has failed before, to show that it is going down.
const rebootNotice = 5 * time.Second

// rebootIsHidden reports whether a node that looks Ready is being rebooted by a Job that is long gone, after an attempt
// that failed or that a person removed. What such an attempt did late cannot be told from what this one was to do.
func (c *Checker) rebootIsHidden(past *history, step *model.Step) bool {
	goneAt, gone := c.goneAt[step.Job.UID]
	return step.Rebooting && gone && past.try(func(t *try) bool { return t.removed || t.failed && c.now()-goneAt+drift >= rebootNotice }) != nil
}

func (c *Checker) noErrandIsLeft() {
	for _, job := range c.truth.jobs {
		c.Brokef(Progress, "the Job %s is left on %s", job.Name, job.Node.Name)
	}
	for _, n := range c.truth.nodes {
		if n.Marks.Agent.To != "" {
			c.Brokef(Progress, "%s keeps the instruction to take %s", n.Name, n.Marks.Agent.To)
		}
	}
}

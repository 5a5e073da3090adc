package audit

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

// checkPatch checks everything about a patch except the nodes that it starts, which checkStarts covers.
func (l *commandLog) checkPatch(n *node, c *event.Command) {
	s, from, to := l.aboutCommand(c.Rollout, c), n.Marks, c.Patch.To
	s.check(Once, cmp.Or(
		when(n.patch != nil, "the node was patched while an earlier patch could still land"),
		when(!c.Patch.From.Equal(from), "the patch is not guarded by the marks that the node had")))
	if c.Patch.ChangesClaimOrCordon() {
		s.check(OwnCordon, l.cordonProblem(n, to))
	}
	if to.Claim != nil && to.Claim.ID == n.cancelledClaim {
		n.cancelledClaim = ""
	}
	for _, h := range to.Claim.AllHolders() {
		l.aboutCommand(h.Rollout, c).checkHandOver(n, &h)
	}
	if from.Claim == nil {
		return
	}
	if len(from.Claim.Abandoned) > 0 && from.Cordoned && !to.Cordoned {
		s.check(HealthyFirst, "a node that a deleted rollout had left "+cmp.Or(when(n.isHeld(), "held"), "failed")+" was uncordoned")
	}
	for i := range from.Claim.Holders {
		before := &from.Claim.Holders[i]
		s := l.aboutCommand(before.Rollout, c)
		if after := to.Claim.Holder(before.UID); after == nil {
			s.checkRelease(n, before, to)
		} else if r := l.rolloutOf(before); r != nil {
			s.checkHolderChange(r, n, before, after)
		}
	}
}

func (c *cluster) cordonProblem(n *node, to event.Marks) string {
	from := n.Marks
	ours := from.Claim != nil && from.Claim.Cordon == event.CordonOurs
	switch takes := to.Claim != nil && to.Claim.Cordon == event.CordonOurs; {
	case from.Cordoned && !to.Cordoned && !ours:
		return "a cordon that was not rollbook's was lifted"
	case from.Cordoned && !to.Cordoned && from.KeepCordoned:
		return "the cordon was lifted in spite of keep-cordoned"
	case from.Cordoned && takes && !ours:
		return "a cordon that was there already was claimed as rollbook's"
	case !from.Cordoned && to.Cordoned && !takes:
		return "the node was cordoned with no claim to say whose cordon it is"
	case from.Claim == nil || to.Claim != nil:
		return ""
	case ours && to.Cordoned && !from.KeepCordoned:
		return "the node was released with rollbook's cordon on it"
	case to.State != "":
		return "the node was released with rollbook's state label on it"
	}
	// After a drain is given up, the keep-off taint is removed one patch later.
	tainted := to.Outdated || to.KeepOff && from.Claim.State() != event.StateClaimed
	return when(tainted && !c.isPending(n), "the node was released with rollbook's taint on it")
}

// isPending reports whether the node is Pending in some rollout.
func (c *cluster) isPending(n *node) bool {
	for _, r := range c.rollouts {
		if progress := r.progress[n.Name]; progress != nil && progress.Phase == event.Pending {
			return true
		}
	}
	return false
}

// checkHolderChange checks a patch that changes a holder and keeps it in the claim.
func (s subject) checkHolderChange(r *rollout, n *node, before, after *event.Holder) {
	if before.State == event.StateClaimed && after.State == event.StateChanged {
		s.check(Controls, r.pausedOrAborted())
	}
	if s.rulesOf(before) >= event.KubeletRules {
		s.checkBaselineKept(before, after)
	}
	if step := after.Step; step != nil {
		switch fresh := before.Step == nil || before.Step.Task.ID != step.Task.ID; {
		case fresh && step.Task.Template == "":
			// With an agent, this patch itself starts the upgrade.
			s.checkBeforeStep(r, n, after, n.attempt(r.UID).liveRead)
			n.steps.instruct(n.Marks, step)
		case !fresh && step.Task.Done && !before.Step.Task.Done:
			s.check(HealthyFirst, cmp.Or(s.stepNotProven(n, step), s.resultOfOtherStep(n, before)))
		}
	}
	if check := after.Validation; check != nil && check.Done && (before.Validation == nil || !before.Validation.Done) {
		s.check(HealthyFirst, when(!s.succeeded(check), "the validation Job was taken to have succeeded, and had not"))
	}
}

func (c *cluster) succeeded(e *event.NodeTask) bool {
	job := c.jobs[e.Job]
	return job != nil && job.Succeeded
}

// stepNotProven returns a problem if the facts do not show that a step has worked.
func (c *cluster) stepNotProven(n *node, step *event.Step) string {
	rebooted := n.BootID != step.BootID
	switch step.Verify {
	case event.ByKubelet:
		early := c.rules >= event.KubeletRules && preRelease.MatchString(n.Version) && !preRelease.MatchString(step.Version)
		return when(early || !sameRelease(n.Version, step.Version), "the step was taken to have worked while the kubelet was at "+n.Version)
	case event.ByReboot:
		return when(!rebooted, "the step was taken to have worked though the node had not rebooted")
	}
	said := c.succeeded(&step.Task) || step.Task.Template == "" && n.Marks.Agent.Status == event.AgentDone
	// A reboot can interrupt the step before it reports. That is accepted if the node has the version.
	return when(!said && (!rebooted || !sameRelease(n.Version, step.Version)), "the step was taken to have worked, and had not said so")
}

// preRelease matches the version of an alpha, a beta or a release candidate.
var preRelease = regexp.MustCompile(`^[^-+]*-(alpha|beta|rc)([^a-z]|$)`)

// sameRelease compares two versions without their suffixes, such as +k3s1.
func sameRelease(x, y string) bool {
	release := func(version string) string {
		version, _, _ = strings.Cut(strings.ReplaceAll(strings.TrimSpace(version), "+", "-"), "-")
		return strings.TrimPrefix(version, "v")
	}
	return release(x) == release(y)
}

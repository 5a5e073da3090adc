package audit

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

// judgePatch judges all of a patch but its starts.
func (a *Auditor) judgePatch(n *node, c *event.Command) {
	s, from, to := a.aboutCommand(c.Rollout, c), n.Marks, c.Patch.To
	s.check(Once, cmp.Or(
		when(n.patch != nil, "the node was patched while an earlier patch could still land"),
		when(!c.Patch.From.Equal(from), "the patch is not guarded by the marks that the node had")))
	if c.Patch.ChangesClaimOrCordon() {
		s.check(OwnCordon, a.misusesCordon(n, to))
	}
	if to.Claim != nil && to.Claim.ID == n.void {
		n.void = ""
	}
	if from.Claim == nil {
		return
	}
	if len(from.Claim.Abandoned) > 0 && from.Cordoned && !to.Cordoned {
		s.check(HealthyFirst, "a node that a deleted rollout had left failed was uncordoned")
	}
	for i := range from.Claim.Holders {
		before := &from.Claim.Holders[i]
		s := a.aboutCommand(before.Rollout, c)
		if after := to.Claim.Holder(before.UID); after == nil {
			s.judgeRelease(n, before, to)
		} else if r := a.holding(before); r != nil {
			s.judgeAdvance(r, n, before, after)
		}
	}
}

func (a *Auditor) misusesCordon(n *node, to event.Marks) string {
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
	// A drain that is given up loses the keep-off taint one patch later.
	tainted := to.Outdated || to.KeepOff && from.Claim.State() != event.StateClaimed
	return when(tainted && !a.pending(n), "the node was released with rollbook's taint on it")
}

// pending reports whether some rollout has yet to take the node.
func (a *Auditor) pending(n *node) bool {
	for _, r := range a.rollouts {
		if row := r.rows[n.Name]; row != nil && row.Phase == event.Pending {
			return true
		}
	}
	return false
}

// judgeAdvance judges a change to a holder that stays in the claim.
func (s subject) judgeAdvance(r *rollout, n *node, before, after *event.Holder) {
	if before.State == event.StateClaimed && after.State == event.StateChanged {
		s.check(Controls, r.stopped())
	}
	if s.rulesOf(before) >= event.KubeletRules {
		s.judgeBaselineKept(before, after)
	}
	if step := after.Step; step != nil {
		switch fresh := before.Step == nil || before.Step.Task.ID != step.Task.ID; {
		case fresh && step.Task.Template == "":
			// For an agent, this patch is the step.
			s.judgeReadiness(r, n, after, n.hold(r.UID).reading)
		case !fresh && step.Task.Done && !before.Step.Task.Done:
			s.check(HealthyFirst, s.unproven(n, step))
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

// unproven says why a step should not have been taken to have worked.
func (c *cluster) unproven(n *node, step *event.Step) string {
	rebooted := n.BootID != step.BootID
	switch step.Verify {
	case event.ByKubelet:
		early := c.rules >= event.KubeletRules && earlyBuild.MatchString(n.Version) && !earlyBuild.MatchString(step.Version)
		return when(early || !sameRelease(n.Version, step.Version), "the step was taken to have worked while the kubelet was at "+n.Version)
	case event.ByReboot:
		return when(!rebooted, "the step was taken to have worked though the node had not rebooted")
	}
	said := c.succeeded(&step.Task) || step.Task.Template == "" && n.Marks.Agent.Status == event.AgentDone
	// A reboot can cut off a step that was asked for on a node which had the version already.
	return when(!said && (!rebooted || !sameRelease(n.Version, step.Version)), "the step was taken to have worked, and had not said so")
}

// earlyBuild matches the version of an alpha, a beta or a release candidate.
var earlyBuild = regexp.MustCompile(`^[^-+]*-(alpha|beta|rc)([^a-z]|$)`)

// sameRelease leaves out the suffixes, in which distributions put their names.
func sameRelease(x, y string) bool {
	release := func(version string) string {
		version, _, _ = strings.Cut(strings.ReplaceAll(strings.TrimSpace(version), "+", "-"), "-")
		return strings.TrimPrefix(version, "v")
	}
	return release(x) == release(y)
}

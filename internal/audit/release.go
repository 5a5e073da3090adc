package audit

import (
	"fmt"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

func isChanged(h *event.Holder) bool {
	return h.State == event.StateChanged || len(h.Replacing) > 0 || h.Step != nil
}

func abandons(claim *event.Claim, rollout event.UID) bool {
	return claim != nil && slices.ContainsFunc(claim.Abandoned, func(h event.Holder) bool { return h.UID == rollout })
}

// judgeRelease judges a patch by which a holder leaves the claim.
func (s subject) judgeRelease(n *node, h *event.Holder, to event.Marks) {
	if !isChanged(h) || abandons(to.Claim, h.UID) {
		return
	}
	r, fault := s.holding(h), "its rollout was gone"
	if r != nil {
		fault = s.unhealthy(r, n, h)
	}
	n.hold(h.UID).verified = fault == ""
	// Someone else has put the node back in service, and rollbook has no cordon to keep.
	if fault != "" && !n.Marks.Cordoned && (h.Slotless || r == nil || r.Deleting) {
		return
	}
	s.check(HealthyFirst, when(fault != "", "the node was released though "+fault))
	if r != nil {
		if _, placed := r.wave.nodes[n.Name]; placed {
			r.wave.released = s.now.Time
		}
	}
}

func (a *Auditor) unhealthy(r *rollout, n *node, h *event.Holder) string {
	rules := a.rulesOf(h)
	switch {
	case !n.Ready:
		return "it was not Ready"
	case r.Spec.ValidationJob != "" && (h.Validation == nil || !h.Validation.Done):
		return "the validation Job had not succeeded"
	case r.Spec.Version == nil:
	case h.Step != nil && !h.Step.Task.Done && (!h.Step.Failed || !hasVersion(r, n)):
		return "its step had not been seen to work"
	default:
		if fault := a.notRecovered(baselineOf(h), n); fault != "" && rules >= event.KubeletRules {
			return fault
		}
		if n.ControlPlane && n.staticPodDown(rules) {
			return "one of its static pods was not Ready"
		}
	}
	if ds := a.unserved(r, n, rules); ds != nil {
		return "it had no Ready pod of " + ds.String()
	}
	validated := r.Spec.Validation == nil
	for _, p := range n.pods {
		if p.Finished {
			if p.Terminating && replaces(h, p.UID) && r.Spec.Version == nil && rules >= event.KubeletRules {
				return "pod " + p.String() + " was to be replaced, and had ended but was still there"
			}
			continue
		}
		validated = validated || r.Spec.Validation.Contains(p.Pod)
		if fault := a.unfit(r, n, h, p); fault != "" {
			return "pod " + p.String() + " " + fault
		}
	}
	return when(!validated, "it had no validation pod")
}

func (a *Auditor) unfit(r *rollout, n *node, h *event.Holder, p *pod) string {
	owner, validates := a.ownerOf(r, p), r.Spec.Validation.Contains(p.Pod)
	switch ready := between(p.readySince, a.now.Time); {
	case replaces(h, p.UID) && (owner != nil || a.orphanOf(r, p) >= 0):
		return "was to be replaced, and was still there"
	case validates && !p.Serving():
		return "was not Ready"
	case validates && slices.Contains(h.Validators, event.Validator{Pod: p.UID, ReadyAt: p.ReadyAt}):
		return "had last validated it before the upgrade"
	case (validates || owner != nil) && p.Serving() && ready < r.Spec.MinReady:
		return fmt.Sprintf("had been Ready for %s, and minReady is %s", ready, r.Spec.MinReady)
	case owner != nil && !p.Terminating && len(h.Replacing) > 0 && owner.Places(n.Node):
		return when(a.outdated(r, owner, p), "was not of the DaemonSet's template")
	}
	return ""
}

// outdated reports whether the pod is known to be of another template than its DaemonSet has.
func (a *Auditor) outdated(r *rollout, owner *set, p *pod) bool {
	rev := a.revisionOf(p.DaemonSet, p.Revision)
	if rev == nil || rev.Template.Same(owner.Template, r.Spec.Groups[owner.group].IgnoreLabels) {
		return false
	}
	// An upgrade of the control plane can rewrite a template, and Kubernetes then goes by its generation.
	// That of a pod which was adopted from an earlier DaemonSet can match by chance.
	generation, labelled := p.Labels.Lookup("pod-template-generation")
	adopted := rev.Created < owner.Created || !slices.Equal(rev.Images, owner.Images)
	return a.rules < event.KubeletRules || !labelled || generation != owner.TemplateGeneration || adopted
}

func hasVersion(r *rollout, n *node) bool {
	if r.Spec.Version.Verify == event.ByKubelet {
		return sameRelease(n.Version, r.Spec.Version.Version)
	}
	return n.Marks.Installed.Of(r.name) == r.Spec.Version.Version
}

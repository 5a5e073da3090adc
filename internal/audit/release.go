package audit

import (
	"fmt"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

func isChanged(h *event.Holder) bool {
	return h.State == event.StateChanged || len(h.Replacing) > 0 || h.Step != nil || h.Hold != nil
}

func abandons(claim *event.Claim, rollout event.UID) bool {
	return claim != nil && slices.ContainsFunc(claim.Abandoned, func(h event.Holder) bool { return h.UID == rollout })
}

// checkRelease checks a patch that removes a holder from the claim.
func (s subject) checkRelease(n *node, h *event.Holder, to event.Marks) {
	if !isChanged(h) || abandons(to.Claim, h.UID) {
		return
	}
	r, problem := s.rolloutOf(h), "its rollout was gone"
	if r != nil {
		problem = healthCheck{s.cluster, r, n, h}.problem()
	}
	a := n.attempt(h.UID)
	a.verified = problem == ""
	a.outrun = r != nil && len(h.Replacing) > 0 && a.hasTarget && a.To != r.run().Target.Name && h.Target != r.status.Digest
	// Someone else has already uncordoned the node, so the release does not return it to service.
	// With hooks, that was checked when the outcome was written.
	if problem != "" && (!n.Marks.Cordoned && (h.DrainedByOthers || r == nil || r.Deleting) || h.DrainedByOthers && h.Outcome == event.HookReleased) {
		return
	}
	s.check(HealthyFirst, when(problem != "", "the node was released though "+problem))
	if r != nil {
		if _, placed := r.wave.nodes[n.Name]; placed {
			r.wave.released = s.watchedTime()
		}
	}
}

// healthCheck checks that a node is healthy when a rollout releases it.
type healthCheck struct {
	*cluster
	rollout *rollout
	node    *node
	holder  *event.Holder
}

// problem says why the node was not healthy enough to be released.
func (c healthCheck) problem() string {
	r, n, h := c.rollout, c.node, c.holder
	rules := c.rulesOf(h)
	switch {
	case !n.Ready:
		return "it was not Ready"
	case r.Spec.ValidationJob != "" && (h.Validation == nil || !h.Validation.Done):
		return "the validation Job had not succeeded"
	case r.Spec.Version == nil && h.Hold == nil:
	case h.Step != nil && !h.Step.Task.Done && (!h.Step.Failed || !versionTarget{r}.isMetBy(n)):
		return "its step had not been seen to work"
	default:
		if problem := c.notRecovered(baselineOf(h), n); problem != "" && rules >= event.KubeletRules {
			return problem
		}
		if n.ControlPlane && n.staticPodDown(rules) {
			return "one of its static pods was not Ready"
		}
	}
	if ds := r.missingDaemonSet(n, rules); ds != nil {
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
		if problem := c.podProblem(p); problem != "" {
			return "pod " + p.String() + " " + problem
		}
	}
	return when(!validated && !c.validatorsSentAway(), "it had no validation pod")
}

func (c healthCheck) validatorsSentAway() bool {
	wanted := c.rollout.Spec.Validation
	return slices.ContainsFunc(sentAway(c.cluster, c.node), func(ds *event.DaemonSet) bool {
		return ds.Namespace == wanted.Namespace && wanted.Selector.Matches(ds.Template.Labels)
	})
}

func (c healthCheck) podProblem(p *pod) string {
	r, n, h := c.rollout, c.node, c.holder
	owner, validates := r.ownerOf(p), r.Spec.Validation.Contains(p.Pod)
	switch ready := between(p.readySince, c.watchedTime()); {
	case replaces(h, p.UID) && (owner != nil || r.orphanGroup(p) >= 0):
		return "was to be replaced, and was still there"
	case validates && !p.Serving():
		return "was not Ready"
	case validates && slices.Contains(h.Validators, event.Validator{Pod: p.UID, ReadyAt: p.ReadyAt}):
		return "had last validated it before the upgrade"
	case (validates || owner != nil) && p.Serving() && ready < r.Spec.MinReady:
		return fmt.Sprintf("had been Ready for %s, and minReady is %s", ready, r.Spec.MinReady)
	case owner != nil && !p.Terminating && len(h.Replacing) > 0 && owner.WouldSchedule(n.Node):
		return when(r.outdated(owner, p), "was not of the DaemonSet's template")
	}
	return ""
}

// outdated reports whether the pod is known to have a different template than its DaemonSet.
func (r *rollout) outdated(owner *selectedSet, p *pod) bool {
	rev := r.cluster.revisionOf(p.DaemonSet, p.Revision)
	if rev == nil || rev.Template.Same(owner.Template, r.Spec.Groups[owner.group].IgnoreLabels) {
		return false
	}
	// An upgrade of the control plane can rewrite a template, and Kubernetes then compares the generation
	// instead. But the generation of a pod adopted from an earlier DaemonSet can match by chance.
	generation, labelled := p.Labels.Lookup("pod-template-generation")
	isTarget := slices.ContainsFunc(r.status.Target.DaemonSets, func(set event.TargetSet) bool {
		named := r.cluster.revisionOf(set.UID, set.Revision)
		return set.UID == owner.UID && set.Generation == owner.Generation && named != nil && rev.Template.Same(named.Template, r.Spec.Groups[owner.group].IgnoreLabels)
	})
	adopted := rev.Created < owner.Created && !isTarget || !slices.Equal(rev.Images, owner.Images)
	return r.cluster.rules < event.KubeletRules || !labelled || generation != owner.TemplateGeneration || adopted
}

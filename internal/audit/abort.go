package audit

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// abort is what the audit knows of the templates that an abort is for. It keeps only those that the abort must hold for.
type abort struct {
	stamp string
	// target is the DaemonSets of the aborted target, and unfinished are those of them that had outdated pods.
	target, unfinished []event.TargetSet
	// edited is set once one of the target's DaemonSets has had another template.
	edited bool
	// onDemand is set while the rollout has acted on demand ever since the abort. Each run has a new target, and the abort holds for all.
	onDemand bool
}

// followAbort updates r.abort from the rollout's latest status.
func (r *rollout) followAbort() {
	if r.Rollout == nil {
		return
	}
	request, recorded, present := r.Controls.Abort, r.status.Controls, r.status.Target
	if request.Stamp != r.abort.stamp {
		r.abort = abort{}
		if request.Stamp == "" || recorded.Abort != request.Stamp || recorded.ExpiredAbort != "" || request.Target != present.Name {
			return
		}
		r.abort = abort{stamp: request.Stamp, target: present.DaemonSets, unfinished: slices.DeleteFunc(slices.Clone(present.DaemonSets), r.isFinished)}
		// A snapshot is from some time after the abort, and does not show what was edited in between.
		r.abort.edited, r.abort.onDemand = r.cluster.restoring, true
	}
	r.abort.onDemand = r.abort.onDemand && r.actsOnDemand()
	replaced := func(was event.TargetSet) bool {
		now := r.presentSet(was)
		return now != nil && now.Revision != was.Revision
	}
	r.abort.edited = r.abort.edited || slices.ContainsFunc(r.abort.target, replaced)
	if r.abort.edited {
		// The first release let any edit end an abort.
		r.abort.unfinished = slices.DeleteFunc(r.abort.unfinished, func(was event.TargetSet) bool {
			now := r.presentSet(was)
			return r.cluster.rules < event.KubeletRules || replaced(was) || now != nil && r.isFinished(*now)
		})
	}
}

// actsOnDemand reports whether the rollout has no target to reach, and acts when a node needs a reboot or someone asks to hold it.
func (r *rollout) actsOnDemand() bool {
	return r.holdsNodes() || r.Rollout != nil && r.Spec.Version != nil && r.Spec.Version.OnDemand
}

// presentSet returns the DaemonSet of the present target that has the name of an earlier one, or nil.
func (r *rollout) presentSet(was event.TargetSet) *event.TargetSet {
	sets := r.status.Target.DaemonSets
	if at := slices.IndexFunc(sets, func(now event.TargetSet) bool { return now.String() == was.String() }); at >= 0 {
		return &sets[at]
	}
	return nil
}

// isFinished reports whether the DaemonSet has no outdated pod on the rollout's nodes.
func (r *rollout) isFinished(set event.TargetSet) bool {
	for _, n := range r.cluster.nodes {
		if n.Node != nil && r.Spec.NodeSelector.Matches(n.Labels) && n.has(func(p *pod) bool {
			return p.DaemonSet == set.UID && !p.Finished && r.ownerOf(p) != nil && r.outdated(r.ownerOf(p), p)
		}) {
			return false
		}
	}
	return true
}

// abortProblem returns a problem if an abort forbids the rollout to go on.
func (r *rollout) abortProblem() string {
	request := r.Controls.Abort
	if request.Stamp != "" && request.Target == r.status.Target.Name && request.Stamp != r.status.Controls.ExpiredAbort {
		return "the node went ahead after the run was aborted"
	}
	if r.abort.onDemand && request.Stamp == r.abort.stamp {
		return "the node went ahead after an earlier run was aborted, with no resume since"
	}
	for _, set := range r.abort.unfinished {
		if request.Stamp == r.abort.stamp && r.presentSet(set) != nil {
			return "the node went ahead while DaemonSet " + set.String() + " still had the template that was aborted"
		}
	}
	return ""
}

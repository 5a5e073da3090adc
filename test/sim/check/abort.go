package check

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// abortedTemplates follows an abort beyond the target that it names. It keeps only the templates that the abort certainly holds for.
type abortedTemplates struct {
	stamp string
	// target is the DaemonSets of that target, and unfinished are those of them that had outdated pods.
	target, unfinished []event.TargetSet
	edited             bool
	// live names a DaemonSet that has one of the unfinished templates now.
	live string
}

func sameName(set event.TargetSet) func(event.TargetSet) bool {
	return func(other event.TargetSet) bool { return other.String() == set.String() }
}

func (c *Checker) followAbortedTemplates(run *runState, status *event.RolloutStatus) {
	r, a, present := run.rollout, &run.aborted, status.Target.DaemonSets
	finished := func(set event.TargetSet) bool {
		at := slices.IndexFunc(present, sameName(set))
		return at >= 0 && !c.hasOutdatedPod(r, present[at].UID)
	}
	if request := r.Controls.Abort; request.Stamp != a.stamp {
		*a = abortedTemplates{stamp: request.Stamp}
		if run.abort.certainly && targetKnown(status) {
			a.target, a.unfinished = present, slices.DeleteFunc(slices.Clone(present), finished)
		}
	}
	replaced := func(set event.TargetSet) bool {
		at := slices.IndexFunc(present, sameName(set))
		return at >= 0 && present[at].Revision != set.Revision
	}
	// An edit ends the abort for that template, and for those that have nothing left to replace.
	if a.edited = a.edited || slices.ContainsFunc(a.target, replaced); a.edited {
		a.unfinished = slices.DeleteFunc(a.unfinished, func(set event.TargetSet) bool { return replaced(set) || finished(set) })
	}
	a.live = ""
	for _, set := range a.unfinished {
		if slices.ContainsFunc(present, sameName(set)) {
			a.live = set.String()
		}
	}
}

func (c *Checker) hasOutdatedPod(r *event.Rollout, daemonSet event.UID) bool {
	ds := c.observed.daemonSets.get(daemonSet)
	return ds != nil && slices.ContainsFunc(c.observed.pods, func(pod *event.Pod) bool {
		n := c.observed.nodes.named("", pod.Node)
		return pod.DaemonSet == daemonSet && !pod.Finished && c.isOutdated(pod, ds) && n != nil && matches(&r.Spec.NodeSelector, n.Labels)
	})
}

// abortProblem says why an abort certainly forbids the rollout to go on, or returns nothing.
func (run *runState) abortProblem() string {
	switch {
	case run.abort.certainly:
		return "the rollout is aborted"
	case run.aborted.live != "":
		return "the rollout is aborted, and " + run.aborted.live + " still has that template"
	}
	return ""
}

package witness

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// judgeRemovals judges what rollbook did to one pod.
func (j *judge) judgeRemovals(p *pod) {
	end, ended := p.end()
	n := j.node[p.last().Spec.NodeName]
	if len(p.removals) == 0 || !ended || len(n.before(end.Revision)) == 0 {
		return
	}
	first := p.removals[0]
	a := j.act(n, end.Revision, first.Sent)
	if deletedTwice(p.removals) {
		j.broke(Once, a, "deleted pod %s twice", p.name())
	}
	switch {
	case end.Seen.Before(first.Arrived):
		// Someone else's deletion came first, so rollbook's changed nothing.
	case !first.Evicted:
		j.checkDeletion(p, a)
	case !a.node.ever(a.window, node.hasClaim):
		j.broke(Once, a, "evicted pod %s from a node that it had not claimed", p.name())
	}
}

// deletedTwice excuses requests that overlapped or were held on the way: there
// rollbook cannot know of the first, and the second does no harm.
func deletedTwice(removals []Removal) bool {
	prompt := slices.DeleteFunc(slices.Clone(removals), func(r Removal) bool { return r.Evicted || r.Arrived.After(r.Sent) })
	return len(prompt) > 1 && prompt[len(prompt)-1].Sent.After(prompt[0].Answered)
}

func (j *judge) checkDeletion(p *pod, a act) {
	var covering []types.UID
	for _, r := range j.rollouts {
		past := r.before(a.revision)
		if past.once(func(r *Rollout) bool { return j.groupOf(p, r) >= 0 }) {
			covering = append(covering, r.last().UID)
		} else if past.once(func(r *Rollout) bool { return r.Spec.Validation.Pods.has(p.last()) }) {
			return // rollbook restarts a validator that was Ready before the upgrade.
		}
	}
	if len(covering) == 0 {
		j.broke(Successor, a, "deleted pod %s, which no rollout's DaemonSet would replace", p.name())
		return
	}
	i := slices.IndexFunc(covering, func(rollout types.UID) bool { return markedChanged(a, rollout) })
	if i < 0 {
		j.broke(Budget, a, "deleted pod %s on a node that was not claimed and marked changed", p.name())
	}
	rollout := covering[max(i, 0)]
	j.underSomeSpec(DrainedFirst, a, rollout, func(r *Rollout) string { return j.undrained(a, r) })
	j.underSomeSpec(Successor, a, rollout, func(r *Rollout) string {
		if slices.ContainsFunc(r.Spec.DaemonSets, func(g group) bool { return j.inGroup(p, g) && j.mayPlace(g, a.node, a.window, fits) }) {
			return ""
		}
		return fmt.Sprintf("deleted pod %s though no DaemonSet of its group selects and tolerates the node", p.name())
	})
	j.underSomeSpec(Once, a, rollout, func(r *Rollout) string {
		if j.hadCause(p, a, r) {
			return ""
		}
		return fmt.Sprintf("deleted pod %s, which was on the current template", p.name())
	})
}

// markedChanged also accepts a node that has failed since: a deletion can land late.
func markedChanged(a act, rollout types.UID) bool {
	isChanged := func(n node) bool { return n.state(rollout) == changed }
	unmarked := a.node.streak(func(n node) bool { return !isChanged(n) })
	if len(unmarked) == 0 {
		return isChanged(a.node.last())
	}
	lostByOthers := !unmarked[0].own()
	return (lostByOthers || a.node.last().state(rollout) == failed) && a.node.ever(a.window, isChanged)
}

// hadCause reports whether anything called for the pod to be replaced.
func (j *judge) hadCause(p *pod, a act, r *Rollout) bool {
	// Once a node is changed it only goes forward, so what was outdated then still counts.
	w := a.window
	step := a.node.streak(func(n node) bool { return n.state(r.UID) == changed })
	if len(step) > 0 {
		w = j.widen(w, step[0].Seen)
	}
	// An outdated pod takes its own group and the later ones with it, once. Its
	// successors are therefore replaced again only for a cause that is newer.
	born := p.bound().Revision
	successor := len(step) > 0 && born > step[0].Revision
	for _, other := range j.drivers(a.name, r) {
		spent := successor && other.removedBefore(born)
		// In mode WhenDrained it takes the earlier groups too.
		takes := j.groupOf(other, r) <= j.groupOf(p, r) || r.mode() == modeWhenDrained
		if !spent && takes && j.maybeOutdated(other, r, w) {
			return true
		}
	}
	if successor {
		return false
	}
	held := a.node.streak(func(n node) bool { return n.state(r.UID) != unheld })
	if len(held) > 0 {
		w = j.widen(w, held[0].Seen)
	}
	return p.ever(w, func(p *corev1.Pod) bool { return !ready(p) }) ||
		held.once(func(n node) bool { return n.state(r.UID) == failed }) ||
		a.node.ever(w, r.requestedOn)
}

// widen stretches the window back to what rollbook knew at an earlier moment.
func (j *judge) widen(w window, moment time.Time) window {
	if from := j.knownAt(moment); from.Before(w.from) {
		w.from = from
	}
	return w
}

// maybeOutdated reports whether rollbook could have taken the pod for outdated or orphaned.
func (j *judge) maybeOutdated(p *pod, r *Rollout, w window) bool {
	i := j.groupOf(p, r)
	return i >= 0 && p.ever(w, func(version *corev1.Pod) bool {
		sets, _ := j.daemonSet[daemonSetOf(version)].during(w)
		return len(sets) == 0 || !every(sets, func(set *appsv1.DaemonSet) bool {
			return j.current(version, set, r.Spec.DaemonSets[i])
		})
	})
}

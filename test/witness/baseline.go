package witness

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// A baseline is what rollbook must have known to be healthy on a node when it marked the node for a
// version's step. It comes from the history, not from the list in the claim.
type baseline struct {
	mark act
	// mirrors and daemons are the static pods and those of DaemonSets.
	mirrors, daemons []*pod
}

// baselineOf returns the baseline of the rollout's first attempt on a node that it still holds.
func (j *judge) baselineOf(n timeline[node], rollout types.UID) (b baseline, found bool) {
	held := n.streak(func(n node) bool { return n.state(rollout) != unheld })
	i := slices.IndexFunc(held, func(v Version[node]) bool { return v.Object.state(rollout) == changed })
	if i < 0 || !held[i].own() || !j.rollout[rollout].once(func(r *Rollout) bool { return r.Spec.NodeVersion != nil }) {
		return b, false
	}
	b.mark = j.act(n, held[i].Revision, held[i].Sent)
	if len(b.mark.node) == 0 || b.mark.underFirstRules(j.rollout[rollout].last()) {
		return b, false
	}
	for _, p := range j.podsOn[b.mark.name] {
		switch {
		case !p.always(b.mark.window, serving):
		case lasting(p.last()):
			b.mirrors = append(b.mirrors, p)
		case daemonSetOf(p.last()) != "":
			b.daemons = append(b.daemons, p)
		}
	}
	return b, true
}

// notBack says what of the rollout's baseline had not been healthy since the step, or nothing.
func (j *judge) notBack(a act, r *Rollout) string {
	b, found := j.baselineOf(a.node, r.UID)
	if !found {
		return ""
	}
	// If rollbook took the new boot for the step's success, it knew of it, however new it was.
	rebooted := b.rebooted(a.node, a.window) || (r.Spec.NodeVersion.Verify == "Reboot" && a.node.last().bootID() != b.mark.node.last().bootID())
	if static := j.mirrorNotBack(b, a.window, rebooted); static != "" {
		return fmt.Sprintf("the mirror pod %s had not been Ready since the step", static)
	}
	for _, old := range b.daemons {
		set := daemonSetOf(old.last())
		sibling := func(p *corev1.Pod) bool { return daemonSetOf(p) == set }
		owed := surelyMeantFor(j.daemonSet[set], a.node, a.window) || surelyStays(old, j.daemonSet[set], a)
		if owed && !j.replacedOrBack(b, old, sibling, a.window, rebooted) {
			return fmt.Sprintf("neither %s nor another pod of its DaemonSet had been Ready since the step", old.name())
		}
	}
	return cmp.Or(b.networkNotBack(a), b.devicesNotBack(a))
}

// surelyStays reports whether the pod was to go on running, whatever taint kept new ones off its node.
func surelyStays(p *pod, set daemonSet, a act) bool {
	anyTaint := func(corev1.Taint) bool { return true }
	return p.always(a.window, func(p *corev1.Pod) bool { return p.DeletionTimestamp == nil && !finished(p) }) &&
		set.always(a.window, func(set *appsv1.DaemonSet) bool {
			return a.node.always(a.window, func(n node) bool { return fitsBut(set, n, anyTaint) })
		})
}

func (b baseline) rebooted(n timeline[node], w window) bool {
	return n.always(w, func(n node) bool { return n.bootID() != b.mark.node.last().bootID() })
}

// mirrorNotBack names a mirror pod of the baseline that was not Ready, was gone, or only looked Ready.
func (j *judge) mirrorNotBack(b baseline, w window, rebooted bool) string {
	for _, old := range b.mirrors {
		namesake := func(p *corev1.Pod) bool { return p.Namespace == old.last().Namespace && p.Name == old.last().Name }
		if !j.replacedOrBack(b, old, namesake, w, rebooted) {
			return old.name()
		}
	}
	return ""
}

// replacedOrBack reports whether rollbook could have seen the old pod Ready, or one that takes its place.
// After a boot the old pod's status is stale until it has changed, since a kubelet reports its node first.
func (j *judge) replacedOrBack(b baseline, old *pod, takesPlace func(*corev1.Pod) bool, w window, rebooted bool) bool {
	was, _ := old.during(b.mark.window)
	oldest := was[len(was)-1]
	since := old.timeline[len(old.before(b.mark.revision)):]
	refreshed := func(p *corev1.Pod) bool {
		earlier := since[:slices.IndexFunc(since, func(v Version[*corev1.Pod]) bool { return v.Object == p })+1]
		return restarts(p) > restarts(oldest) || !readiness(p).LastTransitionTime.Time.Equal(readiness(oldest).LastTransitionTime.Time) ||
			earlier.once(func(p *corev1.Pod) bool { return !ready(p) })
	}
	return slices.ContainsFunc(j.podsOn[b.mark.name], func(other *pod) bool {
		return other.ever(w, func(p *corev1.Pod) bool {
			return takesPlace(p) && serving(p) && (other != old || !rebooted || refreshed(p))
		})
	})
}

func (b baseline) networkNotBack(a act) string {
	if !b.mark.node.ever(b.mark.window, node.networkUnavailable) && a.node.always(a.window, node.networkUnavailable) {
		return "its network was unavailable"
	}
	return ""
}

func (b baseline) devicesNotBack(a act) string {
	before, _ := b.mark.node.during(b.mark.window)
	for _, name := range slices.Sorted(maps.Keys(b.mark.node.last().Status.Allocatable)) {
		count := func(n node) int64 { return new(n.Status.Allocatable[name]).Value() }
		had := count(slices.MinFunc(before, func(a, b node) int { return cmp.Compare(count(a), count(b)) }))
		if strings.Contains(string(name), "/") && a.node.always(a.window, func(n node) bool { return count(n) < had }) {
			return fmt.Sprintf("it had %d of its %d %s", count(a.node.last()), had, name)
		}
	}
	return ""
}

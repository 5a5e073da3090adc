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
// version's step, or handed it over. It comes from the history, not from the list in the claim.
type baseline struct {
	mark action
	// mirrors and daemons are the static pods and those of DaemonSets.
	mirrors, daemons []*pod
}

// baselineOf returns the baseline from the rollout's first attempt on a node that it still has claimed.
func (c *checker) baselineOf(n timeline[node], rollout types.UID) (b baseline, found bool) {
	holderVersions := n.streak(func(n node) bool { return n.state(rollout) != unclaimed })
	i := slices.IndexFunc(holderVersions, func(v Version[node]) bool { return v.Object.state(rollout) == changed })
	if len(holderVersions) > 0 && holderVersions.last().holder(rollout).Hold != nil {
		// The first hand-over may have been that of a rollout which has been deleted since.
		holderVersions, i = n.streak(func(n node) bool { return n.hold() != nil }), 0
	}
	if i < 0 || !holderVersions[i].byRollbook() || !c.rollout[rollout].anyVersion((*Rollout).hasNoPods) {
		return b, false
	}
	b.mark = c.newAction(n, holderVersions[i].Revision, holderVersions[i].Sent)
	if len(b.mark.node) == 0 || b.mark.isFirstReleaseClaim(c.rollout[rollout].last()) {
		return b, false
	}
	for _, p := range c.podsOn[b.mark.name] {
		switch {
		case !p.always(b.mark.window, serving):
		case longRunningMirror(p.last()):
			b.mirrors = append(b.mirrors, p)
		case daemonSetOf(p.last()) != "":
			b.daemons = append(b.daemons, p)
		}
	}
	return b, true
}

// baselineProblem returns what in the baseline had not been healthy since the step, or "".
func (c *checker) baselineProblem(a action, r *Rollout) string {
	b, found := c.baselineOf(a.node, r.UID)
	if !found {
		return ""
	}
	// With verify: Reboot, rollbook released the node because of the new boot ID, so it knew of the reboot however recent that was.
	awaitsReboot := r.Spec.NodeVersion != nil && r.Spec.NodeVersion.Verify == "Reboot"
	rebooted := b.rebooted(a.node, a.window) || (awaitsReboot && a.node.last().bootID() != b.mark.node.last().bootID())
	if static := c.mirrorNotBack(b, a.window, rebooted); static != "" {
		return fmt.Sprintf("the mirror pod %s had not been Ready since the step", static)
	}
	for _, old := range b.daemons {
		set := daemonSetOf(old.last())
		sibling := func(p *corev1.Pod) bool { return daemonSetOf(p) == set }
		required := surelyMeantFor(c.daemonSet[set], a.node, a.window) || mustKeepRunning(old, c.daemonSet[set], a)
		if required && !c.replacedOrBack(b, old, sibling, a.window, rebooted) {
			return fmt.Sprintf("neither %s nor another pod of its DaemonSet had been Ready since the step", old.name())
		}
	}
	if len(c.sentAway(a)) > 0 {
		// One of those may be the plugin that offers the devices.
		return b.networkNotBack(a)
	}
	return cmp.Or(b.networkNotBack(a), b.devicesNotBack(a))
}

// mustKeepRunning reports whether the pod should still run, even if a taint keeps new pods off its node.
func mustKeepRunning(p *pod, set daemonSet, a action) bool {
	anyTaint := func(corev1.Taint) bool { return true }
	return p.always(a.window, running) &&
		set.always(a.window, func(set *appsv1.DaemonSet) bool {
			return a.node.always(a.window, func(n node) bool { return fitsIgnoring(set, n, anyTaint) })
		})
}

func (b baseline) rebooted(n timeline[node], w window) bool {
	return n.always(w, func(n node) bool { return n.bootID() != b.mark.node.last().bootID() })
}

// mirrorNotBack names a mirror pod of the baseline that was not Ready, was gone, or only looked Ready.
func (c *checker) mirrorNotBack(b baseline, w window, rebooted bool) string {
	for _, old := range b.mirrors {
		sameName := func(p *corev1.Pod) bool { return p.Namespace == old.last().Namespace && p.Name == old.last().Name }
		if !c.replacedOrBack(b, old, sameName, w, rebooted) {
			return old.name()
		}
	}
	return ""
}

// replacedOrBack reports whether rollbook could have seen the old pod, or its replacement, Ready. After a boot the old pod's
// status is stale until it changes, because a kubelet reports on its node before its pods.
func (c *checker) replacedOrBack(b baseline, old *pod, takesPlace func(*corev1.Pod) bool, w window, rebooted bool) bool {
	was, _ := old.during(b.mark.window)
	oldest := was[len(was)-1]
	since := old.timeline[len(old.before(b.mark.revision)):]
	refreshed := func(p *corev1.Pod) bool {
		earlier := since[:slices.IndexFunc(since, func(v Version[*corev1.Pod]) bool { return v.Object == p })+1]
		return restarts(p) > restarts(oldest) || !readiness(p).LastTransitionTime.Time.Equal(readiness(oldest).LastTransitionTime.Time) ||
			earlier.anyVersion(func(p *corev1.Pod) bool { return !ready(p) })
	}
	return slices.ContainsFunc(c.podsOn[b.mark.name], func(other *pod) bool {
		return other.ever(w, func(p *corev1.Pod) bool {
			return takesPlace(p) && serving(p) && (other != old || !rebooted || refreshed(p))
		})
	})
}

func (b baseline) networkNotBack(a action) string {
	if !b.mark.node.ever(b.mark.window, node.networkUnavailable) && a.node.always(a.window, node.networkUnavailable) {
		return "its network was unavailable"
	}
	return ""
}

func (b baseline) devicesNotBack(a action) string {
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

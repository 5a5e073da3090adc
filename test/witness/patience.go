package witness

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
)

const (
	// setAsideFor is how long a node is left alone if nothing changes: an hour, less a margin.
	setAsideFor         = 59 * time.Minute
	defaultDrainTimeout = 10 * time.Minute
)

// A failedDrain is a claim that rollbook released with the node unchanged, after drain.timeout.
type failedDrain struct {
	claim, release action
	// since is from the release until the node's next start.
	since window
}

// patienceProblem returns a problem if a start repeats a drain that timed out on some pods, although nothing has changed.
// The cluster does not show which of the pods rollbook blames, so a change to any of them will do.
func (c *checker) patienceProblem(w write, r *Rollout) string {
	d, found := c.lastFailedDrain(w.action, r)
	if !found || w.sent.Sub(d.release.sent) > setAsideFor || c.mayHaveRestarted(d.claim.sent, w.sent) ||
		c.rolloutMayHaveChanged(w.action, r, window{d.claim.from, w.revision}) {
		return ""
	}
	// The witness does not know which ResourceClaims drain.only selects.
	mayBlock := func(p *corev1.Pod) bool {
		return p.Spec.NodeName != "" && (d.release.mustLeave(p, r) || p.Spec.ResourceClaims != nil)
	}
	var stuck []string
	for _, p := range c.podsOn[w.name] {
		if !p.ever(d.release.window, mayBlock) || c.exemptFromDrain(p) {
			continue
		}
		if c.podCanLeave(p, d) || c.isRollbook(p) {
			return ""
		}
		stuck = append(stuck, p.name())
	}
	if len(stuck) == 0 {
		return ""
	}
	return fmt.Sprintf("started again %s after a drain timed out on %v, though nothing had changed", w.sent.Sub(d.release.sent).Round(time.Second), stuck)
}

// lastFailedDrain looks at the node's claim before a start. With waitFor, hooks or gangs, a long claim does not show that the drain had begun.
func (c *checker) lastFailedDrain(start action, r *Rollout) (d failedDrain, found bool) {
	free := start.node.streak(func(n node) bool { return !n.hasClaim() })
	last := start.node[:len(start.node)-len(free)].streak(node.hasClaim)
	if len(free) == 0 || len(last) == 0 || !free[0].byRollbook() || !last[0].byRollbook() || r.mode() != modeDrain || r.Spec.WaitFor != nil || len(r.Spec.Hooks) > 0 {
		return d, false
	}
	d.claim, d.release = c.newAction(start.node, last[0].Revision, last[0].Sent), c.newAction(start.node, free[0].Revision, free[0].Sent)
	d.since = window{d.release.from, start.revision}
	disturbed := last.anyVersion(func(n node) bool {
		h := n.holder(r.UID)
		return h.State != claimed || h.Rules < workloadRules || len(n.claim.Holders) > 1 || !n.cordoned()
	})
	timeout := cmp.Or(r.Spec.Drain.Timeout.Duration, defaultDrainTimeout) + r.Spec.Drain.Delay.Duration
	timedOut := d.release.sent.Sub(last[0].Sent) >= timeout
	return d, timedOut && !disturbed && len(c.possibleGangs(start.name, r, window{d.claim.from, d.release.revision})) == 0
}

// rolloutMayHaveChanged reports whether something other than the node's pods could explain the release, or the new start.
func (c *checker) rolloutMayHaveChanged(start action, r *Rollout, w window) bool {
	sameSpec := c.rollout[r.UID].always(w, func(other *Rollout) bool {
		return equality.Semantic.DeepEqual(other.Spec, r.Spec) && other.Generation == r.Generation && maps.Equal(other.Annotations, r.Annotations)
	})
	sameTarget := every(c.daemonSets, func(set daemonSet) bool {
		versions, throughout := set.during(w)
		selected := slices.ContainsFunc(r.Spec.DaemonSets, func(g group) bool { return slices.ContainsFunc(versions, g.has) })
		return !selected || throughout && every(versions, func(v *appsv1.DaemonSet) bool {
			return equality.Semantic.DeepEqual(v.Spec.Template, versions[0].Spec.Template) && maps.Equal(v.Labels, versions[0].Labels)
		})
	})
	halted := slices.ContainsFunc(c.nodes, func(n timeline[node]) bool { return n.ever(w, func(n node) bool { return n.state(r.UID) == failed }) })
	sameNode := start.node.always(w, func(n node) bool {
		sameRequest := n.bootID() == start.node.last().bootID() && n.Annotations[rebootAnnotation] == start.node.last().Annotations[rebootAnnotation]
		return r.matches(n) && !r.skips(n) && !r.requestedOn(n) && !n.notReady() && (sameRequest || !r.onDemand()) && r.surelyDrainsBySpec(n)
	})
	// A NodeMaintenance has a timeout of its own.
	servesRequests := r.Spec.Maintenance != nil && r.Spec.Maintenance.NodeMaintenance
	return servesRequests || !sameSpec || !sameTarget || halted || !sameNode || c.hasUnreadyManagedPod(start, r)
}

// podCanLeave reports whether rollbook could have seen a change that would let the pod leave.
func (c *checker) podCanLeave(p *pod, d failedDrain) bool {
	versions, throughout := p.during(d.since)
	if !throughout || !every(versions, func(v *corev1.Pod) bool {
		was := versions[0]
		return ready(v) == ready(was) && v.Status.Phase == was.Status.Phase && running(v) == running(was) && maps.Equal(v.Labels, was.Labels)
	}) {
		return true
	}
	replicas := c.podsOf[workloadOf(p.last())]
	lackedRoom := slices.ContainsFunc(replicas, func(other *pod) bool { return other.ever(d.release.window, unschedulable) })
	surelyLackedRoom := slices.ContainsFunc(replicas, func(other *pod) bool { return other.always(d.release.window, unschedulable) })
	if lackedRoom && c.mayHaveMoreRoom(d) {
		return true
	}
	return slices.ContainsFunc(c.budgetsOf(p, d.since), func(b budget) bool {
		versions, throughout := b.during(d.since)
		edited := !throughout || !every(versions, func(v *policyv1.PodDisruptionBudget) bool { return v.Generation == versions[0].Generation })
		// The release lets a replica that had no room come back, and so opens the budget every time.
		return edited || !surelyLackedRoom && b.ever(d.since, func(b *policyv1.PodDisruptionBudget) bool { return b.Status.DisruptionsAllowed > 0 })
	})
}

func unschedulable(p *corev1.Pod) bool {
	return p.Spec.NodeName == "" && running(p) && slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
	})
}

// mayHaveMoreRoom reports whether another node has joined or changed, or a pod has come to or left one, since the release.
func (c *checker) mayHaveMoreRoom(d failedDrain) bool {
	for _, n := range c.nodes {
		versions, throughout := n.during(d.since)
		if len(versions) > 0 && n.last().Name != d.release.name && (!throughout || !every(versions, versions[0].offersSameRoom)) {
			return true
		}
	}
	return slices.ContainsFunc(c.pods, func(p *pod) bool {
		stays := func(v *corev1.Pod) bool { return running(v) && v.Spec.NodeName == p.last().Spec.NodeName }
		return p.last().Spec.NodeName != d.release.name && p.ever(d.since, func(v *corev1.Pod) bool { return !finished(v) }) && !p.always(d.since, stays)
	})
}

func (n node) offersSameRoom(other node) bool {
	return n.cordoned() == other.cordoned() && n.hasClaim() == other.hasClaim() && n.notReady() == other.notReady() &&
		equality.Semantic.DeepEqual(n.Spec.Taints, other.Spec.Taints) && equality.Semantic.DeepEqual(n.Status.Allocatable, other.Status.Allocatable)
}

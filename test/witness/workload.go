package witness

import (
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// evictionsCountFor is how long an evicted replica that is not back counts at least: 30 s, less a margin.
const evictionsCountFor = 25 * time.Second

// A workload is the pods of a namespace that have one controller. That is a Deployment, and not its ReplicaSet.
type workload struct{ namespace, kind, name string }

func workloadOf(p *corev1.Pod) workload {
	owner := metav1.GetControllerOfNoCopy(p)
	if owner == nil {
		return workload{}
	}
	if name, found := strings.CutSuffix(owner.Name, "-"+p.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); found && owner.Kind == "ReplicaSet" {
		return workload{p.Namespace, "Deployment", name}
	}
	return workload{p.Namespace, owner.Kind, owner.Name}
}

func (r *Rollout) limitsWorkloads() bool {
	most := r.Spec.Workloads.MaxUnavailable
	return r.mode() == modeDrain && (most == nil || *most != intstr.FromString("100%"))
}

// workloadProblem checks a start against workloads.maxUnavailable.
func (c *checker) workloadProblem(w write, r *Rollout) string {
	alwaysLimited := !c.rollout[r.UID].before(w.revision).anyVersion(func(r *Rollout) bool { return !r.limitsWorkloads() })
	if !alwaysLimited || !c.isLimitedStart(w.action, w.after, r) {
		return ""
	}
	var workloads []workload
	taken := map[workload]int{}
	for _, p := range c.podsOn[w.name] {
		if of := workloadOf(p.last()); c.isLimitedReplica(p, w.action, r) {
			if taken[of]++; taken[of] == 1 {
				workloads = append(workloads, of)
			}
		}
	}
	for _, of := range workloads {
		leaving, missing := c.replicasOut(of, w.action, r)
		replicas := missing
		for _, p := range c.podsOf[of] {
			if p.ever(w.window, running) {
				replicas++
			}
		}
		if out, most := leaving+missing, limit(r.Spec.Workloads.MaxUnavailable, "25%", replicas); out > 0 && out+taken[of] > most {
			return fmt.Sprintf("started with %d replicas of %s %s/%s while %d were out; workloads.maxUnavailable is %d", taken[of], of.kind, of.namespace, of.name, out, most)
		}
	}
	return ""
}

// isLimitedStart reports whether the limit surely applies to a start. It does not to a repair, a shared drain or a gang.
func (c *checker) isLimitedStart(start action, after node, r *Rollout) bool {
	h := after.holder(r.UID)
	shared := len(after.claim.Holders) > 1 || start.node.ever(start.window, node.hasClaim)
	return h.Rules >= workloadRules && h.Mode == modeDrain && !h.Repair && !shared && len(c.possibleSet(start, r)) == 1
}

// isLimitedReplica reports whether rollbook must have known the pod as a Ready replica that has to be evicted, and that has no PodDisruptionBudget.
func (c *checker) isLimitedReplica(p *pod, a action, r *Rollout) bool {
	of := workloadOf(p.last())
	return (of.kind == "Deployment" || of.kind == "StatefulSet") && c.surelyEvicts(p, a, r) && len(c.budgetsOf(p, a.window)) == 0 &&
		p.always(a.window, func(p *corev1.Pod) bool { return serving(p) && workloadOf(p) == of })
}

// replicasOut returns how many of a workload's replicas were surely about to be evicted by the rollout from other
// nodes, and how many it had evicted that were surely not back.
func (c *checker) replicasOut(of workload, start action, r *Rollout) (leaving, missing int) {
	since := start.window
	for _, p := range c.podsOf[of] {
		n, until := c.node[p.last().Spec.NodeName], start.window
		evicted := p.removedBefore(start.revision)
		if evicted {
			end, _ := p.end()
			sent := p.removals[0].Sent
			if start.sent.Sub(sent) > evictionsCountFor || c.mayHaveRestarted(sent, start.sent) || end.Seen.Before(p.removals[0].Arrived) {
				continue
			}
			until = c.widen(window{start.from, end.Revision}, sent)
		}
		if !c.drainCounts(n, until, start, r) || !c.isLimitedReplica(p, action{window: until, node: n.before(until.revision)}, r) {
			continue
		}
		if !evicted {
			leaving++
		} else if missing++; until.from.Before(since.from) {
			since.from = until.from
		}
	}
	for _, p := range c.podsOf[of] {
		missing -= p.timesReady(since)
	}
	return leaving, max(missing, 0)
}

// drainCounts reports whether the rollout was draining another node, and knew so when it decided on a start. Of two
// starts close together either may have been decided first, which makes no difference if the limit applies to both.
func (c *checker) drainCounts(n timeline[node], w window, start action, r *Rollout) bool {
	draining := func(n node) bool { return n.holder(r.UID).takesSlot() && n.holder(r.UID).Mode == modeDrain }
	if !mustKnow(n, w, draining) || n.last().Name == start.name {
		return false
	}
	other := c.startOf(n.before(w.revision), r.UID)
	after, _ := n.at(other.revision + 1)
	return other.sent.Before(start.from) || c.isLimitedStart(other, after, r)
}

// timesReady counts how often the pod began to serve in the window.
func (p *pod) timesReady(w window) (count int) {
	past := p.before(w.revision)
	for i, v := range past {
		if v.Seen.After(w.from) && !v.Gone && serving(v.Object) && (i == 0 || !serving(past[i-1].Object)) {
			count++
		}
	}
	return count
}

package audit

import (
	"cmp"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// forgetAfter is how long missing replicas count at least, before they may be taken to be unwanted.
const forgetAfter = 30 * time.Second

// replicaTracker checks workloads.maxUnavailable. It counts the missing replicas from the evictions and the pods,
// and not from the numbers in an [event.Disruption].
type replicaTracker struct {
	*recorder
	evicted map[event.Workload]*evictedReplicas
	// open has each pod whose eviction is open. The value is nil if that eviction does not count.
	open map[event.UID]*evictedReplicas
	// started are the starts of this batch that the limit has applied to.
	started []start
}

// evictedReplicas counts the Ready replicas that rollbook has decided to evict from one workload.
type evictedReplicas struct {
	// notBack goes down with each pod of the workload that becomes Ready. It includes unanswered, which may never leave.
	notBack, unanswered int
	// last is when the last eviction was decided, by runningTime.
	last event.Time
}

func (e *evictedReplicas) missing() int {
	if e == nil {
		return 0
	}
	return max(0, e.notBack-e.unanswered)
}

func newReplicaTracker(rec *recorder) *replicaTracker {
	return &replicaTracker{recorder: rec, evicted: map[event.Workload]*evictedReplicas{}, open: map[event.UID]*evictedReplicas{}}
}

func (t *replicaTracker) follow(body event.Body) {
	switch b := body.(type) {
	case *event.Pod:
		if e, was := t.evicted[b.Workload()], t.pods[b.UID]; e != nil && b.Serving() && (was == nil || !was.Serving() || was.Owner != b.Owner) {
			e.notBack = max(0, e.notBack-1)
		}
	case *event.Command:
		if _, repeated := t.open[b.Object.UID]; b.Action == event.Evict && !repeated {
			t.open[b.Object.UID] = t.countEviction(t.pods[b.Object.UID])
		}
	case *event.Result:
		if b.Outcome.Final() {
			t.endEviction(b.CommandRef, b.Outcome == event.Done)
		}
	case *event.Withdrawn:
		t.endEviction(b.CommandRef, false)
	case *event.Disruption:
		if b.Over && t.mayForget(b.Workload) {
			delete(t.evicted, b.Workload)
		}
	}
}

// isLimited reports whether the pod is a replica that the limit protects.
func (t *replicaTracker) isLimited(p *pod) bool {
	return p.Serving() && p.Owner.HasReplicas() && len(t.pdbs.selecting(p.Pod)) == 0
}

func (t *replicaTracker) countEviction(p *pod) *evictedReplicas {
	hasLimit := func(r *rollout) bool { return r.Spec.WorkloadLimit.Value > 0 }
	if t.restoring || t.rules < event.WorkloadRules || p == nil || !t.isLimited(p) || !t.anyRollout(hasLimit) {
		return nil
	}
	e := cmp.Or(t.evicted[p.Workload()], &evictedReplicas{})
	e.notBack, e.unanswered, e.last = e.notBack+1, e.unanswered+1, t.runningTime()
	t.evicted[p.Workload()] = e
	return e
}

func (t *replicaTracker) endEviction(c event.CommandRef, accepted bool) {
	if c.Action != event.Evict {
		return
	}
	if e := t.open[c.Object.UID]; e != nil {
		e.notBack, e.unanswered = max(0, e.notBack-oneIf(!accepted)), e.unanswered-1
	}
	delete(t.open, c.Object.UID)
}

// mayForget reports whether the facts allow rollbook to stop counting the workload's missing replicas.
func (t *replicaTracker) mayForget(w event.Workload) bool {
	e, inRun := t.evicted[w], func(r *rollout) bool { return r.run().Number != 0 && r.run().Outcome == "" }
	return e != nil && between(e.last, t.runningTime()) >= forgetAfter && (t.workloads.allServing(w) || !t.anyRollout(inRun))
}

func (t *replicaTracker) anyRollout(match func(*rollout) bool) bool {
	for _, r := range t.rollouts {
		if r.Rollout != nil && match(r) {
			return true
		}
	}
	return false
}

func (t *replicaTracker) settle() { t.started = t.started[:0] }

func (t *replicaTracker) checkStart(s start) {
	limit := s.rollout.Spec.WorkloadLimit
	if s.rules < event.WorkloadRules || limit.Value == 0 || s.holder.Mode != event.Drain || s.repair || len(s.set) > 1 || s.joinsDrain() {
		return
	}
	var workloads []event.Workload
	wanted := map[event.Workload]int{}
	for _, p := range s.node.pods {
		if t.isLimited(p) && s.drainScope().evicts(p) {
			if wanted[p.Workload()]++; wanted[p.Workload()] == 1 {
				workloads = append(workloads, p.Workload())
			}
		}
	}
	for _, w := range workloads {
		if out, replicas := t.count(w, s); out > 0 && out+wanted[w] > limit.Of(replicas) {
			s.violation(Budget, "the node was started with %d of the %d replicas of %s while %d were out, and workloads.maxUnavailable is %d",
				wanted[w], replicas, w, out, limit.Of(replicas))
			break
		}
	}
	t.started = append(t.started, s)
}

// joinsDrain reports whether another rollout drains the node anyway.
func (s start) joinsDrain() bool {
	for _, other := range s.rollouts {
		if progress := other.progress[s.node.Name]; other != s.rollout && progress != nil && progress.Slot {
			return true
		}
	}
	return false
}

// count returns how many of the workload's replicas are missing or about to be evicted from other nodes, and how many it has in all.
func (t *replicaTracker) count(w event.Workload, s start) (out, replicas int) {
	out = t.evicted[w].missing()
	present, wanted := 0, out
	for p := range t.workloads[w] {
		present, wanted = present+oneIf(!p.Terminating), wanted+oneIf(p.Serving())
		if n := t.nodes[p.Node]; n != s.node && n.Node != nil && t.isAboutToLeave(p, n, s.rollout) && t.isLimited(p) {
			out++
		}
	}
	return out, max(present, wanted)
}

// isAboutToLeave reports whether a drain in progress will evict the pod. Of the batch's own starts it counts only
// those that r has made under the same limit, because the batch does not show in which order they were admitted.
// The limit does not count a further drain of a node that is held already. A holder that has an Outcome only runs its after hooks, and evicts nothing.
func (t *replicaTracker) isAboutToLeave(p *pod, n *node, r *rollout) bool {
	evicts := func(h event.Holder) bool {
		owner := t.rolloutOf(&h)
		return inProgress(&h) && h.Hold == nil && h.Outcome == "" && h.Mode == event.Drain && owner != nil && owner.Spec.Mode == event.Drain && t.drainOf(owner, t.rulesOf(&h)).evicts(p)
	}
	if claim := cmp.Or(n.pendingClaim(), n.Marks.Claim); claim != nil && slices.ContainsFunc(claim.Holders, evicts) {
		return true
	}
	return slices.ContainsFunc(t.started, func(s start) bool { return s.node == n && s.rollout == r && evicts(*s.holder) })
}

package check

import (
	"cmp"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/test/sim/model"
)

// forgetAfter is how long a workload has to be without an unready pod before its missing replicas stop counting.
const forgetAfter = 30 * time.Second

// replicas counts, for each Deployment and StatefulSet, the Ready replicas that rollbook has evicted and that are not back.
type replicas struct {
	// evictions are those that are under way, by pod.
	evictions  map[event.UID]*replicaEviction
	byWorkload map[event.Workload]*workloadState
	// limited are the starts of the batch limitedIn to which the workload limit has applied.
	limited   []rolloutNode
	limitedIn uint64
}

type replicaEviction struct {
	command event.ID
	landed  bool
}

type workloadState struct {
	// serving are its pods that were Ready at the last batch, and largest is the most pods that it has had.
	serving []event.UID
	largest int
	// missing goes up when an eviction takes a Ready replica, and down when any replica becomes Ready.
	missing int
	// allReadySince is 0 while it has an unready pod during a run.
	allReadySince time.Duration
}

// countsAsReplica reports whether workloads.maxUnavailable protects the pod.
func (c *Checker) countsAsReplica(pod *event.Pod) bool {
	return (pod.Controller == model.ReplicaSet || pod.Controller == model.StatefulSet) && serving(pod) && len(c.observed.pdbsOf(pod)) == 0
}

func (c *Checker) noteEviction(command *event.Command) {
	pod := c.observed.pods.get(command.Object.UID)
	delete(c.replicas.evictions, command.Object.UID)
	if pod != nil && c.countsAsReplica(pod) && slices.ContainsFunc(c.observed.rollouts, func(r *event.Rollout) bool { return r.Spec.WorkloadLimit.Value > 0 }) {
		c.replicas.evictions[pod.UID] = &replicaEviction{command: command.ID}
	}
}

func (c *Checker) evictionLands(command *event.Command) {
	if e := c.replicas.evictions[command.Object.UID]; e != nil && e.command == command.ID {
		e.landed = true
	}
}

// evictionIsWithdrawn forgets an eviction. If it lands all the same, rollbook cannot tell that from someone else's.
func (c *Checker) evictionIsWithdrawn(w *event.Withdrawn) {
	if e := c.replicas.evictions[w.Object.UID]; e != nil && e.command == w.Command {
		delete(c.replicas.evictions, w.Object.UID)
	}
}

func (c *Checker) forgetEvictions() {
	clear(c.replicas.evictions)
	for _, w := range c.replicas.byWorkload {
		w.missing = 0
	}
}

func (c *Checker) podsOfWorkload(w event.Workload) []*event.Pod {
	return model.Where(c.observed.pods, func(pod *event.Pod) bool {
		return pod.Owner == w.Owner && pod.Namespace == w.Namespace && !pod.Finished
	})
}

// followReplicas brings the counts up to date with what rollbook has observed.
func (c *Checker) followReplicas() {
	for _, pod := range c.observed.pods {
		if c.replicas.byWorkload[pod.Workload()] == nil && (pod.Controller == model.ReplicaSet || pod.Controller == model.StatefulSet) {
			c.replicas.byWorkload[pod.Workload()] = &workloadState{}
		}
	}
	for name, w := range c.replicas.byWorkload {
		pods, was := c.podsOfWorkload(name), w.serving
		w.serving, w.largest = nil, max(w.largest, len(pods))
		for _, pod := range model.Where(pods, serving) {
			if w.serving = append(w.serving, pod.UID); !slices.Contains(was, pod.UID) {
				w.missing--
			}
		}
		for _, pod := range was {
			if e := c.replicas.evictions[pod]; e != nil && !slices.Contains(w.serving, pod) {
				if e.landed {
					w.missing++
				}
				delete(c.replicas.evictions, pod)
			}
		}
		// A replica that becomes Ready while an eviction is on its way makes up for that one.
		evicting := slices.ContainsFunc(w.serving, func(pod event.UID) bool { return c.replicas.evictions[pod] != nil })
		if w.missing < 0 && !evicting || w.missing > 0 && w.allReadySince != 0 && c.now()-w.allReadySince+maxClockDrift >= forgetAfter {
			w.missing = 0
		}
	}
}

func (c *Checker) noteReadyWorkloads(view *state.State) {
	if !view.Synced() {
		return
	}
	duringRun := slices.ContainsFunc(c.observed.rollouts, func(r *event.Rollout) bool {
		run := view.LastRun(r.Name)
		return run != nil && run.Outcome == ""
	})
	for name, w := range c.replicas.byWorkload {
		if w.missing <= 0 || duringRun && len(c.podsOfWorkload(name)) > len(w.serving) {
			w.allReadySince = 0
		} else {
			w.allReadySince = cmp.Or(w.allReadySince, c.now())
		}
	}
}

// startLeavesReplicas checks workloads.maxUnavailable. A percentage is taken of the most pods that the workload has had.
func (c *Checker) startLeavesReplicas(s nodeStart) {
	r := s.rollout
	joins := slices.ContainsFunc(c.observed.rollouts, func(other *event.Rollout) bool {
		row := s.view.Progress.Get(other.Name, s.node.Name)
		return other != r && row != nil && row.Claimed
	})
	if r.Spec.WorkloadLimit.Value == 0 || r.Spec.Mode != event.Drain || s.holder.Repair || joins || c.startsWithOthers(s) {
		return
	}
	if c.replicas.limitedIn != s.batch {
		c.replicas.limited, c.replicas.limitedIn = nil, s.batch
	}
	leaving, taken := model.Where(c.toEvict(r, s.node.Name), c.countsAsReplica), c.replicasInProgress(s)
	for _, pod := range leaving {
		sibling := func(other *event.Pod) bool { return other.Workload() == pod.Workload() }
		w := c.replicas.byWorkload[pod.Workload()]
		out, more := max(w.missing, 0)+len(model.Where(taken, sibling)), len(model.Where(leaving, sibling))
		if out == 0 {
			continue
		}
		c.Exercised[besideReplicas] = true
		if most := limit(r.Spec.WorkloadLimit, w.largest); out+more > most {
			c.Failf(Budget, "%s starts %s, which has %d replicas of %s, with %d out (%d evicted) and a limit of %d", r.Name, s.node.Name, more, pod.Workload(), out, w.missing, most)
		}
	}
	c.replicas.limited = append(c.replicas.limited, s.key())
}

// replicasInProgress returns the Ready replicas that the drains of other nodes are going to evict. Within one batch the order
// of two starts does not show, so of those it takes only the ones that had to keep to the same limit.
func (c *Checker) replicasInProgress(s nodeStart) (taken []*event.Pod) {
	for _, r := range c.observed.rollouts {
		for _, n := range c.observed.nodes {
			earlier := inProgress(n.Marks, r.UID) || slices.ContainsFunc(c.openPatches, func(patch *event.Command) bool {
				return patch.Node.UID == n.UID && patch.Issued < s.batch && inProgress(patch.Patch.To, r.UID)
			})
			if r.Spec.Mode != event.Drain || !earlier && (r != s.rollout || !slices.Contains(c.replicas.limited, rolloutNode{r.UID, n.UID})) {
				continue
			}
			// The limit does not count a drain for someone who asks for a node that is held already.
			// A holder that has an Outcome only runs its after hooks, and evicts nothing.
			if h := holder(n.Marks, r.UID); h == nil || h.Mode == event.Drain && h.Hold == nil && h.Outcome == "" {
				taken = append(taken, model.Where(c.toEvict(r, n.Name), func(pod *event.Pod) bool { return c.countsAsReplica(pod) && !slices.Contains(taken, pod) })...)
			}
		}
	}
	return taken
}

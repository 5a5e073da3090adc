package workload

import (
	"cmp"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// forgetAfter is how long a workload must have had no unready pod before its missing replicas are taken to be unwanted, as after a scale-down.
const forgetAfter = 30 * time.Second

// replicas is a workload's present pods, added up.
type replicas struct {
	// total leaves out those that are terminating. readyNew are those of the ready ones that are replacements.
	total, ready, readyNew int
	newest                 uint32
	// unready is the newest pod that is not serving, or nil.
	unready *event.Pod
}

func countReplicas(s *state.State, w event.Workload, d *event.Disruption) (r replicas) {
	for pod := range node.PodsOf(s, w) {
		r.newest = max(r.newest, pod.Created)
		if !pod.Terminating {
			r.total++
		}
		switch {
		case pod.Serving():
			if r.ready++; d != nil && pod.Created > d.Newest {
				r.readyNew++
			}
		case r.unready == nil || r.unready.Terminating || pod.Created > r.unready.Created && !pod.Terminating:
			r.unready = pod
		}
	}
	return r
}

// missing returns how many evicted replicas are not back. d may be nil.
//
// Each of the two counts can be too high. The first is when a replica that rollbook did not evict goes down.
// The second is when a replacement was created in the same second as the newest of the earlier pods.
func (r replicas) missing(d *event.Disruption) int {
	if d == nil {
		return 0
	}
	return max(0, min(d.Ready-r.ready, d.Owed-r.readyNew))
}

func disruptionOf(s *state.State, w event.Workload) *event.Disruption {
	return s.Disruptions.Get(w.Namespace, string(w.Owner))
}

// BeforeEviction returns the event to record before the pod is evicted, or nil if its eviction does not count.
func BeforeEviction(s *state.State, pod *event.Pod) *event.Disruption {
	if a, counts := accountOf(s, pod); !counts || a.pdb != nil {
		return nil
	}
	was := disruptionOf(s, pod.Workload())
	now := countReplicas(s, pod.Workload(), was)
	next := *cmp.Or(was, &event.Disruption{Workload: pod.Workload(), Newest: now.newest})
	// A replica that is missing for another reason is forgotten here, and one that a scale-up has added makes up for no later eviction.
	next.Ready, next.Owed, next.AllReadyAt = now.ready+now.missing(was), max(next.Owed, now.readyNew), 0
	if pod.Created <= next.Newest {
		// A replacement that is evicted is owed already.
		next.Owed++
	}
	return &next
}

// Follow returns the event that brings a workload's Disruption up to date, or nil, and when to ask again, or 0.
// Between runs a workload counts as all Ready, so that one which is never healthy does not hold a later run up.
func Follow(s *state.State, w event.Workload, duringRun bool) (change *event.Disruption, wake event.Steady) {
	was := disruptionOf(s, w)
	if was == nil {
		return nil, 0
	}
	next := *was
	next.AllReadyAt = 0
	if !duringRun || isAllReady(s, w) {
		next.AllReadyAt = cmp.Or(was.AllReadyAt, s.Steady)
		if wake = next.AllReadyAt.Add(forgetAfter); wake <= s.Steady {
			return &event.Disruption{Workload: w, Over: true}, 0
		}
	}
	if next == *was {
		return nil, wake
	}
	return &next, wake
}

// isAllReady reports whether all the workload's pods are serving, and none is about to be evicted.
func isAllReady(s *state.State, w event.Workload) bool {
	for pod := range node.PodsOf(s, w) {
		if _, evicting := s.CommandFor(pod.Node, event.Purpose{Action: event.Evict, Object: pod.UID}); evicting || !pod.Serving() {
			return false
		}
	}
	return true
}

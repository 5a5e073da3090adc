package drain

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// maxRounds is how often pods that come back to a cordoned node are evicted from it.
const maxRounds = 3

// Evict asks the leaving pods of the lowest order to go, and returns what the drain is waiting for. There must be at least one.
func Evict(v *node.View, d *node.Desired, leaving []*event.Pod) event.Reason {
	if !v.Policy.Evicts {
		return event.NotDrained.Reason()
	}
	// While one pod cannot go, evicting the others gains nothing.
	for _, pod := range leaving {
		if why := cannotLeave(v, pod); why != event.NoReason {
			return why
		}
	}
	leaving, why := putOwnPodLast(v, d, leaving)
	if why != event.NoReason {
		return why
	}
	returnedTooOften := countRound(v, d, leaving)
	leaving = lowestOrder(v, leaving)
	var staying event.Reason
	for _, pod := range leaving {
		switch {
		case pod.Terminating:
		case GoesByItself(v, pod):
			staying = cmp.Or(staying, event.PodMustLeave.About(pod.Ref))
		case slices.Contains(returnedTooOften, pod):
			why = cmp.Or(why, event.Reason{Code: event.PodReturns, Object: pod.Ref, Count: d.Row.Work.Rounds})
		default:
			refusal := EvictPod(v, d, pod)
			why = cmp.Or(why, refusal)
		}
	}
	if !v.Node.Ready {
		why = cmp.Or(why, event.NodeNotReady.About(leaving[0].Ref))
	}
	// A pod that goes by itself usually waits for the others, so it is named only when they are gone.
	onlyAwaited := !slices.ContainsFunc(leaving, func(pod *event.Pod) bool { return !GoesByItself(v, pod) })
	return cmp.Or(why, event.When(onlyAwaited, staying), event.Evicting.Reason())
}

// countRound counts a round when new pods have come onto the node in spite of its cordon.
// Once the rounds are used up it returns those pods, which are not evicted again.
func countRound(v *node.View, d *node.Desired, leaving []*event.Pod) []*event.Pod {
	work := &d.Row.Work
	var canReturn []event.UID
	var arrived []*event.Pod
	for _, pod := range leaving {
		if pod.IgnoresCordon && pod.Controller != "" && !pod.Terminating && !GoesByItself(v, pod) {
			canReturn = append(canReturn, pod.UID)
			if !slices.Contains(work.ReturningPods, pod.UID) {
				arrived = append(arrived, pod)
			}
		}
	}
	if len(arrived) == 0 {
		return nil
	}
	limit := maxRounds
	if arrived[0] == v.State.OwnPod() {
		// It goes last, so the other pods may have used up the rounds.
		limit++
	}
	if work.Rounds >= limit {
		return arrived
	}
	work.Rounds++
	work.ReturningPods = canReturn
	return nil
}

// EvictPod keeps an eviction open for the pod, and returns why it was refused, if it was.
func EvictPod(v *node.View, d *node.Desired, pod *event.Pod) event.Reason {
	pdbs := watchPDBs(v, pod)
	var pdbVersion string
	if len(pdbs) == 1 {
		pdbVersion = pdbs[0].Version
	}
	eviction, issued := v.Command(event.Evict, pod.UID)
	refusal := node.Refusal(eviction)
	// The executor retries a refused eviction slowly. When the PodDisruptionBudget has changed
	// and allows it, a new command takes its place, and is sent at once.
	if !issued || refusal != event.NoReason && eviction.Command.PDBVersion != pdbVersion && pdbs.Protection() == Unprotected {
		d.Issue(event.Evict, pod.Ref).PDBVersion = pdbVersion
		return event.NoReason
	}
	d.Keep(eviction)
	if refusal != event.NoReason && (len(pdbs) > 1 || len(pdbs) == 1 && eviction.Result.ByPDB) {
		return cmp.Or(unscheduledReplica(v, pod, pdbs), event.BlockedByPDBs(pod.Ref, pdbs))
	}
	return refusal
}

// unscheduledReplica names another pod of the pod's PodDisruptionBudget that cannot be scheduled. It may belong to another workload.
func unscheduledReplica(v *node.View, pod *event.Pod, pdbs PDBs) event.Reason {
	if len(pdbs) > 1 {
		return event.NoReason
	}
	v.Watch(node.UnscheduledIn(pod.Namespace))
	for other := range v.State.Unscheduled(pod.Namespace) {
		if other.CannotBeScheduled() && pdbs[0].Selector.Matches(other.Labels) {
			v.Watch(node.Topic{Kind: event.Pods, Namespace: other.Namespace, Name: other.Name})
			return event.Reason{Code: event.Unschedulable, Object: other.Ref, Via: pdbs[0].Name, Detail: other.Problem}
		}
	}
	return event.NoReason
}

// TimedOut returns the reason for a drain that was still waiting for this when its time ran out.
func TimedOut(waitingFor event.Reason, leaving []*event.Pod) event.Reason {
	if waitingFor.Code == event.Evicting {
		if at := slices.IndexFunc(leaving, func(p *event.Pod) bool { return p.Terminating }); at >= 0 {
			waitingFor = event.PodTerminating.About(leaving[at].Ref)
		}
	}
	return event.DrainTimeout.CausedBy(waitingFor)
}

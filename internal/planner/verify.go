package planner

import (
	"hash/fnv"
	"slices"
	"strconv"

	"github.com/rollbook/rollbook/internal/event"
)

// verify releases a changed node once it is healthy, and fails it when it has had its chance.
func (v *visit) verify() {
	v.row.Work.DrainAt = 0
	if v.row.Work.SharedAt != 0 && v.lingers() {
		return
	}
	phase, why := v.unverified()
	if why == none {
		if !v.lingers() {
			v.release(because(event.Verified))
		}
		return
	}
	v.set(phase, why)
	if v.holder.Slotless && !v.node.Ready {
		return
	}
	if failure := v.failure(why); failure != none {
		v.fail(failure)
	}
}

// failure returns why a node that waits for this reason has failed, if it has.
func (v *visit) failure(why event.Reason) event.Reason {
	if why.Code.FailsAtOnce() {
		return why
	}
	// A new pod may well crash while the one that it replaces is still there.
	if crash := v.crash(); crash != none && why.Code != event.PodTerminating {
		return crash
	}
	if pull := v.pullFailure(why); pull != none {
		return pull
	}
	if v.elapsed(&v.row.Work.StepAt, v.sc.Spec.ReadyTimeout) {
		return readyTimeout(why)
	}
	return none
}

func readyTimeout(why event.Reason) event.Reason {
	why.Code, why.Cause = event.ReadyTimeout, why.Code
	return why
}

// unverified returns the first thing that a held node still has to show.
func (v *visit) unverified() (event.NodePhase, event.Reason) {
	phase, why := v.unhealthy()
	if why == none {
		phase, why = event.Verifying, v.validate()
	}
	if why == none {
		why = v.check()
	}
	if why != none {
		v.unsteady()
	} else if !v.steady() {
		why = because(event.MinReady)
	} else {
		why = v.aftermath()
	}
	return phase, why
}

func (v *visit) unhealthy() (event.NodePhase, event.Reason) {
	if !v.node.Ready {
		if v.was.Phase == event.Upgrading {
			return event.Upgrading, because(event.NodeNotReady)
		}
		return event.Verifying, because(event.NodeNotReady)
	}
	if v.sc.Spec.Version != nil {
		return v.unsound()
	}
	for group := range v.sc.Spec.Groups {
		for _, m := range v.members {
			if m.group == group && m.doomed && m.Terminating {
				return event.Upgrading, about(event.PodTerminating, m.Ref)
			}
		}
		if why := v.lack(group + 1); why.Code == event.PodNotReady {
			return event.Verifying, why
		} else if why != none {
			return event.Upgrading, why
		}
		for _, m := range v.members {
			if m.group == group && m.doomed {
				return event.Upgrading, v.noSuccessor(m)
			}
		}
	}
	for _, r := range v.holder.Replacing {
		// A pod ends before it goes, and is then no member. An orphan's successor does not wait for it.
		for _, pod := range v.s.PodsOn(v.node.Name) {
			if pod.UID == r.Pod && pod.Finished && pod.Terminating && !v.oldClaim() {
				return event.Upgrading, about(event.PodTerminating, pod.Ref)
			}
		}
		if why := v.owed(r); why != none {
			return event.Upgrading, why
		}
	}
	return "", none
}

// owed covers a replaced pod whose DaemonSet has since left the rollout. The
// node is not returned to service with nothing in the pod's place.
func (v *visit) owed(r event.Replacement) event.Reason {
	ds := v.s.DaemonSets.Get(r.Namespace, r.DaemonSet)
	if ds == nil || ds.Deleting {
		if slices.ContainsFunc(v.members, func(m member) bool { return m.Namespace == r.Namespace && m.Serving() }) {
			return none
		}
		return about(event.NoSuccessor, event.Ref{Namespace: r.Namespace, Name: r.DaemonSet})
	}
	if v.sc.set(ds.UID) != nil || !ds.Placement.Selects(v.node) ||
		slices.ContainsFunc(v.s.PodsOn(v.node.Name), func(p *event.Pod) bool { return p.DaemonSet == ds.UID && p.Serving() }) {
		return none
	}
	return about(event.AwaitingPod, ds.Ref)
}

func (v *visit) validators() []*event.Pod {
	var pods []*event.Pod
	if v.sc.Spec.Validation != nil {
		for _, pod := range v.s.PodsOn(v.node.Name) {
			if !pod.Finished && v.sc.Spec.Validation.Contains(pod) {
				pods = append(pods, pod)
			}
		}
	}
	return pods
}

// validate returns why the validation pods do not vouch for the node yet, and
// restarts those whose word is from before the upgrade.
func (v *visit) validate() event.Reason {
	pods := v.validators()
	if len(pods) == 0 && v.sc.Spec.Validation != nil {
		return because(event.NoValidator)
	}
	why := none
	for _, pod := range pods {
		doubt := none
		switch {
		case !pod.Serving():
			doubt = event.Reason{Code: event.ValidatorPending, Object: pod.Ref, Detail: pod.Problem}
		case slices.Contains(v.holder.Validators, event.Validator{Pod: pod.UID, ReadyAt: pod.ReadyAt}):
			doubt = event.Reason{Code: event.ValidatorStale, Object: pod.Ref, Via: pod.Controller}
			if pod.Controller != "" {
				if refusal := v.evict(pod); refusal != none {
					doubt = refusal
				}
			}
		}
		if why == none {
			why = doubt
		}
	}
	return why
}

// steady reports whether the node's pods, which are Ready, have been so for minReady.
func (v *visit) steady() bool {
	if v.sc.Spec.MinReady == 0 {
		return true
	}
	pods := v.validators()
	for _, m := range v.members {
		pods = append(pods, m.Pod)
	}
	// The stamp catches a flap that began and ended between two visits.
	hash := fnv.New64a()
	for _, pod := range pods {
		spell := strconv.AppendInt([]byte(pod.UID), pod.ReadyAt, 10)
		spell = strconv.AppendInt(append(spell, '/'), int64(pod.Flaps+pod.Restarts), 10)
		_, _ = hash.Write(spell)
	}
	if work := &v.row.Work; work.ReadyStamp != hash.Sum64() {
		work.ReadyStamp, work.ReadyAt = hash.Sum64(), 0
	}
	return v.elapsed(&v.row.Work.ReadyAt, v.sc.Spec.MinReady)
}

func (v *visit) unsteady() { v.row.Work.ReadyAt, v.row.Work.ReadyStamp = 0, 0 }

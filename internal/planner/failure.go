package planner

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

func (v *visit) fail(why event.Reason) {
	v.holder.State, v.holder.Failure, v.holder.Repair = event.StateFailed, why.Code, true
	v.row.Failed, v.commands = true, nil
	if v.holder.Step = spent(v.holder.Step); why.Code == event.StepFailed && v.holder.Step != nil {
		v.holder.Step.ReportedFailure = true
	}
	v.set(event.Failed, why)
}

// spent returns the step, if there is one, as an attempt that has been called failed.
func spent(step *event.Step) *event.Step {
	if step != nil {
		step = new(*step)
		step.Failed = true
	}
	return step
}

// failed watches a failed node for healing, or for the chance of a repair.
func (v *visit) failed() {
	work := v.row.Work
	v.row.Work = event.Work{Claim: work.Claim, ReadyAt: work.ReadyAt, ReadyStamp: work.ReadyStamp, MismatchAt: work.MismatchAt, WorkedAt: work.WorkedAt, FailedAt: work.FailedAt}
	v.set(event.Failed, v.was.Reason)
	if v.was.Phase != event.Failed {
		v.row.Reason = event.Reason{Code: event.Adopted, Cause: v.holder.Failure}
	}
	v.policy = v.sc.policy
	if v.sc.unknown == none {
		p := v.plan()
		if p.acts() {
			v.unsteady()
			if v.policy.replaces && v.mayRetry() && cmp.Or(v.objection(p), v.unfit(), v.obstacle()) == none {
				v.offer(p, true)
			}
		} else if _, why := v.unverified(); why == none {
			v.release(because(event.Verified))
			return
		}
	}
	if v.sc.Deleting {
		v.abandon()
	}
}

func (v *visit) abandon() {
	if !v.node.Marks.Cordoned {
		v.release(because(event.RolloutDeleted))
		return
	}
	v.commands = nil
	v.set(event.Releasing, event.Reason{Code: event.Abandoned, Cause: v.holder.Failure})
}

// adopt takes over a failure that a deleted rollout left, if this one can tell
// when it is over: the pods that were being replaced are its own, or their DaemonSet
// is gone from a namespace in which it has a group; or the failure and the rollout are both of the node's version.
func (v *visit) adopt() bool {
	claim := v.node.Marks.Claim
	// A conflict over other nodes is no reason to wait: it is only known once every node has been visited.
	if claim == nil || !v.sc.Finalized || v.sc.fault != none {
		return false
	}
	for _, left := range claim.Abandoned {
		foreign := slices.ContainsFunc(left.Replacing, func(r event.Replacement) bool {
			ds := v.s.DaemonSets.Get(r.Namespace, r.DaemonSet)
			if ds == nil || ds.Deleting {
				return !slices.ContainsFunc(v.sc.Spec.Groups, func(g event.Group) bool { return g.Namespace == r.Namespace })
			}
			return v.sc.set(ds.UID) == nil
		})
		if foreign || left.Step != nil && v.sc.Spec.Version == nil {
			continue
		}
		// Another rollout's step would be recorded over a version that this one has already brought the node to.
		if spec := v.sc.Spec.Version; left.Step != nil && left.Rollout != v.sc.Name && spec.Verify != event.ByKubelet &&
			left.Step.Version != spec.Version && v.sc.has(v.node) {
			continue
		}
		v.adopts = left.UID
		// Another rollout's validation does not vouch for this one.
		left.Rollout, left.UID, left.Validation = v.sc.Name, v.sc.UID, nil
		v.holder = &left
		v.row.Claimed, v.row.Failed = true, true
		v.set(event.Failed, event.Reason{Code: event.Adopted, Cause: left.Failure})
		return true
	}
	return false
}

package planner

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// approach takes a held node through its wait, its drain and the live read to
// the step. Every deletion goes this way, so each has a drained node and a
// confirmation of its own.
func (v *visit) approach(p plan) {
	changed := v.holder.State == event.StateChanged
	work := &v.row.Work
	work.SharedAt = 0
	v.unsteady()
	if v.stepping(p) {
		v.set(event.Upgrading, because(event.Replacing))
		return
	}
	if !changed && v.sc.Spec.Paused {
		v.hold(because(event.RolloutPaused))
		return
	}
	if !changed && v.awaiting() {
		work.DrainAt, work.GatesPassed = 0, false
		v.set(event.Waiting, because(event.WaitingForPods))
		return
	}
	if why := v.clearance(); why != none {
		work.DrainAt = 0
		v.set(event.Waiting, why)
		return
	}
	leaving := v.leaving()
	phase := event.Draining
	var why event.Reason
	switch turn := cmp.Or(v.otherStep(), v.quorumLost()); {
	case len(leaving) > 0 && !changed && v.policy.awaitsDrain():
		v.letGo(because(event.NotDrained))
		return
	case len(leaving) > 0:
		why = v.drain(leaving)
	case !v.node.Ready:
		why = because(event.NodeNotReady)
	case turn != none:
		work.DrainAt, work.StepAt = 0, 0
		v.set(event.Waiting, turn)
		return
	case v.node.Marks.KeepOff:
		why = v.settleOwnPod()
	default:
		var confirmation event.ID
		if confirmation, why = v.confirm(p); confirmation != "" {
			v.step(p, confirmation)
			return
		}
		if changed || !v.policy.empties {
			phase = event.Upgrading
		}
	}
	v.set(phase, why)
	switch {
	case why == because(event.Confirming) || why.Code == event.StaleHold:
		// The read is only late or under way, and a drained node is not given up for that.
	case v.holder.Slotless && !v.node.Ready:
	case work.StepAt != 0 && v.holder.Target == v.sc.digest && v.elapsed(&work.StepAt, v.sc.Spec.ReadyTimeout):
		v.fail(readyTimeout(why))
	case v.elapsed(&work.DrainAt, v.sc.Spec.Drain.Timeout):
		v.giveUp(drainTimeout(why, leaving), v.sc.Spec.Drain.FailOnTimeout)
	}
}

// stepping keeps the destructive commands that await their answer, and reports whether there are any.
func (v *visit) stepping(p plan) (found bool) {
	keep := func(action event.Action, object event.UID) {
		if order, open := v.order(action, object); open && order.Result == nil {
			v.commands, found = append(v.commands, order.Command), true
		}
	}
	for _, m := range v.members {
		keep(event.DeletePod, m.UID)
	}
	if p.starts != nil {
		keep(event.ResumeJob, p.starts.UID)
	}
	return found
}

// step marks the claim or, once the node shows the mark, deletes the next pods or lets the Job run.
func (v *visit) step(p plan, confirmation event.ID) {
	work := &v.row.Work
	work.DrainAt = 0
	v.set(event.Upgrading, because(event.Replacing))
	// A pod that has become Ready since the mark has still not seen the upgrade.
	if p.marks || !slices.Equal(v.holder.Validators, v.readyValidators()) || !reflect.DeepEqual(v.holder.Baseline, v.baseline()) {
		if v.holder.Target != v.sc.digest || v.requested() {
			work.StepAt = 0
		}
		v.steps = p.marks
		v.mark(p)
		return
	}
	if work.StepAt == 0 {
		work.StepAt = v.s.Steady
	}
	action, objects := p.objects()
	for _, object := range objects {
		command := v.command(action, object)
		command.Confirmation, command.Cordoned = confirmation, v.policy.empties
	}
}

// mark writes into the claim all that is needed to finish the node without the journal.
func (v *visit) mark(p plan) {
	var due []event.Replacement
	for _, m := range p.due {
		set := v.successor(m)
		due = append(due, event.Replacement{Pod: m.UID, Namespace: set.Namespace, DaemonSet: set.Name})
	}
	// An entry whose pod is gone still says that its DaemonSet owes the node one, until a new entry says so.
	kept := slices.DeleteFunc(slices.Clone(v.holder.Replacing), func(old event.Replacement) bool {
		return !isMember(&v.row, old.Pod) && slices.ContainsFunc(due, func(r event.Replacement) bool {
			return r.Namespace == old.Namespace && r.DaemonSet == old.DaemonSet
		})
	})
	v.holder.Replacing = append(kept, due...)
	v.holder.State, v.holder.Target, v.holder.Validators = event.StateChanged, v.sc.digest, v.readyValidators()
	v.holder.Validation, v.holder.Baseline = nil, v.baseline()
	if v.sc.Spec.Version != nil && p.marks {
		v.instruct()
	}
}

func (v *visit) readyValidators() (ready []event.Validator) {
	for _, pod := range v.validators() {
		if pod.Ready {
			ready = append(ready, event.Validator{Pod: pod.UID, ReadyAt: pod.ReadyAt})
		}
	}
	return ready
}

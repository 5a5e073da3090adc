package control

import (
	"context"
	"fmt"
	"slices"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/slim"
)

// effectOnHolds is what a pause or an abort does to a maintenance rollout.
const effectOnHolds = "no other node is held, and those that are stay out until they are released"

// Pause sets spec.paused. Pausing twice is no error, so that a script can make sure of it.
func Pause(ctx context.Context, c *Caller, name string) (Result, error) {
	effect := "nodes that are already changed finish"
	done, err := c.update(ctx, name, event.Pause, func(r *v1alpha1.NodeRollout) (change, error) {
		if r.Spec.Maintenance != nil {
			effect = effectOnHolds
		}
		if err := refuseIfObserving(r, event.Pause); err != nil || r.Spec.Paused {
			return change{}, err
		}
		a := lastControlChange(event.Pause)
		a.paused = new(true)
		return a, nil
	})
	done.Message = fmt.Sprintf("paused rollout %s; %s. To go on: rollbook resume %s", name, effect, name)
	if !done.Changed {
		done.Message = fmt.Sprintf("rollout %s is paused already", name)
	}
	return done, err
}

// Resume ends a pause and an abort.
func Resume(ctx context.Context, c *Caller, name string) (Result, error) {
	var message string
	done, err := c.update(ctx, name, event.Resume, func(r *v1alpha1.NodeRollout) (change, error) {
		message = "resumed rollout " + name
		a := lastControlChange(event.Resume)
		_, a.endsAbort = r.Annotations[v1alpha1.Abort]
		if r.Spec.Paused {
			a.paused = new(false)
			return a, nil
		}
		if v := r.Spec.NodeVersion; a.endsAbort && (r.Spec.Maintenance != nil || v != nil && v.When == v1alpha1.WhenRebootRequired) {
			// The abort applies to every later run too.
			return a, nil
		}
		if a.endsAbort {
			// The status does not show whether the abort has expired or has not been
			// seen yet, so the message does not say "resumed".
			if r.Status.Phase != string(event.Aborted) {
				message = fmt.Sprintf("withdrew an abort of rollout %s that its status does not show in force. %s", name, describeStatus(r))
			}
			if inForce, err := c.abortMayApply(ctx, r); inForce || err != nil {
				return a, err
			}
		}
		waiting := r.Status.Phase == string(event.Halted) || r.Status.Reason == string(event.AwaitingApproval)
		return a, fmt.Errorf("rollout %s is neither paused nor aborted%s", name, wording.If(waiting, ". "+describeStatus(r)))
	})
	done.Message = message
	return done, err
}

// abortMayApply reports whether the abort annotation may apply to the current
// target. It returns false if the abort was for an earlier one.
func (c *Caller) abortMayApply(ctx context.Context, r *v1alpha1.NodeRollout) (bool, error) {
	if r.Status.Phase == string(event.Aborted) || abortedTarget(r) == r.Status.Target {
		return true, nil
	}
	// An abort outlasts its target's name when a DaemonSet joins or leaves, and a stall would hide that it still applies.
	listed := slim.AbortedSets(r.Annotations[v1alpha1.Abort])
	for _, set := range r.Status.DaemonSets {
		if set.Revision == abortedTarget(r) || slices.ContainsFunc(listed, func(was event.TargetSet) bool { return was.Revision == set.Revision }) {
			return true, nil
		}
	}
	_, behind, err := c.readDaemonSets(ctx, r)
	return behind != "", err
}

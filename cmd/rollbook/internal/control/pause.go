package control

import (
	"context"
	"fmt"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

// Pause sets spec.paused. Pausing twice is no error, so that a script can make sure of it.
func Pause(ctx context.Context, c *Caller, name string) (Done, error) {
	done, err := c.amend(ctx, name, event.Pause, func(r *v1alpha1.NodeRollout) (amendment, error) {
		if err := steerable(r, event.Pause); err != nil || r.Spec.Paused {
			return amendment{}, err
		}
		a := noteOf(event.Pause)
		a.paused = new(true)
		return a, nil
	})
	done.Message = fmt.Sprintf("paused rollout %s; nodes that are already changed finish. To go on: rollbook resume %s", name, name)
	if !done.Changed {
		done.Message = fmt.Sprintf("rollout %s is paused already", name)
	}
	return done, err
}

// Resume ends a pause and an abort.
func Resume(ctx context.Context, c *Caller, name string) (Done, error) {
	var message string
	done, err := c.amend(ctx, name, event.Resume, func(r *v1alpha1.NodeRollout) (amendment, error) {
		message = "resumed rollout " + name
		a := noteOf(event.Resume)
		_, a.endsAbort = r.Annotations[v1alpha1.Abort]
		if r.Spec.Paused {
			a.paused = new(false)
			return a, nil
		}
		if a.endsAbort {
			// The status cannot tell an abort that is spent from one that has yet to be heard, so neither is called a resume.
			if r.Status.Phase != string(event.Aborted) {
				message = fmt.Sprintf("withdrew an abort of rollout %s that its status does not show in force. %s", name, standing(r))
			}
			if inForce, err := c.abortMayHold(ctx, r); inForce || err != nil {
				return a, err
			}
		}
		next := ""
		if r.Status.Phase == string(event.Halted) || r.Status.Reason == string(event.AwaitingApproval) {
			next = ". " + standing(r)
		}
		return a, fmt.Errorf("rollout %s is neither paused nor aborted%s", name, next)
	})
	done.Message = message
	return done, err
}

// abortMayHold is false of an abort that was for an earlier target.
func (c *Caller) abortMayHold(ctx context.Context, r *v1alpha1.NodeRollout) (bool, error) {
	if r.Status.Phase == string(event.Aborted) || abortedTarget(r) == r.Status.Target {
		return true, nil
	}
	_, behind, err := c.look(ctx, r)
	return behind != "", err
}

package control

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/cmd/rollbook/internal/live"
	"github.com/rollbook/rollbook/internal/event"
)

// statusWait is how long a control is retried if it was refused because of the rollout's
// status. A running controller has written a newer status by then.
const statusWait = 2 * time.Second

// statusMayChange is an error that a newer status could make go away.
type statusMayChange struct{ error }

func retryOnStatus(ctx context.Context, try func() (Result, error)) (Result, error) {
	for deadline := time.Now().Add(statusWait); ; {
		done, err := try()
		if _, early := errors.AsType[statusMayChange](err); !early || time.Now().After(deadline) {
			return done, err
		}
		select {
		case <-ctx.Done():
			return done, ctx.Err()
		case <-time.After(statusWait / 20):
		}
	}
}

// readDaemonSets returns the rollout's DaemonSets. behind says why the status may
// not be about their current templates, and is empty if it is.
func (c *Caller) readDaemonSets(ctx context.Context, r *v1alpha1.NodeRollout) (sets []appsv1.DaemonSet, behind string, err error) {
	if sets, err = live.DaemonSets(ctx, c.cluster.AppsV1(), r.Spec.DaemonSets); err != nil {
		return nil, "", err
	}
	if r.Status.Phase == "" {
		return sets, "rollbook has written no status yet", nil
	}
	return sets, live.Behind(r, sets), nil
}

func refuseIfObserving(r *v1alpha1.NodeRollout, verb event.Verb) error {
	if r.Spec.Mode == v1alpha1.ModeObserve {
		return fmt.Errorf("rollout %s only observes, and cannot %s what Kubernetes does; to undo the change: rollbook rollback %s", r.Name, verb, r.Name)
	}
	return nil
}

// describeStatus returns a sentence or two on the rollout's status.
func describeStatus(r *v1alpha1.NodeRollout) string {
	if r.Status.Phase == "" {
		return "It has no status yet."
	}
	return fmt.Sprintf("It is %s (%s). %s", r.Status.Phase, r.Status.Reason, r.Status.Message)
}

// NoteOutage warns if the controller is not running. A control then has no effect yet, and a refusal may rest on an old status.
func (c *Caller) NoteOutage(ctx context.Context) {
	if !c.foundRollout {
		return
	}
	if outage := live.NewController(c.cluster.CoordinationV1()).Check(ctx).Outage; outage != "" {
		c.warn(outage)
	}
}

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

// patience is how long a refusal that rests on the status is put off. A running controller has written a newer one by then.
const patience = 2 * time.Second

// notYet is such a refusal.
type notYet struct{ error }

func patiently(ctx context.Context, try func() (Done, error)) (Done, error) {
	for deadline := time.Now().Add(patience); ; {
		done, err := try()
		if _, early := errors.AsType[notYet](err); !early || time.Now().After(deadline) {
			return done, err
		}
		select {
		case <-ctx.Done():
			return done, ctx.Err()
		case <-time.After(patience / 20):
		}
	}
}

// look returns the rollout's DaemonSets, and why its status may not name their target.
func (c *Caller) look(ctx context.Context, r *v1alpha1.NodeRollout) (sets []appsv1.DaemonSet, behind string, err error) {
	if sets, err = live.DaemonSets(ctx, c.typed.AppsV1(), r.Spec.DaemonSets); err != nil {
		return nil, "", err
	}
	if r.Status.Phase == "" {
		return sets, "rollbook has written no status yet", nil
	}
	return sets, live.Behind(r, sets), nil
}

func steerable(r *v1alpha1.NodeRollout, verb event.Verb) error {
	if r.Spec.Mode == v1alpha1.ModeObserve {
		return fmt.Errorf("rollout %s only observes, and cannot %s what Kubernetes does; to undo the change: rollbook rollback %s", r.Name, verb, r.Name)
	}
	return nil
}

// standing is a sentence or two on where the status says the rollout is.
func standing(r *v1alpha1.NodeRollout) string {
	if r.Status.Phase == "" {
		return "It has no status yet."
	}
	return fmt.Sprintf("It is %s (%s). %s", r.Status.Phase, r.Status.Reason, r.Status.Message)
}

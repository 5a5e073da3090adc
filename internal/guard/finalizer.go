package guard

import (
	"context"
	"net/http"

	"github.com/rollbook/rollbook/internal/event"
)

func (t *Task) setFinalizer(ctx context.Context) (event.Outcome, error) {
	want := t.Command.Action == event.AddFinalizer
	for conflicts := 0; ; conflicts++ {
		r, found, err := t.readRollout(ctx, t.Command.Object)
		if err != nil || !found {
			return event.PremiseFalse, err
		}
		if r.Rollout.HasFinalizer == want {
			return event.AlreadyDone, nil
		}
		if r.Rollout.Deleting == want {
			return event.PremiseFalse, nil
		}
		if r, err = t.Cluster.SetFinalizer(ctx, r, want); err == nil {
			return event.Done, t.checkFinalizer(ctx, r, want)
		}
		if httpStatus(err) != http.StatusConflict || conflicts == maxConflicts {
			return "", err
		}
	}
}

// checkFinalizer checks the response to a patch of the finalizer.
func (t *Task) checkFinalizer(ctx context.Context, r RolloutCopy, want bool) error {
	if !want && r.Rollout.HasFinalizer {
		// Removing the last finalizer deletes the object, and the response then still shows the finalizer.
		var found bool
		var err error
		if r, found, err = t.readRollout(ctx, t.Command.Object); err != nil || !found {
			return err
		}
	}
	t.addFact(r.Rollout, r.Version)
	if r.Rollout.HasFinalizer != want {
		return &StatusError{Status: http.StatusUnprocessableEntity, Message: "an admission webhook or policy undoes the change"}
	}
	return nil
}

package guard

import (
	"context"

	"github.com/rollbook/rollbook/internal/event"
)

// References looks for the credentials and the kinds of object that a rollout names.
type References interface {
	// CheckReferences returns a *StatusError with a 4xx status for the first that is missing. Its message
	// begins with the field, and ends with what to do. Any other error means that it could not tell.
	CheckReferences(ctx context.Context, rollout RolloutCopy) error
}

func (t *Task) checkReferences(ctx context.Context) (event.Outcome, error) {
	r, found, err := t.readRollout(ctx, t.Command.Object)
	if err != nil || !found || r.Rollout.Spec.References != t.Command.References {
		return event.PremiseFalse, err
	}
	return event.Done, t.References.CheckReferences(ctx, r)
}

package model

import (
	"net/http"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
)

// Admission is a webhook that applies to rollbook's writes. The zero value lets them all through.
type Admission struct {
	// Rewrite changes the marks that a patch would leave on a node which had old.
	Rewrite func(old event.Marks, written *event.Marks)
	// Refuses is an action whose writes are denied, dry runs too.
	Refuses event.Action
	// DropsFinalizer keeps rollbook's finalizer from being added.
	DropsFinalizer bool
}

// Admit returns an error if the webhook denies the writes of this action.
func (a Admission) Admit(action event.Action) error {
	if a.Refuses == action || a.Refuses == event.PatchNode && action == event.CheckClaim {
		return denied()
	}
	return nil
}

func denied() error {
	return &guard.StatusError{Status: http.StatusForbidden, Message: "a webhook denied the request"}
}

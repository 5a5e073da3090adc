package event_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/event"
)

func TestTheRolloutInTheClaimServesANodeOrElseTheOldest(t *testing.T) {
	rollout := func(name string, created event.Time) *event.Rollout {
		return &event.Rollout{Ref: event.Ref{Name: name, UID: event.UID(name)}, Created: created}
	}
	young, old, twin, deleted, elsewhere := rollout("a", 3), rollout("b", 2), rollout("c", 2), rollout("d", 1), rollout("e", 1)
	deleted.Deleting = true
	elsewhere.Spec.NodeSelector.Requirements = []event.Requirement{{Key: "pool", Operator: "Exists"}}
	all, n := []*event.Rollout{young, twin, old, deleted, elsewhere}, &event.Node{}

	assert.Same(t, old, event.ServingRollout(n, all))
	assert.Nil(t, event.ServingRollout(n, []*event.Rollout{deleted, elsewhere}))
	for claimedBy, want := range map[*event.Rollout]*event.Rollout{young: young, elsewhere: elsewhere, deleted: old} {
		n.Marks.Claim = &event.Claim{Holders: []event.Holder{{UID: claimedBy.UID}}}
		assert.Same(t, want, event.ServingRollout(n, all))
	}
}

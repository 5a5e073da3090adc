package guard_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
)

// oneNode is a cluster in which a patch has landed before rollbook restarted. It answers only reads and dry runs.
type oneNode struct {
	guard.Cluster
	marks  event.Marks
	dryRun func(event.Marks) (event.Marks, error)
}

func (c oneNode) Node(context.Context, string) (event.NodeCopy, error) {
	return event.NodeCopy{Node: &event.Node{Marks: c.marks}, Version: 2}, nil
}

func (c oneNode) DryRunPatch(_ context.Context, _ event.NodeCopy, to event.Marks) (event.Marks, error) {
	return c.dryRun(to)
}

func TestAPatchWithNoResponseIsJudgedByWhatItLeft(t *testing.T) {
	const id = "patch"
	withClaim := func(state event.ClaimState) event.Marks {
		return event.Marks{Cordoned: true, State: state, Claim: &event.Claim{Cordon: event.CordonOurs, Holders: []event.Holder{{State: state}}}}
	}
	changed, failed := withClaim(event.StateChanged), withClaim(event.StateFailed)
	tainted := changed
	tainted.Outdated = true
	unchanged := func(m event.Marks) (event.Marks, error) { return m, nil }
	dropsClaim := func(m event.Marks) (event.Marks, error) { m.Claim = nil; return m, nil }
	refuses := func(m event.Marks) (event.Marks, error) { return m, &guard.StatusError{Status: http.StatusForbidden} }
	unclaimed := event.Marks{Cordoned: true, State: event.StateChanged}

	for name, c := range map[string]struct {
		patch  event.Patch
		left   event.Marks
		dryRun func(event.Marks) (event.Marks, error)
		want   event.Outcome
	}{
		"a person removed the claim":             {event.Patch{From: tainted, To: changed}, unclaimed, unchanged, event.PremiseFalse},
		"a taint's patch lost the claim":         {event.Patch{From: tainted, To: changed}, unclaimed, dropsClaim, event.Altered},
		"a fence lost the claim":                 {event.Patch{From: changed}, event.Marks{Cordoned: true, State: event.StateChanged, Fence: id}, dropsClaim, event.Altered},
		"garbled by a webhook that has gone":     {event.Patch{From: changed, To: failed}, event.Marks{Cordoned: true, State: event.StateFailed, Unreadable: true}, unchanged, event.Altered},
		"still cordoned, and no dry run allowed": {event.Patch{From: changed}, event.Marks{Cordoned: true}, refuses, event.Denied},
	} {
		task := guard.Task{
			Command: &event.Command{ID: id, Action: event.PatchNode, Patch: &c.patch, Inherited: true},
			Cluster: oneNode{marks: c.left, dryRun: c.dryRun},
			Newest:  func(event.UID) (event.NodeCopy, bool) { return event.NodeCopy{}, false },
			Age:     func() time.Duration { return 0 },
		}
		report, again := task.Try(t.Context())
		result, ok := report[len(report)-1].Body.(*event.Result)
		require.True(t, ok, name)
		assert.Equal(t, c.want, result.Outcome, name)
		assert.Equal(t, c.want != event.PremiseFalse, again > 0, "%s: the command stays open", name)
	}
}

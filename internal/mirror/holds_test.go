package mirror

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

func TestTheEventsOfAHold(t *testing.T) {
	fixture := querytest.New(t)
	fixture.Holds()
	row := func(from, to event.NodePhase, why event.Reason) event.Body {
		p := querytest.Progress("hw", "h4", to, why)
		p.From = from
		return p
	}
	failure := event.Reason{Code: event.RequestorFailed, Object: event.Ref{Namespace: "ops", Name: "nic"}, Via: "nic.example.com", Detail: "no link"}
	var got []string
	for _, decision := range []event.Body{
		row(event.Pending, event.Cordoning, event.Claiming.Reason()), row(event.Cordoning, event.Upgrading, event.Recording.Reason()),
		row(event.Upgrading, event.Held, event.Reason{Code: event.OnHold, Detail: "disk"}), row("", event.Held, failure), row("", event.Held, failure),
		row(event.Held, event.Verifying, event.NodeNotReady.Reason()), row(event.Verifying, event.Failed, event.ReadyTimeout.Reason()),
		row(event.Failed, event.Releasing, event.Verified.Reason()), row(event.Releasing, event.Current, event.NoReason),
		querytest.HoldStatus(event.Aborted, event.RolloutAborted.Reason()), querytest.HoldStatus(event.Aborted, event.RolloutAborted.Reason()),
		&event.NodeLeft{Rollout: "hw", Node: "h1", Reason: event.Reason{Code: event.Abandoned, Cause: event.OnHold}},
	} {
		for _, n := range noticesFor(fixture, decision) {
			e := n.event(fixture.View())
			got = append(got, n.on.Name+" "+e.Type+" "+e.Reason+": "+e.Message)
		}
	}
	want := []string{
		"h4 Normal HoldStarted: Rollout hw is draining node h4 for a hold.",
		"h4 Normal Held: Node h4 in rollout hw: The node is drained and held: disk.",
		"h4 Warning RequestorFailed: .* in NodeMaintenance ops/nic: no link.", "hw Warning RequestorFailed: Node h4 ",
		"h4 Warning HoldFailed: .* hold it again", "hw Warning HoldFailed: Node h4 ",
		"h4 Normal Released: Rollout hw verified node h4 after its hold",
		"hw Warning StillHeld: .* still held: h1 and h2.",
		"h1 Warning Abandoned: Rollout hw was deleted while node h1 was held",
	}
	if assert.Len(t, got, len(want)) {
		for i := range want {
			assert.Regexp(t, "^"+want[i], got[i])
		}
	}
}

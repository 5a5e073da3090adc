package wording_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
	"github.com/rollbook/rollbook/internal/query/wording"
)

func TestAStoppedRolloutQuotesOnlyTheReasonOfTheControlInForce(t *testing.T) {
	fixture := querytest.New(t)
	message := func(code event.Code, pauser string, requests ...event.ControlRequest) string {
		r := querytest.Rollout("driver")
		r.Controls.Pauser = pauser
		fixture.Append(r)
		for _, request := range requests {
			fixture.Append(&event.Control{Rollout: r.Name, UID: r.UID, Request: request})
		}
		return wording.Situation{Reason: code.Reason(), Rollout: r.Name, State: fixture.View()}.Message()
	}
	pause := event.ControlRequest{Verb: event.Pause, Manager: "rollbook-pause", Reason: "INC-7\x1b[2J"}
	abort := event.ControlRequest{Verb: event.Abort, Manager: "rollbook-abort", Reason: "Xid 79"}
	assert.Contains(t, message(event.RolloutPaused, "rollbook-pause", pause, abort), `paused ("INC-7\x1b[2J")`)
	assert.Contains(t, message(event.RolloutAborted, "rollbook-pause"), `aborted ("Xid 79")`)
	assert.NotContains(t, message(event.RolloutPaused, "kubectl-patch"), "INC-7", "resumed and paused again while rollbook was down")
	assert.NotContains(t, message(event.RolloutPaused, "rollbook-pause", event.ControlRequest{Verb: event.Pause, Manager: "rollbook-pause"}), "INC-7")
}

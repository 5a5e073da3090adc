package notify

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

func TestARunOfHoldsIsNoUpgradeAndARequestorsFailureIsToldOnce(t *testing.T) {
	h := newHarness(t)
	chat := h.serve("chat")
	h.start()
	r, started := notifying("chat"), h.Run("")
	r.Spec.Maintenance, started.Target = &event.MaintenanceSpec{}, querytest.HoldTarget
	h.record(r, started, moved("n1", "", event.Pending, event.Queued.Reason()))
	assert.Contains(t, chat.wait(1), "Run 1 of holds started, as hold-1-9f2c1a. It has 1 node to hold: n1.")

	failure := event.Reason{Code: event.RequestorFailed, Object: event.Ref{Namespace: "ops", Name: "nic"}, Via: "nic.example.com", Detail: "no link"}
	h.record(moved("n1", event.Upgrading, event.Held, event.OnHold.Reason()), moved("n1", "", event.Held, failure))
	assert.Contains(t, chat.wait(2), "reports a failure in NodeMaintenance ops/nic: no link.")
	h.shutDown()
	h.start()
	h.record(moved("n1", "", event.Held, event.NotSynced.Reason()), moved("n1", "", event.Held, failure))

	ended := h.Run(event.RunComplete)
	ended.Target = querytest.HoldTarget
	h.record(moved("n1", event.Verifying, event.Releasing, event.Verified.Reason()), ended)
	assert.Contains(t, chat.wait(3), "It held and returned 1 node: n1.")
	h.shutDown()
	assert.Equal(t, []string{"Started", "NodeFailed", "Complete"}, chat.events())
}

package audit

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/event"
)

func TestAskedByComesFromThePrecedingControl(t *testing.T) {
	reasons := map[string]string{"first": "a new fan"}
	retry := func(at event.Time, by string) *event.Control {
		return &event.Control{Rollout: "gpu", At: at, Request: event.ControlRequest{Verb: event.Retry, Manager: "rollbook-retry", ClaimedBy: by, Reason: reasons[by]}}
	}
	a := &upgradeLog{controls: []*event.Control{retry(10_100, "first"), retry(60_100, "second")}}
	for want, u := range map[string]Upgrade{
		"first":          {Rollout: "gpu", Started: 10_000, AskedBy: "rollbook-retry"},
		"second":         {Rollout: "gpu", Started: 90_000, AskedBy: "rollbook-retry"},
		"kubectl-set":    {Rollout: "gpu", Started: 90_000, AskedBy: "kubectl-set"},
		"rollbook-retry": {Rollout: "nic", Started: 90_000, AskedBy: "rollbook-retry"},
	} {
		name, reason := a.requester(&u)
		assert.Equal(t, want, name)
		assert.Equal(t, reasons[want], reason)
	}
}

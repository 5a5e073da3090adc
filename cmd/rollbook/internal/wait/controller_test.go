package wait

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/cmd/rollbook/internal/live"
)

func checkThatFinds(health live.Health) *ControllerCheck {
	return &ControllerCheck{check: func(context.Context) live.Health { return health }}
}

func TestOnlyAWaitThatDependsOnTheControllerWarnsOfItsOutage(t *testing.T) {
	dead, absent := live.Health{Outage: "down"}, live.Health{Outage: "down", NeverRan: true}
	for name, c := range map[string]struct {
		report Report
		health live.Health
		want   string
	}{
		"a rollout":                  {Report{reliance: always}, absent, "down"},
		"a rollout that is complete": {Report{reliance: always, Outcome: Complete}, dead, "down"},
		"RollingUpdate":              {Report{reliance: never}, dead, ""},
		"OnDelete":                   {Report{reliance: perhaps}, dead, "down"},
		"OnDelete, and complete":     {Report{reliance: perhaps, Outcome: Complete}, dead, ""},
		"OnDelete without rollbook":  {Report{reliance: perhaps}, absent, ""},
	} {
		assert.Equal(t, c.want, checkThatFinds(c.health).AddTo(t.Context(), c.report).Warning, name)
	}
}

func TestACallerWhoMayNotReadTheLeaseIsToldOnceNothingMoves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		check := checkThatFinds(live.Health{Unknown: "unknown"})
		ctx, timeOut := context.WithCancel(t.Context())
		warning := func(phase string) string {
			return check.AddTo(ctx, Report{reliance: always, Rollout: client.Rollout{Phase: phase}}).Warning
		}
		assert.Empty(t, warning("Progressing"))
		time.Sleep(quietLimit)
		assert.Equal(t, "unknown", warning("Progressing"))
		assert.Empty(t, warning("Waiting"))
		timeOut()
		assert.Equal(t, "unknown", warning("Waiting"))
	})
}

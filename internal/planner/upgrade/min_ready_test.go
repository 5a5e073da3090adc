package upgrade_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/upgrade"
)

func TestTimeSpentReadyDoesNotCountAgainstReadyTimeout(t *testing.T) {
	// readyTimeout is 30 minutes, and minReady 60.
	for name, tc := range map[string]struct {
		// minutes are how long the pod is unready, then Ready, then unready, and so on. A flap between two visits is 0.
		minutes []int
		// endsAt is the minute in which the node is verified, or fails.
		endsAt int
		fails  bool
	}{
		"Ready at once":                       {[]int{0, 99}, 60, false},
		"Ready just in time":                  {[]int{29, 99}, 89, false},
		"Ready too late":                      {[]int{31, 99}, 30, true},
		"unready again after a long while":    {[]int{10, 50, 19, 99}, 139, false},
		"unready for too long in all":         {[]int{10, 50, 99}, 80, true},
		"a shaky start":                       {[]int{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 99}, 71, false},
		"a flap just before each minReady":    {[]int{0, 59, 0, 59, 0, 59, 0, 59, 0, 59, 0, 59}, 4 * 59, true},
		"a flap every ten minutes, for hours": {[]int{0, 10, 0, 10, 0, 10, 0, 10, 0, 10, 0, 10, 0, 10, 0, 10}, 60, true},
	} {
		c, pod := withNewPod(t)
		c.Spec.MinReady = time.Hour
		var verified bool
		var failure event.Reason
		visit := func(v *node.View, d *node.Desired) {
			if !pod.Ready {
				upgrade.ResetMinReady(d)
				failure = upgrade.AwaitFailure(v, d, event.PodNotReady.Reason())
			} else if verified = upgrade.AwaitMinReady(v, d); !verified {
				failure = upgrade.AwaitFailure(v, d, event.MinReady.Reason())
			}
		}
		minute := 0
	play:
		for i, length := range tc.minutes {
			pod.Ready, pod.Flaps = i%2 == 1, i
			for range length {
				if c.Continue(visit); verified || failure != event.NoReason {
					break play
				}
				c.Advance(time.Minute)
				minute++
			}
		}
		require.Equal(t, tc.endsAt, minute, name)
		require.Equal(t, tc.fails, failure.Code == event.ReadyTimeout, name)
		require.Equal(t, !tc.fails, verified, name)
	}
}

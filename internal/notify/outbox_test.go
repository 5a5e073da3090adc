package notify

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

func TestAStallThatFlapsAllDayEndsUpAsOneMessageAnHour(t *testing.T) {
	var o outbox
	now := querytest.Start
	add := func(kind event.NotifyEvent) bool {
		o.trim(now)
		return o.add(message{Event: kind, Rollout: driver, At: now}, now)
	}
	const flaps = 24 * 60 * 6
	for range flaps {
		add(event.NotifyStalled)
		now = now.Add(10 * time.Second)
	}
	assert.Len(t, o.Queue, sentAtOnce+6+22)

	add(event.NotifyComplete)
	told := 0
	for _, m := range o.Queue[:len(o.Queue)-1] {
		told += 1 + m.Folded
	}
	assert.Equal(t, flaps, told, "every stall is accounted for, before the end of the run")
	assert.Equal(t, event.NotifyComplete, o.Queue[len(o.Queue)-1].Event)

	now = now.Add(seriesEnds)
	for range sentAtOnce {
		assert.True(t, add(event.NotifyStalled), "a new series begins")
	}
	assert.False(t, add(event.NotifyStalled))
	for range 2 * sentAtOnce {
		assert.True(t, add(event.NotifyAwaitingApproval))
	}
}

func TestABacklogIsLimitedInLengthAndAge(t *testing.T) {
	var o outbox
	now := querytest.Start
	for i := range maxQueued + 3 {
		o.add(message{Event: event.NotifyStalled, Rollout: fmt.Sprint("r", i), At: now}, now)
	}
	require.Equal(t, 3, o.trim(now))
	assert.Equal(t, "r3", o.Queue[0].Rollout)
	assert.Zero(t, o.trim(now.Add(maxAge)))
	assert.Equal(t, maxQueued, o.trim(now.Add(maxAge+time.Second)))
	assert.Equal(t, maxQueued+3, o.Dropped)
	assert.True(t, o.isUnused())
}

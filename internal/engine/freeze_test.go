package engine_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/event"
)

func second(n float64) engine.Instant {
	return engine.Instant{Wall: event.Time(1_000_000 + n*1000), Elapsed: time.Duration(n * float64(time.Second))}
}

func TestNothingIsSentFromAFreezeUntilTheWatchesHaveHadASecond(t *testing.T) {
	var p engine.FreezeDetector
	p.Beat(second(0))
	assert.False(t, p.UpToDate(second(0)), "not synced")
	p.Published(true)
	assert.Zero(t, p.Beat(second(2)))
	assert.True(t, p.UpToDate(second(4)))
	assert.False(t, p.UpToDate(second(9)), "the executor can wake before the engine")
	assert.Equal(t, 7*time.Second, p.Beat(second(9)))
	assert.False(t, p.UpToDate(second(9.5)))
	assert.True(t, p.UpToDate(second(10)))
}

func TestASuspendedMachineIsNoticedByItsWallClock(t *testing.T) {
	var p engine.FreezeDetector
	p.Beat(second(0))
	p.Published(true)
	resumed := engine.Instant{Wall: second(3600).Wall, Elapsed: time.Second}
	assert.False(t, p.UpToDate(resumed))
	assert.Zero(t, p.Beat(resumed), "that time is a jump of the clock")
	assert.False(t, p.UpToDate(resumed))
}

func TestTimeCountsAndRequestsAreSentIfEveryBatchIsSlow(t *testing.T) {
	var p engine.FreezeDetector
	p.Beat(second(0))
	p.Published(true)
	assert.Equal(t, 3*time.Second, p.Beat(second(3)))
	for n := 6.0; n < 60; n += 3 {
		assert.Equal(t, time.Second, p.Beat(second(n)))
		assert.True(t, p.UpToDate(second(n+1.5)))
	}
}

package gates

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func at(second int) time.Time { return time.Unix(1_000_000+int64(second), 0) }

func TestAGateMustPassInEveryRoundForItsFor(t *testing.T) {
	healthy, unhealthy, notYet := pass("healthy"), fail("unhealthy"), fail("its check succeeds, but has not yet done so for 10s")
	s := streak{needed: 10 * time.Second}
	for _, round := range []struct {
		began, ended int
		got, want    answer
		why          string
	}{
		{0, 2, healthy, notYet, "the first round"},
		{11, 13, healthy, notYet, "the time within the two rounds does not count"},
		{14, 14, healthy, healthy, "long enough"},
		{15, 15, healthy, healthy, "it goes on passing while another gate does not"},
		{16, 16, unhealthy, unhealthy, "a failure"},
		{17, 17, healthy, notYet, "it counts again after a failure"},
		{22, 22, answer{}, answer{}, "not asked"},
		{27, 27, healthy, notYet, "it counts again after a round without an answer"},
		{600, 600, healthy, notYet, "it counts again after rollbook was frozen"},
		{610, 610, healthy, healthy, "exactly long enough"},
	} {
		assert.Equal(t, round.want, s.add(round.got, at(round.began), at(round.ended)), round.why)
	}
	assert.Equal(t, healthy, new(streak).add(healthy, at(0), at(1)), "without for")
}

func TestARoundBeginsAsSoonAsTheTimeIsUp(t *testing.T) {
	s := streak{needed: 20 * time.Second}
	assert.Equal(t, longestPause, s.limitPause(longestPause, at(0), at(0)), "while it fails")
	s.add(pass("healthy"), at(0), at(0))
	assert.Equal(t, 2*time.Second, s.limitPause(longestPause, at(0), at(0)))
	assert.Equal(t, time.Second, s.limitPause(longestPause, at(19), at(19)))
	assert.LessOrEqual(t, s.limitPause(longestPause, at(19), at(21)), time.Duration(0), "the time was up during the round")
	assert.Equal(t, longestPause, s.limitPause(longestPause, at(21), at(21)), "while it waits for another gate")
}

package gates

import "time"

// maxGap is more than two rounds can be apart, unless rollbook was frozen. What a gate would have said in that time is not known.
const maxGap = 2*timeout + 2*longestPause

// streak follows one gate's for through the rounds of one command.
type streak struct {
	needed time.Duration
	// first and last are when the first and the latest of the passing rounds in a row ended. They are zero after a failure.
	first, last time.Time
}

// add takes the gate's answer in a round, and returns the answer to report. The gate may have been asked at
// any moment of a round, so only the time from the end of the first to the beginning of this one counts.
func (s *streak) add(a answer, began, ended time.Time) answer {
	if !a.passes || s.needed <= 0 {
		s.first, s.last = time.Time{}, time.Time{}
		return a
	}
	if s.first.IsZero() || ended.Sub(s.last) > maxGap {
		s.first = ended
	}
	if s.last = ended; began.Sub(s.first) < s.needed {
		return fail("its check succeeds, but has not yet done so for " + s.needed.String())
	}
	return a
}

// limitPause shortens the pause after a round, so that a short streak has enough rounds, and one begins as soon as it is long enough.
func (s *streak) limitPause(pause time.Duration, began, now time.Time) time.Duration {
	due := s.first.Add(s.needed)
	if s.first.IsZero() || !began.Before(due) {
		return pause
	}
	return min(pause, max(firstPause, s.needed/10), due.Sub(now))
}

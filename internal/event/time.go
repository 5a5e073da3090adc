package event

import "time"

// Time is a wall-clock time in Unix milliseconds.
type Time int64

// TimeOf converts t. The zero time becomes 0.
func TimeOf(t time.Time) Time {
	if t.IsZero() {
		return 0
	}
	return Time(t.UnixMilli())
}

// UTC returns t as a time.Time.
func (t Time) UTC() time.Time { return time.UnixMilli(int64(t)).UTC() }

// MarshalJSON writes RFC 3339.
func (t Time) MarshalJSON() ([]byte, error) {
	return []byte(t.UTC().Format(`"2006-01-02T15:04:05.000Z"`)), nil
}

// UnmarshalJSON reads RFC 3339.
func (t *Time) UnmarshalJSON(text []byte) error {
	var parsed time.Time
	err := parsed.UnmarshalJSON(text)
	*t = TimeOf(parsed)
	return err
}

// Steady is a time, in milliseconds, on the clock that timeouts use. That clock advances only while
// rollbook is running and its informers are synced, and it ignores jumps of the wall clock. So neither an
// outage nor a wrong clock makes a node time out. It starts at 1, and 0 means that a timer is not running.
type Steady int64

// Add returns s+d, rounded up so that a timer never fires early.
func (s Steady) Add(d time.Duration) Steady {
	later := s + Steady(d/time.Millisecond)
	if d%time.Millisecond > 0 {
		later++
	}
	return later
}

// Sub returns the time from earlier to s.
func (s Steady) Sub(earlier Steady) time.Duration {
	return time.Duration(s-earlier) * time.Millisecond
}

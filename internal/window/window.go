package window

import (
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

const (
	minutesPerDay = 24 * 60
	// horizon is how far ahead At looks. It is over two weeks, because daylight saving can skip a weekly window once.
	horizon = 15 * 24 * time.Hour
)

// At reports whether any of the windows is open, and when that changes. The
// time is zero if it never does. A window whose zone is unknown is never open.
func At(windows []event.Window, now time.Time) (open bool, until time.Time) {
	open, next := stateAt(windows, now)
	for !next.IsZero() && next.Sub(now) < horizon {
		then, later := stateAt(windows, next)
		if then != open {
			return open, next
		}
		next = later
	}
	return open, time.Time{}
}

// stateAt reports whether any window is open at the given time. next is the first later time at
// which that might change: a window's start or end, or a change of a zone's offset.
func stateAt(windows []event.Window, at time.Time) (open bool, next time.Time) {
	consider := func(t time.Time) {
		if t.After(at) && (next.IsZero() || t.Before(next)) {
			next = t.UTC()
		}
	}
	for _, w := range windows {
		zone, err := Zone(w.TimeZone)
		if err != nil {
			continue
		}
		clock := at.In(zone)
		minute := clock.Hour()*60 + clock.Minute()
		open = open || covers(w, clock.Weekday(), minute) || covers(w, (clock.Weekday()+6)%7, minute+minutesPerDay)

		began := at.Add(-time.Duration(clock.Second())*time.Second - time.Duration(clock.Nanosecond()))
		for _, edge := range []int{w.Start, w.End} {
			consider(began.Add(time.Duration((edge-minute+minutesPerDay-1)%minutesPerDay+1) * time.Minute))
		}
		_, clocksChange := clock.ZoneBounds()
		consider(clocksChange)
	}
	return open, next
}

func covers(w event.Window, day time.Weekday, minute int) bool {
	return w.Days&(1<<day) != 0 && w.Start <= minute && minute < w.End
}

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
	var zoned []zonedWindow
	for _, w := range windows {
		if zone, err := Zone(w.TimeZone); err == nil {
			zoned = append(zoned, zonedWindow{w, zone})
		}
	}
	open, next := stateAt(zoned, now)
	for !next.IsZero() && next.Sub(now) < horizon {
		then, later := stateAt(zoned, next)
		if then != open {
			return open, next
		}
		next = later
	}
	return open, time.Time{}
}

// zonedWindow is a window with its time zone loaded.
type zonedWindow struct {
	event.Window
	zone *time.Location
}

// stateAt reports whether any window is open at the given time. next is the first later time at
// which that might change: a window's start or end, or a change of a zone's offset.
func stateAt(windows []zonedWindow, at time.Time) (open bool, next time.Time) {
	consider := func(t time.Time) {
		if t.After(at) && (next.IsZero() || t.Before(next)) {
			next = t.UTC()
		}
	}
	for _, w := range windows {
		clock := at.In(w.zone)
		minute := clock.Hour()*60 + clock.Minute()
		open = open || w.covers(clock.Weekday(), minute) || w.covers((clock.Weekday()+6)%7, minute+minutesPerDay)

		began := at.Add(-time.Duration(clock.Second())*time.Second - time.Duration(clock.Nanosecond()))
		for _, edge := range []int{w.Start, w.End} {
			consider(began.Add(time.Duration((edge-minute+minutesPerDay-1)%minutesPerDay+1) * time.Minute))
		}
		_, clocksChange := clock.ZoneBounds()
		consider(clocksChange)
	}
	return open, next
}

func (w zonedWindow) covers(day time.Weekday, minute int) bool {
	return w.Days&(1<<day) != 0 && w.Start <= minute && minute < w.End
}

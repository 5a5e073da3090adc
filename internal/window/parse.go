package window

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // The image has no zone data of its own.

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

const everyDay = 1<<7 - 1

// Parse converts a window and fills in its defaults. With an error, it returns the name of the invalid field.
func Parse(typed v1alpha1.Window) (w event.Window, field string, err error) {
	for i, text := range typed.Days {
		days, err := parseDays(text)
		if err != nil {
			return event.Window{}, "days[" + strconv.Itoa(i) + "]", err
		}
		w.Days |= days
	}
	w.Days = cmp.Or(w.Days, everyDay)
	if w.Start, err = parseMinute(cmp.Or(typed.Start, "0:00")); err != nil {
		return event.Window{}, "start", err
	}
	if w.Start == minutesPerDay {
		return event.Window{}, "start", fmt.Errorf("%q is the end of a day; write 00:00 and name the day after", typed.Start)
	}
	if w.End, err = parseMinute(cmp.Or(typed.End, "0:00")); err != nil {
		return event.Window{}, "end", err
	}
	if w.End <= w.Start {
		w.End += minutesPerDay
	}
	zone, err := Zone(cmp.Or(typed.TimeZone, "UTC"))
	if err != nil {
		return event.Window{}, "timeZone", err
	}
	w.TimeZone = zone.String()
	return w, "", nil
}

// parseDays parses a day or a range of days, such as Fri-Mon, into a bit set.
func parseDays(text string) (days int, err error) {
	from, to, ranged := strings.Cut(text, "-")
	if !ranged {
		to = from
	}
	first, last := parseDay(from), parseDay(to)
	if first < 0 || last < 0 {
		return 0, fmt.Errorf("%q is not a day; write one such as Sat or Saturday, or a range such as Mon-Fri", text)
	}
	for day := first; day != last; day = (day + 1) % 7 {
		days |= 1 << day
	}
	return days | 1<<last, nil
}

// parseDay reads a day's name or its first two or more letters, and returns -1 for anything else.
func parseDay(text string) time.Weekday {
	text = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), ".")
	for day := range time.Weekday(7) {
		if len(text) >= 2 && strings.HasPrefix(strings.ToLower(day.String())+"s", text) {
			return day
		}
	}
	return -1
}

// parseMinute returns the minutes from midnight.
func parseMinute(text string) (int, error) {
	since, err := TimeOfDay(text)
	if since%time.Minute != 0 {
		return 0, fmt.Errorf("%q is not a whole minute; leave the seconds out", text)
	}
	return int(since / time.Minute), err
}

var clockTime = regexp.MustCompile(`^(\d{1,2})(?:[:.]([0-5]\d)(?::([0-5]\d))?)? ?(am|pm)?$`)

// TimeOfDay parses a time such as 22:00 or 10pm, and returns the time since midnight, up to 24 hours.
func TimeOfDay(text string) (time.Duration, error) {
	if parts := clockTime.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text))); parts != nil {
		hour, _ := strconv.Atoi(parts[1])
		minute, _ := strconv.Atoi(parts[2])
		second, _ := strconv.Atoi(parts[3])
		at := func(hour int) time.Duration { return time.Duration(hour*3600+minute*60+second) * time.Second }
		switch half := parts[4]; {
		case half == "" && at(hour) <= 24*time.Hour:
			return at(hour), nil
		case half == "am" && hour <= 12:
			return at(hour % 12), nil
		case half == "pm" && hour >= 1 && hour <= 12:
			return at(hour%12 + 12), nil
		}
	}
	return 0, fmt.Errorf("%q is not a time of day; write one such as 22:00, 4:00 or 10pm", text)
}

var (
	zones     sync.Map
	firstRune = regexp.MustCompile(`(^|[/_-])[a-z]`)
)

// Zone looks up a time zone by its name in the tz database, ignoring case.
func Zone(name string) (*time.Location, error) {
	name = strings.ReplaceAll(strings.TrimSpace(name), " ", "_")
	for _, spelling := range []string{name, firstRune.ReplaceAllStringFunc(strings.ToLower(name), strings.ToUpper), strings.ToUpper(name)} {
		if known, found := zones.Load(spelling); found {
			return known.(*time.Location), nil
		}
		// These would be the zone of whichever machine rollbook runs on.
		if strings.HasPrefix(strings.ToLower(spelling), "local") || spelling == "" {
			break
		}
		if zone, err := time.LoadLocation(spelling); err == nil {
			zones.Store(spelling, zone)
			return zone, nil
		}
	}
	return nil, fmt.Errorf("%q is not a time zone; write a name from the tz database, such as Europe/Berlin or UTC", name)
}

package compat

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/window"
)

func (c *conversion) kuredWindow(flags *kuredFlags) error {
	days, daysErr := kuredDays(flags.days)
	start, startErr := kuredTime("--start-time", flags.startTime)
	end, endErr := kuredTime("--end-time", flags.endTime)
	if err := cmp.Or(daysErr, startErr, endErr); err != nil {
		return err
	}
	switch len(days) {
	case 0:
		c.pause("--reboot-days has no day, and kured never reboots")
	case 7:
		days = nil
	}
	if days == nil && start == 0 && end == endOfDay {
		return nil
	}
	zone, err := c.kuredZone(flags.timeZone)
	if err != nil {
		return err
	}
	if c.spec.Windows = dailyWindows(days, start, end, zone); len(c.spec.Windows) == 0 {
		return fmt.Errorf("the window from %s to %s is never open; correct --start-time or --end-time", flags.startTime, flags.endTime)
	}
	if len(c.spec.Windows) == 2 && days == nil {
		// With every day, the hours after midnight are the same whichever day they belong to.
		c.spec.Windows = []v1alpha1.Window{{Start: formatMinute(start), End: formatMinute(end), TimeZone: zone}}
	} else if len(c.spec.Windows) == 2 {
		c.warn("--start-time is after --end-time, which for kured means the early and the late hours of each of --reboot-days, so there are two windows")
	}
	return nil
}

// kuredDays returns each day once, in the order of the week. kured takes a name, its first two or three letters, or a number from 0 for Sunday.
func kuredDays(given []string) (days []string, err error) {
	var open [7]bool
	for _, text := range given {
		if text == "" {
			continue
		}
		found := false
		for day := range open {
			name := strings.ToLower(time.Weekday(day).String())
			if slices.Contains([]string{name, name[:2], name[:3], strconv.Itoa(day)}, strings.ToLower(text)) {
				open[day], found = true, true
			}
		}
		if !found {
			return nil, badValue("--reboot-days", text, "a day such as mon, or a number from 0 to 6")
		}
	}
	for i := range open {
		if day := time.Weekday((i + 1) % 7); open[day] {
			days = append(days, day.String()[:3])
		}
	}
	return days, nil
}

func kuredTime(flag, text string) (int, error) {
	if variable.MatchString(text) {
		return 0, needsValue(flag, text)
	}
	return minuteOfDay(flag, text)
}

func (c *conversion) kuredZone(name string) (string, error) {
	switch {
	case name == "Local":
		c.warn("--time-zone=Local has no counterpart; the windows are in UTC until you give them the nodes' timeZone")
		return "UTC", nil
	case name == "":
		return "UTC", nil
	case variable.MatchString(name):
		c.carryVariables("--time-zone", name)
		return name, nil
	}
	if _, err := window.Zone(name); err != nil {
		return "", fmt.Errorf("--time-zone: %w", err)
	}
	return name, nil
}

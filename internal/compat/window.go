package compat

import (
	"fmt"
	"time"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/window"
)

// endOfDay is in minutes.
const endOfDay = 24 * 60

// dailyWindows converts a window of kured or system-upgrade-controller. They check the day and the time separately,
// so a window that runs past midnight is the early and the late hours of each of its days.
func dailyWindows(days []string, start, end int, zone string) (windows []v1alpha1.Window) {
	add := func(from, to int) {
		if from < to {
			windows = append(windows, v1alpha1.Window{Days: days, Start: formatMinute(from), End: formatMinute(to), TimeZone: zone})
		}
	}
	if start > end {
		add(0, end)
		add(start, endOfDay)
	}
	add(start, end)
	return windows
}

// minuteOfDay rounds to the minute, which makes 23:59:59 the end of the day.
func minuteOfDay(field, text string) (int, error) {
	since, err := window.TimeOfDay(text)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", field, err)
	}
	return int(since.Round(time.Minute) / time.Minute), nil
}

func formatMinute(minute int) string { return fmt.Sprintf("%02d:%02d", minute/60, minute%60) }

package compat

import (
	"cmp"
	"fmt"
	"time"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/window"
)

type planWindow struct {
	Days      []string `json:"days"`
	StartTime string   `json:"startTime"`
	EndTime   string   `json:"endTime"`
	TimeZone  string   `json:"timeZone"`
}

func (c *conversion) planWindow(w *planWindow) error {
	if w == nil {
		return nil
	}
	start, startErr := minuteOfDay("startTime", w.StartTime)
	end, endErr := minuteOfDay("endTime", w.EndTime)
	if err := cmp.Or(startErr, endErr); err != nil {
		return err
	}
	for i, day := range w.Days {
		if len(day) == 1 && day[0] >= '0' && day[0] <= '6' {
			w.Days[i] = time.Weekday(day[0] - '0').String()
		}
	}
	if len(w.Days) == 0 {
		c.pause("spec.window has no days, so the Plan never runs, but the rollout would run every day")
	}
	add := func(from, to int) {
		if from < to {
			c.spec.Windows = append(c.spec.Windows, v1alpha1.Window{Days: w.Days, Start: formatMinute(from), End: formatMinute(to), TimeZone: w.TimeZone})
		}
	}
	if start > end {
		add(0, end)
		add(start, 24*60)
		c.warn("spec.window runs past midnight, and became the early and the late hours of each of its days; one window from start to end would run into the day after")
	}
	if add(start, end); len(c.spec.Windows) == 0 {
		return fmt.Errorf("spec.window: is never open from %s to %s; correct startTime or endTime", w.StartTime, w.EndTime)
	}
	return nil
}

// minuteOfDay rounds to the minute, which makes 23:59:59 the end of the day.
func minuteOfDay(field, text string) (int, error) {
	since, err := window.TimeOfDay(text)
	if err != nil {
		return 0, fmt.Errorf("spec.window.%s: %w", field, err)
	}
	return int(since.Round(time.Minute) / time.Minute), nil
}

func formatMinute(minute int) string { return fmt.Sprintf("%02d:%02d", minute/60, minute%60) }

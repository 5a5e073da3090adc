package compat

import (
	"cmp"
	"fmt"
	"time"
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
	start, startErr := minuteOfDay("spec.window.startTime", w.StartTime)
	end, endErr := minuteOfDay("spec.window.endTime", w.EndTime)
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
	if start > end {
		c.warn("spec.window runs past midnight, and became the early and the late hours of each of its days; one window from start to end would run into the day after")
	}
	if c.spec.Windows = dailyWindows(w.Days, start, end, w.TimeZone); len(c.spec.Windows) == 0 {
		return fmt.Errorf("spec.window: is never open from %s to %s; correct startTime or endTime", w.StartTime, w.EndTime)
	}
	return nil
}

package check

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// roundLife is how long gates that have passed let nodes start, with a millisecond for rounding.
const roundLife = time.Second + time.Millisecond

// Zones are the time zones that the checker knows, none of which changes its clocks.
var Zones = []struct {
	Name   string
	Offset time.Duration
}{{"UTC", 0}, {"Etc/GMT+8", -8 * time.Hour}, {"Asia/Kolkata", 5*time.Hour + 30*time.Minute}}

func isOpen(windows []event.Window, wall event.Time) bool {
	for _, w := range windows {
		local := wall.UTC()
		for _, zone := range Zones {
			if zone.Name == w.TimeZone {
				local = local.Add(zone.Offset)
			}
		}
		opened := local.Add(-time.Duration(w.Start) * time.Minute)
		if w.Days>>opened.Weekday()&1 == 1 && opened.Hour()*60+opened.Minute() < w.End-w.Start {
			return true
		}
	}
	return len(windows) == 0
}

// barrier returns what the windows or the gates have against a node going ahead now.
func (c *Checker) barrier(r *event.Rollout) string {
	k := c.course(r.UID)
	switch {
	case !isOpen(r.Spec.Windows, c.wall):
		return "no window is open"
	case len(r.Spec.Gates) > 0 && (!slices.Equal(k.round, r.Spec.Gates) || c.now()-k.roundAt > roundLife):
		return "its gates have not just passed"
	}
	return ""
}

// gatesPassed leaves out a round of gates that the rollout no longer has, which can end after a round of those that it has.
func (c *Checker) gatesPassed(result *event.Result) {
	k, r := c.course(result.Object.UID), c.told.rollouts.get(result.Object.UID)
	if gates := c.order(result.Command).gates; r != nil && slices.Equal(gates, r.Spec.Gates) {
		k.round, k.roundAt = gates, c.now()
	}
}

func (c *Checker) startIsCleared(s start) {
	r, k := s.rollout, c.course(s.rollout.UID)
	delete(k.uncleared, s.node.UID)
	if s.repairs() {
		return
	}
	if why := c.barrier(r); why != "" {
		c.Brokef(Permitted, "%s starts %s, though %s", r.Name, s.node.Name, why)
	}
	for row := range s.view.Progress.In(r.Name) {
		if row.Phase == event.Failed && row.Reason.Code == event.SoakFailed {
			c.Brokef(Budget, "%s starts %s, though %s has failed its soak", r.Name, s.node.Name, row.Node)
		}
	}
}

// noteWaits marks the nodes that waitFor holds, which need the windows and the gates a second time.
func (c *Checker) noteWaits(view *state.State) {
	for _, r := range c.told.rollouts {
		if r.Spec.WaitFor == nil || len(r.Spec.Windows)+len(r.Spec.Gates) == 0 {
			continue
		}
		for row := range view.Progress.In(r.Name) {
			if row.Phase == event.Waiting && row.Reason.Code == event.WaitingForPods && !row.Failed {
				c.course(r.UID).uncleared[row.NodeUID] = true
			}
		}
	}
}

// heldBack returns why a node that is claimed and not yet changed may be neither drained nor changed.
func (c *Checker) heldBack(r *event.Rollout, node *event.Node, h *event.Holder) string {
	switch k := c.course(r.UID); {
	case h.State != event.StateClaimed:
	case r.Spec.Paused:
		return "the rollout is paused"
	case k.abort.surely:
		return "the rollout is aborted"
	case k.uncleared[node.UID] && !h.Repair:
		return "its waitFor has ended and " + c.barrier(r)
	}
	return ""
}

// Punctual requires that a rollbook with nothing else to do has noticed each window open or close by itself.
func (c *Checker) Punctual(view *state.State, wall event.Time) {
	for r := range view.Rollouts.All() {
		open, opening := isOpen(r.Spec.Windows, wall), view.WindowState(r.Ref)
		if view.Synced() && len(r.Spec.Windows) > 0 && open == isOpen(r.Spec.Windows, wall-1000) && (opening == nil || opening.Open != open) {
			c.Brokef(Progress, "%s has not noticed that its windows have opened or closed", r.Name)
		}
	}
}

package check

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// gateResultLife is how long gates that have passed let nodes start, with a millisecond for rounding.
const gateResultLife = time.Second + time.Millisecond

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

// windowOrGateProblem returns why the windows or the gates do not let a node go ahead now, or "".
func (c *Checker) windowOrGateProblem(r *event.Rollout) string {
	run := c.runState(r.UID)
	switch {
	case !isOpen(r.Spec.Windows, c.wall):
		return "no window is open"
	case len(r.Spec.Gates) > 0 && (!sameGates(run.passedGates, r.Spec.Gates) || c.now()-run.gatesPassedAt > gateResultLife):
		return "its gates have not just passed"
	}
	return ""
}

func sameGates(a, b []event.Gate) bool {
	return slices.EqualFunc(a, b, func(a, b event.Gate) bool { return a.Name == b.Name && a.Hash == b.Hash })
}

// GatesAsked says that a round of a CheckGates begins.
func (c *Checker) GatesAsked(command *event.Command) { c.commandState(command.ID).askedAt = c.now() }

// gatesPassed records a check in which all gates passed. It ignores a check of gates that have since been edited, because that
// can end after a check of the present ones.
func (c *Checker) gatesPassed(result *event.Result) {
	run, r := c.runState(result.Object.UID), c.observed.rollouts.get(result.Object.UID)
	if gates := c.commandState(result.Command).gates; r != nil && sameGates(gates, r.Spec.Gates) {
		run.passedGates, run.gatesPassedAt = gates, c.timeOfAnswer(c.commandState(result.Command).askedAt)
	}
}

func (c *Checker) startPassesWindowsAndGates(s nodeStart) {
	r, run := s.rollout, c.runState(s.rollout.UID)
	delete(run.needsRecheck, s.node.UID)
	if s.repairs() {
		return
	}
	if why := c.windowOrGateProblem(r); why != "" {
		c.Failf(Permitted, "%s starts %s, though %s", r.Name, s.node.Name, why)
	}
	c.gatesHavePassedFor(s)
	for row := range s.view.Progress.In(r.Name) {
		if row.Phase == event.Failed && row.Reason.Code == event.SoakFailed {
			c.Failf(Budget, "%s starts %s, though %s has failed its soak", r.Name, s.node.Name, row.Node)
		}
	}
}

func (c *Checker) noteReleases(before, after *event.Node) {
	for _, h := range holders(before.Marks) {
		if holder(after.Marks, h.UID) == nil {
			c.releasedAt[rolloutNode{h.UID, after.UID}] = c.now()
		}
	}
}

// gatesHavePassedFor requires that each gate's for has gone by since the last release that rollbook knows of.
func (c *Checker) gatesHavePassedFor(s nodeStart) {
	r := s.rollout
	for _, n := range c.observed.nodes {
		at, released := c.releasedAt[rolloutNode{r.UID, n.UID}]
		if row := s.view.Progress.Get(r.Name, n.Name); !released || n.UID != s.node.UID && (row == nil || row.Claimed) {
			continue
		}
		for _, gate := range r.Spec.Gates {
			if c.now()-at < gate.For {
				c.Failf(Permitted, "%s starts %s %v after it released %s, and the gate %s has for: %v", r.Name, s.node.Name, c.now()-at, n.Name, gate.Name, gate.For)
			} else if gate.For > 0 {
				c.Exercised[heldByFor] = true
			}
		}
	}
}

// noteWaits records the nodes in waitFor, which must pass the windows and the gates a second time.
func (c *Checker) noteWaits(view *state.State) {
	for _, r := range c.observed.rollouts {
		if r.Spec.WaitFor == nil || len(r.Spec.Windows)+len(r.Spec.Gates) == 0 {
			continue
		}
		for row := range view.Progress.In(r.Name) {
			if row.Phase == event.Waiting && row.Reason.Code == event.WaitingForPods && !row.Failed {
				c.runState(r.UID).needsRecheck[row.NodeUID] = true
			}
		}
	}
}

// reasonToWait returns why a node that is claimed and not yet changed may be neither drained nor changed.
func (c *Checker) reasonToWait(r *event.Rollout, node *event.Node, h *event.Holder) string {
	switch run := c.runState(r.UID); {
	case h.State != event.StateClaimed:
	case r.Spec.Paused:
		return "the rollout is paused"
	case run.abortProblem() != "":
		return run.abortProblem()
	case run.needsRecheck[node.UID] && !h.Repair:
		return "its waitFor has ended and " + c.windowOrGateProblem(r)
	}
	return ""
}

// CheckWindowState requires that an idle rollbook has noticed by itself that a window opened or closed.
func (c *Checker) CheckWindowState(view *state.State, wall event.Time) {
	for r := range view.Rollouts.All() {
		open, opening := isOpen(r.Spec.Windows, wall), view.WindowState(r.Ref)
		if view.Synced() && len(r.Spec.Windows) > 0 && open == isOpen(r.Spec.Windows, wall-1000) && (opening == nil || opening.Open != open) {
			c.Failf(Progress, "%s has not noticed that its windows have opened or closed", r.Name)
		}
	}
}

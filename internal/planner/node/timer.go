package node

import (
	"cmp"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// Timer names one of a node's timers. Each is a field of the row's [event.Work] that holds when it started.
// They run on the state's steady clock, so an outage of the API server does not use them up.
type Timer int

// The timers, each with the one package that starts it.
const (
	// CordonTimer runs from when the cordon was seen (claim).
	CordonTimer Timer = iota
	// WaitForTimer runs against waitFor.timeout (drain).
	WaitForTimer
	// DrainTimer runs against drain.timeout (claim).
	DrainTimer
	// ReadyTimer runs against readyTimeout, from the upgrade on (upgrade).
	ReadyTimer
	// MinReadyTimer runs against minReady (upgrade).
	MinReadyTimer
	// PullTimer runs while an image cannot be pulled (upgrade).
	PullTimer
	// ShareTimer runs while a verified node stays cordoned for another rollout (claim).
	ShareTimer
	// RebootTimer runs while a Job has ended and a reboot may yet follow: for a
	// few seconds, or for readyTimeout if the Job was killed (version).
	RebootTimer
	// JobExitTimer runs while a step has worked and its Job or agent is still running (version).
	JobExitTimer
	// RetryTimer runs between two attempts at a step (version), and before the repair of a node whose request was refused.
	RetryTimer
	// HookTimer runs against the timeout of a hook's before or after (hook).
	HookTimer
	// HookPauseTimer runs between two Jobs of an after (hook).
	HookPauseTimer
	// BeforeDoneTimer runs from when every before has succeeded (hook).
	BeforeDoneTimer
)

func (t Timer) in(w *event.Work) *event.Steady {
	return [...]*event.Steady{
		CordonTimer: &w.CordonAt, WaitForTimer: &w.WaitAt, DrainTimer: &w.DrainAt, ReadyTimer: &w.StepAt,
		MinReadyTimer: &w.ReadyAt, PullTimer: &w.PullAt, ShareTimer: &w.SharedAt,
		RebootTimer: &w.MismatchAt, JobExitTimer: &w.WorkedAt, RetryTimer: &w.FailedAt,
		HookTimer: &w.Hooks.At, HookPauseTimer: &w.Hooks.PauseAt, BeforeDoneTimer: &w.Hooks.BeforeDoneAt,
	}[t]
}

// RunsIn reports whether the timer is running in a row.
func (t Timer) RunsIn(row *event.Progress) bool { return *t.in(&row.Work) != 0 }

// Start starts the timer, unless it is running.
func (d *Desired) Start(t Timer) {
	started := t.in(&d.Row.Work)
	*started = cmp.Or(*started, d.View.State.Steady)
}

// Stop stops the timers. They begin at zero when they are next started.
func (d *Desired) Stop(timers ...Timer) {
	for _, t := range timers {
		*t.in(&d.Row.Work) = 0
	}
}

// Elapsed returns how long the timer has run, or 0 if it is not running.
func (d *Desired) Elapsed(t Timer) time.Duration {
	now := d.View.State.Steady
	return now.Sub(cmp.Or(*t.in(&d.Row.Work), now))
}

// Discount takes time off a running timer, down to zero at most.
func (d *Desired) Discount(t Timer, by time.Duration) {
	started := t.in(&d.Row.Work)
	*started = started.Add(min(by, d.Elapsed(t)))
}

// Continue takes the timer over from the node's last row.
func (d *Desired) Continue(t Timer) { *t.in(&d.Row.Work) = *t.in(&d.View.Was.Work) }

// Wait starts the timer unless it is running, and reports whether it has run for the limit.
// If it has not, the node is visited again when it has.
func (d *Desired) Wait(t Timer, limit time.Duration) (over bool) {
	d.Start(t)
	return d.WaitUntil(t.in(&d.Row.Work).Add(limit))
}

// WaitAfter is Wait for a pause that began with a command's result.
func (d *Desired) WaitAfter(result *event.Result, pause time.Duration) (over bool) {
	s := d.View.State
	return d.WaitUntil(s.Steady.Add(pause - time.Duration(s.Time-result.At)*time.Millisecond))
}

// WaitUntil reports whether the time has come. If it has not, the node is visited again when it has.
func (d *Desired) WaitUntil(at event.Steady) (over bool) {
	if at <= d.View.State.Steady {
		return true
	}
	if d.Wake == 0 || at < d.Wake {
		d.Wake = at
	}
	return false
}

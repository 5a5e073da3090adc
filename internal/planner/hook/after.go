package hook

import (
	"cmp"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/job"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// The pause after a failed try is half the time that the after has had so far, within these limits.
const (
	shortestPause = time.Second
	longestPause  = 30 * time.Second
)

// RunAfter runs the after of the claim's hooks, last first, and takes each out of the claim when it has succeeded.
// It returns what to say of the node. That is AfterHookTimeout for as long as one is overdue.
//
// One that is overdue is still tried, but the next ones do not wait for it, because they are owed too.
func RunAfter(v *node.View, d *node.Desired) event.Reason {
	r := afterRun{v: v, d: d}
	hooks := slices.Clone(d.Holder.Hooks)
	var why, overdue event.Reason
	for i := len(hooks) - 1; i >= 0 && why == event.NoReason; i-- {
		var over bool
		if why, over = r.follow(&hooks[i]); over {
			hooks = slices.Delete(hooks, i, i+1)
		} else if why.Code == event.AfterHookTimeout {
			why, overdue = event.NoReason, cmp.Or(overdue, why)
		}
	}
	if !r.paused || r.retried {
		d.Stop(node.HookPauseTimer)
	}
	if d.Holder.Hooks = hooks; len(hooks) == 0 {
		d.Holder.Hooks = nil
	}
	if why.Code == event.AfterHookRemoved {
		return why
	}
	return cmp.Or(overdue, why, event.AfterHook.Reason())
}

// afterRun is one call of RunAfter. All hooks that have failed share one pause.
type afterRun struct {
	v               *node.View
	d               *node.Desired
	paused, retried bool
}

// follow advances one hook's after, and reports whether the hook can leave the claim.
// An empty reason lets the next hook go on in the same visit.
func (r *afterRun) follow(begun *event.BegunHook) (why event.Reason, over bool) {
	v, d := r.v, r.d
	h := v.Rollout.Spec.Hook(begun.Name)
	if !h.After.Exists() {
		r.stopTimer(begun)
		return event.When(begun.OwesAfter, event.Reason{Code: event.AfterHookRemoved, Via: begun.Name}), true
	}
	t := try{v: v, d: d, task: &begun.After, call: event.HookCall{Name: h.Name, Stage: event.After, Outcome: d.Holder.Outcome}, action: h.After}
	outcome, problem := underWay, ""
	if !begun.TimedOut {
		problem = earlierTry(v)
	}
	switch {
	case problem != "":
	case begun.After.ID == "" || begun.TimedOut && begun.After.Template != h.After.Job:
		// An overdue Job whose template has been corrected may never end by itself.
		t.renew()
	default:
		outcome, problem = t.advance()
	}
	if outcome == succeeded {
		r.stopTimer(begun)
		return t.reason(event.AfterHook, ""), true
	}
	if was := v.Was.Reason; was.Via == h.Name && (was.Code == event.AfterHook || was.Code == event.AfterHookTimeout) {
		// The last problem stands during the next try, so that the node's reason does not flicker.
		problem = cmp.Or(problem, was.Detail)
	}
	why = t.reason(event.AfterHook, problem)
	if outcome == failed {
		r.retry(t, begun.TimedOut)
	}
	if !begun.TimedOut && d.Wait(node.HookTimer, h.Timeout) {
		r.stopTimer(begun)
		begun.TimedOut = true
	}
	if begun.TimedOut {
		why.Code = event.AfterHookTimeout
	}
	return why, false
}

// stopTimer passes the timer on to the next hook. One that is overdue has done so already.
func (r *afterRun) stopTimer(begun *event.BegunHook) {
	if !begun.TimedOut {
		r.d.Stop(node.HookTimer)
	}
}

func (r *afterRun) retry(t try, overdue bool) {
	pause := min(max((r.d.Elapsed(node.HookTimer)-r.d.Elapsed(node.HookPauseTimer))/2, shortestPause), longestPause)
	if overdue {
		pause = longestPause
	}
	if r.paused = true; r.d.Wait(node.HookPauseTimer, pause) {
		r.retried = true
		t.repeat()
	}
}

// earlierTry says what is left of a before, or of an earlier try, that could still take effect after the next one has.
func earlierTry(v *node.View) string {
	for _, issued := range v.State.CommandsOn(v.Node.Name) {
		if c := issued.Command; isOwnCall(v, c) && c.Hook.Stage == event.Before && issued.Open() {
			return "the last request of a before has not ended"
		}
	}
	for _, j := range v.State.JobsOn(v.Node.Name) {
		if j.ForHook && j.Ended == 0 && j.Rollout.UID == v.Rollout.UID && !job.NeededBy(*v.Holder, j) {
			return "Job " + j.String() + " is being deleted first"
		}
	}
	return ""
}

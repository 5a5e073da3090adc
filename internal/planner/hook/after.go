package hook

import (
	"cmp"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// An after is tried again quickly at first. The tries then go on without end, and each of a Job's costs a pod and about 25 events.
const (
	quickPause    = 5 * time.Second
	quickTriesFor = time.Minute
	requestPause  = 30 * time.Second
	jobPause      = 2 * time.Minute
)

// removedHookTimeout stands in for the timeout of a hook that is no longer in the spec.
const removedHookTimeout = 10 * time.Minute

// RunAfter runs the after of the claim's hooks, last first, and takes each out of the claim when it has succeeded.
// It returns what to say of the node. That is AfterHookTimeout for as long as one is overdue.
//
// One that is overdue is still tried, but the next ones do not wait for it, because they are owed too.
func RunAfter(v *node.View, d *node.Desired) event.Reason {
	r := afterRun{v: v, d: d}
	hooks := slices.Clone(d.Holder.Hooks)
	var why, overdue event.Reason
	for i := len(hooks) - 1; i >= 0 && why == event.NoReason; i-- {
		wasOverdue, over := hooks[i].TimedOut, false
		if why, over = r.follow(&hooks[i]); over {
			hooks = slices.Delete(hooks, i, i+1)
		} else if wasOverdue {
			why, overdue = event.NoReason, cmp.Or(overdue, why)
		}
	}
	if !r.jobFailed {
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

// afterRun is one call of RunAfter.
type afterRun struct {
	v *node.View
	d *node.Desired
	// jobFailed is set if a hook's Job waits for its next try. All that do share one timer.
	jobFailed bool
}

// follow advances one hook's after, and reports whether the hook can leave the claim.
// An empty reason lets the next hook go on in the same visit.
func (r *afterRun) follow(begun *event.BegunHook) (why event.Reason, over bool) {
	h := r.v.Rollout.Spec.Hook(begun.Name)
	t := try{v: r.v, d: r.d, task: &begun.After, call: event.HookCall{Name: begun.Name, Stage: event.After, Outcome: r.d.Holder.Outcome}, action: h.After}
	if !begun.TimedOut && beforeRequestIsOpen(r.v) {
		// The executor ends it at its next attempt. That wait takes nothing from the after's time.
		return t.reason(event.AfterHook, ""), false
	}
	if !h.After.Exists() {
		// A before that is being stopped must not go on once the node is back in service.
		if !begun.TimedOut && earlierJobRemains(r.v) && !t.awaitTimeout(cmp.Or(h.Timeout, removedHookTimeout)) {
			return event.Reason{Code: event.AfterHook, Via: begun.Name}, false
		}
		return event.When(begun.OwesAfter, event.Reason{Code: event.AfterHookRemoved, Via: begun.Name}), true
	}
	outcome, problem := underWay, ""
	switch {
	case !begun.TimedOut && earlierJobRemains(r.v):
	case begun.After.ID == "" || begun.TimedOut && t.wasEdited():
		// An overdue Job whose hook has been corrected may never end by itself.
		t.renew()
	default:
		outcome, problem = t.advance()
	}
	if outcome == succeeded {
		return t.reason(event.AfterHook, ""), true
	}
	if was := r.v.Was.Reason; outcome == underWay && was.Via == h.Name && (was.Code == event.AfterHook || was.Code == event.AfterHookTimeout) {
		// The last problem stands during the next try, so that the node's reason does not flicker.
		problem = cmp.Or(problem, was.Detail)
	}
	why = t.reason(event.AfterHook, problem)
	if outcome == failed {
		r.retry(t, begun.TimedOut)
	}
	if begun.TimedOut = begun.TimedOut || t.awaitTimeout(h.Timeout); begun.TimedOut {
		why.Code = event.AfterHookTimeout
	}
	return why, false
}

// retry tries again after a pause. A request keeps its ID, and a Job runs only once.
func (r *afterRun) retry(t try, overdue bool) {
	pause := jobPause
	if !overdue && t.elapsed() < quickTriesFor {
		pause = quickPause
	}
	if sent, isRequest := t.request(); isRequest {
		if r.d.WaitAfter(sent.Result, min(pause, requestPause)) {
			t.sendRequest()
		}
	} else if r.jobFailed = true; r.d.Wait(node.HookPauseTimer, pause) {
		t.renew()
	}
}

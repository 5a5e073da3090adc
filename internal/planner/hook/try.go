package hook

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/job"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// try is one try of one stage of a hook, by a Job or by an HTTP request.
type try struct {
	v *node.View
	d *node.Desired
	// task is in the claim that d asks for.
	task   *event.NodeTask
	call   event.HookCall
	action event.HookAction
}

type outcome int

const (
	underWay outcome = iota
	// accepted is under way too, and a server has said so.
	accepted
	succeeded
	failed
)

// advance takes the try as far as it can go. problem is why it has failed, or what holds it up.
func (t try) advance() (_ outcome, problem string) {
	switch {
	case t.wasEdited() && !t.jobHasStarted():
		t.renew()
		return underWay, ""
	case t.task.Template == "":
		return t.advanceRequest()
	}
	return t.advanceJob()
}

// wasEdited reports whether a new try would differ from this one.
func (t try) wasEdited() bool {
	j := job.Find(t.v, *t.task)
	return t.task.Template != t.action.Job || j != nil && j.Anywhere == t.v.Rollout.Spec.Hook(t.call.Name).OnNode
}

// jobHasStarted is false for a Job whose pod finds no node or no image, which an edit may be meant to correct.
func (t try) jobHasStarted() bool {
	j := job.Find(t.v, *t.task)
	if j == nil {
		return t.task.Job != ""
	}
	return j.Succeeded || j.Failed || slices.ContainsFunc(t.v.WatchPodsOfJob(j), func(pod *event.Pod) bool { return pod.Job == j.UID && !pod.Pending })
}

func (t try) advanceRequest() (_ outcome, problem string) {
	sent, issued := t.request()
	switch {
	case !issued:
		t.sendRequest()
		return underWay, ""
	case sent.Result == nil:
		return underWay, ""
	case sent.Result.Outcome == event.Accepted:
		return accepted, ""
	case sent.Result.Outcome == event.Done:
		return succeeded, ""
	case sent.Result.Outcome == event.Rejected:
		return failed, sent.Result.Detail
	}
	return underWay, sent.Result.Detail
}

func (t try) request() (state.IssuedCommand, bool) {
	return t.v.Command(event.CallHook, event.UID(t.task.ID))
}

func (t try) sendRequest() {
	t.d.Issue(event.CallHook, event.Ref{Name: t.call.Name, UID: event.UID(t.task.ID)}).Hook = t.call
}

func (t try) advanceJob() (_ outcome, problem string) {
	switch j := job.Find(t.v, *t.task); {
	case !t.v.State.View(event.Jobs).Synced:
		return underWay, "rollbook has not been able to list its Jobs"
	case j == nil && t.task.Job != "":
		return failed, "someone deleted its Job"
	case j != nil && j.Succeeded:
		return succeeded, ""
	case j != nil && j.Failed:
		return failed, job.Problem(t.v, j)
	}
	request := event.JobRequest{Template: t.task.Template, Version: t.v.Rollout.Target.Name, Hook: t.call}
	return underWay, job.Run(t.v, t.d, t.task, request).Detail
}

// renew gives the stage a new task, which runs once the claim shows it.
func (t try) renew() {
	*t.task = job.NewTask(t.v, string(t.call.Stage)+" "+t.call.Name, t.action.Job)
}

// awaitTimeout reports whether the stage has had its time. The timer starts again when it is asked about another stage.
// It is not stopped when one ends, because the visit may be repeated before the claim shows that.
func (t try) awaitTimeout(limit time.Duration) (over bool) {
	if work := &t.d.Row.Work.Hooks; work.Timed != t.call {
		work.Timed = t.call
		t.d.Stop(node.HookTimer)
	}
	return t.d.Wait(node.HookTimer, limit)
}

// elapsed returns how much of its time the stage has had.
func (t try) elapsed() time.Duration {
	if t.d.Row.Work.Hooks.Timed != t.call {
		return 0
	}
	return t.d.Elapsed(node.HookTimer)
}

func (t try) reason(code event.Code, problem string) event.Reason {
	why := event.Reason{Code: code, Via: t.call.Name, Detail: problem}
	if t.task.Job != "" {
		why.Object = event.Ref{Namespace: t.v.State.Process.Self.Namespace, Name: t.task.JobName(), UID: t.task.Job}
	}
	return why
}

// KeepRequests keeps the rollout's hook requests, whatever else the visit has decided. One that is open stays
// until the executor finds that the claim no longer asks for it, so that it cannot overtake an after.
// One that has ended stays until the claim shows that.
func KeepRequests(v *node.View, d *node.Desired) {
	for _, issued := range v.State.CommandsOn(v.Node.Name) {
		c := issued.Command
		if !isOwnCall(v, c) || slices.ContainsFunc(d.Commands, func(other *event.Command) bool { return other.Purpose() == c.Purpose() }) {
			continue
		}
		if issued.Open() || v.Holder.AwaitsHook(c.Object.UID) {
			d.Keep(issued)
		}
	}
}

func isOwnCall(v *node.View, c *event.Command) bool {
	return c.Action == event.CallHook && c.Holder == v.Rollout.UID && c.Claim == v.Node.Marks.Claim.ID && !c.Inherited
}

package prepare

import (
	"cmp"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/drain"
	"github.com/rollbook/rollbook/internal/planner/job"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/upgrade"
)

// justPreparedFor is how long a prepared node lets cheaper ones go first whose preparation has yet to end.
const justPreparedFor = 30 * time.Second

// Begin starts the next part of the preparation of a node that has an Offer. The next visit sends its requests.
func Begin(d *node.Desired) {
	v, spec := d.View, d.View.Rollout.Spec.Prepare
	next := event.Preparation{Digest: v.Rollout.PreparationDigest(), Stage: event.Pulling, At: v.State.Steady}
	template := ""
	if d.Row.Preparation != nil || !d.Offer.HasImages {
		next.Stage, template = event.RunningJob, spec.Job
	}
	if d.Row.Preparation != nil {
		next.Pulls = d.Row.Preparation.Pulls
	}
	next.Task = job.NewTask(v, "prepare "+v.Node.Name, template)
	d.Row.Preparation = &next
}

// Advance follows the preparation of an outdated node, and fills in what the offer says of it.
// It returns what the node waits for, or why it has failed. That is nothing if no part is under way.
func Advance(v *node.View, d *node.Desired, m upgrade.Method, offer *node.Offer) event.Reason {
	spec := v.Rollout.Spec.Prepare
	if spec == nil {
		return event.NoReason
	}
	offer.HasImages = spec.Images && len(m.Pulls(v)) > 0
	// A node that is drained has no workload left to protect.
	needed := (offer.HasImages || spec.Job != "") && !drain.IsDrained(v)
	offer.Unprepared = needed
	was := v.Was.Preparation
	if was == nil || was.Digest != v.Rollout.PreparationDigest() || was.Stage != event.Prepared && !needed {
		return event.NoReason
	}
	// Start over if other DaemonSets select the node than when its images were pulled.
	if was.Stage != event.Pulling && offer.HasImages && v.Rollout.Unknown == event.NoReason && was.Pulls != pullsID(m.Pulls(v)) {
		return event.NoReason
	}
	p := new(*was)
	d.Row.Preparation = p
	why := event.NoReason
	switch p.Stage {
	case event.Pulling:
		why = awaitPull(v, d, m)
	case event.RunningJob:
		why = awaitJob(v, d)
	}
	if p.Stage == event.Prepared {
		offer.Unprepared, offer.JustPrepared = false, !d.WaitUntil(p.At.Add(justPreparedFor))
	}
	return why
}

func setStage(d *node.Desired, stage event.PrepareStage) {
	d.Commands = nil
	*d.Row.Preparation = event.Preparation{Digest: d.Row.Preparation.Digest, Stage: stage, At: d.View.State.Steady, Pulls: d.Row.Preparation.Pulls}
}

// waitWithTimeout runs prepare.timeout, and reports whether it is over. It does not run while a request is refused.
func waitWithTimeout(d *node.Desired, why event.Reason) (over bool) {
	p := d.Row.Preparation
	if why.Code == event.PrepareRefused {
		p.At = 0
		return false
	}
	p.At = cmp.Or(p.At, d.View.State.Steady)
	return d.WaitUntil(p.At.Add(d.View.Rollout.Spec.Prepare.Timeout))
}

// giveUp ends the preparation, and sets the node aside.
func giveUp(v *node.View, d *node.Desired, why event.Reason) event.Reason {
	d.Row.Preparation, d.Commands = nil, nil
	drain.SetAside(v, d, why)
	return why
}

func awaitJob(v *node.View, d *node.Desired) event.Reason {
	r, task := v.Rollout, &d.Row.Preparation.Task
	if named := v.State.Jobs.Get(v.State.Process.Self.Namespace, task.JobName()); named != nil && task.Job == "" {
		// The row is on disk before any command is sent, so the Job can be resumed in this same visit.
		// It may even have been resumed already, if the journal is from a backup.
		task.Job = named.UID
	}
	j := job.Find(v, *task)
	about := func(code event.Code, detail string) event.Reason {
		return event.Reason{Code: code, Object: event.Ref{Namespace: v.State.Process.Self.Namespace, Name: task.JobName()}, Via: event.ViaPrepareJob, Detail: detail}
	}
	switch {
	case j != nil && j.Succeeded:
		setStage(d, event.Prepared)
		return event.NoReason
	case jobMustYield(v, j):
		setStage(d, event.Pulled)
		return event.NoReason
	case j != nil && j.Failed:
		return giveUp(v, d, about(event.PrepareFailed, job.Problem(v, j)))
	case j == nil && task.Job != "":
		return giveUp(v, d, about(event.PrepareFailed, "someone deleted it"))
	}
	why := about(event.Preparing, "")
	if waitingFor := job.Run(v, d, task, event.JobRequest{Template: task.Template, Prepare: true, Version: r.Target.Name}); waitingFor.Code == event.Refused {
		why = about(event.PrepareRefused, waitingFor.Detail)
	} else if waitingFor.Blocks() {
		why = about(event.PrepareFailed, waitingFor.Detail)
	}
	if waitWithTimeout(d, why) {
		return giveUp(v, d, about(event.PrepareTimeout, why.Detail))
	}
	return why
}

// jobMustYield reports whether the Job, which may be nil, has to be taken back and run later.
// One that is running ends in peace, unless another rollout has begun to change the node.
func jobMustYield(v *node.View, j *event.Job) bool {
	r := v.Rollout
	v.Watch(node.GatesOf(r.Ref))
	mayBegin := !r.Spec.Paused && !r.MayBeAborted() && r.ClosedWindow(v.State) == event.NoReason && r.Conditions.Halt == event.NoReason && !v.MayBeFrozen()
	claim := v.Node.Marks.Claim
	return claim.State() == event.StateChanged || claim.Hold().Active() || (j == nil || j.Unstarted) && !mayBegin
}

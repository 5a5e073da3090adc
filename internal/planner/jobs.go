package planner

import (
	"cmp"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// recreateAfter is how long the watch gets to show a Job that was created.
const recreateAfter = 2 * time.Second

func (v *visit) newErrand(purpose, template string) event.NodeTask {
	return event.NodeTask{ID: event.NewID(v.row.Work.Claim, v.s.Sequence, purpose+" at "+v.s.Time.UTC().String(), v.sc.UID), Template: template}
}

// serves reports whether the Job is the errand's own. A create that lands late makes another of the same name.
func serves(job *event.Job, e event.NodeTask) bool {
	return e.Template != "" && job.Name == e.JobName() && (e.Job == job.UID || e.Job == "" && job.Unstarted)
}

func (v *visit) jobOf(e event.NodeTask) *event.Job {
	if job := v.s.Jobs.Get(v.s.Process.Self.Namespace, e.JobName()); job != nil && serves(job, e) {
		return job
	}
	return nil
}

// liveJob names another Job of rollbook's that may be running on the node.
func (v *visit) liveJob(own *event.Job) event.Reason {
	for _, job := range v.s.JobsOn(v.node.Name) {
		running := slices.ContainsFunc(v.s.PodsOn(v.node.Name), func(p *event.Pod) bool { return p.Job == job.UID && !p.Finished })
		if job != own && (running || !job.Unstarted && !job.Succeeded && !job.Failed) {
			return about(event.RemovingJob, job.Ref)
		}
	}
	return v.strayPod()
}

// strayPod names a pod that has outlived its Job, as one does that kubectl deletes.
func (v *visit) strayPod() event.Reason {
	jobs := v.s.JobsOn(v.node.Name)
	for _, pod := range v.s.PodsOn(v.node.Name) {
		if pod.Job != "" && pod.Namespace == v.s.Process.Self.Namespace && !pod.Finished &&
			!slices.ContainsFunc(jobs, func(job *event.Job) bool { return job.UID == pod.Job }) {
			return about(event.PodTerminating, pod.Ref)
		}
	}
	return none
}

// problemOf returns what is wrong with a Job's pod or, failing that, with the Job.
func (v *visit) problemOf(job *event.Job) string {
	for _, pod := range v.s.PodsOn(v.node.Name) {
		if pod.Job == job.UID {
			return cmp.Or(pod.Problem, job.Problem)
		}
	}
	v.follow(topic{kind: event.CreateFailures, namespace: job.Namespace})
	for f := range v.s.CreateFailures.In(job.Namespace) {
		if f.Owner == job.UID {
			return f.Message
		}
	}
	return job.Problem
}

// runErrand gets an errand's Job created and into the claim, and returns what it waits for.
// A validation Job is resumed here too. A step's is resumed only on a live read.
func (v *visit) runErrand(e *event.NodeTask, order event.JobRequest) event.Reason {
	job := v.jobOf(*e)
	ref := event.Ref{Namespace: v.s.Process.Self.Namespace, Name: e.JobName(), UID: event.UID(e.ID)}
	switch {
	case job == nil && e.Job != "":
		return because(event.StaleHold)
	case job == nil:
		open, asked := v.order(event.CreateJob, ref.UID)
		if asked && (open.Open() || !v.since(open.Result, recreateAfter)) {
			v.commands = append(v.commands, open.Command)
			return cmp.Or(refusalOf(open), about(event.StartingJob, ref))
		}
		v.command(event.CreateJob, ref).Job = &order
	case e.Job == "":
		e.Job = job.UID
	case job.Deleting:
		return about(event.RemovingJob, job.Ref)
	case !job.Unstarted:
		return event.Reason{Code: event.JobRunning, Object: job.Ref, Detail: v.problemOf(job)}
	case v.liveJob(job) != none:
		return v.liveJob(job)
	case order.Validation:
		if open, asked := v.order(event.ResumeJob, job.UID); asked {
			v.commands = append(v.commands, open.Command)
			return cmp.Or(refusalOf(open), about(event.StartingJob, ref))
		}
		v.command(event.ResumeJob, job.Ref)
	}
	return about(event.StartingJob, ref)
}

// check runs validation.job, and returns why it does not vouch for the node yet.
func (v *visit) check() event.Reason {
	template := v.sc.Spec.ValidationJob
	if template == "" {
		v.holder.Validation = nil
		return none
	}
	if last := v.holder.Validation; last == nil || !last.Done && (last.Template != template || last.Job != "" && v.jobOf(*last) == nil) {
		v.holder.Validation = new(v.newErrand("check", template))
		return because(event.Recording)
	}
	errand := *v.holder.Validation
	v.holder.Validation = &errand
	switch job := v.jobOf(errand); {
	case errand.Done:
		return none
	case job != nil && job.Succeeded:
		errand.Done = true
		return because(event.Recording)
	case job != nil && job.Failed:
		return event.Reason{Code: event.ValidationFailed, Object: job.Ref, Detail: v.problemOf(job)}
	}
	order := event.JobRequest{Template: template, Validation: true, Version: v.sc.target.Name}
	return v.runErrand(&errand, order)
}

// vetJobs holds a rollout that runs Jobs until the API server has accepted them in a dry run.
func (sc *scope) vetJobs(s *state.State) {
	templates := sc.Spec.Templates()
	if templates == "" {
		return
	}
	if view := s.View(event.Jobs); !view.Synced {
		sc.unknown = event.Reason{Code: event.NotSynced, Via: string(event.Jobs)}
		sc.fault = cmp.Or(sc.fault, forbidden(view))
	}
	order, asked := s.CommandFor("", event.Purpose{Action: event.CheckJobs, Object: sc.UID})
	asked = asked && order.Command.Job.Template == templates
	sc.unvetted = !asked || order.Open()
	if refusal := refusalOf(order); asked && refusal != none {
		sc.fault = cmp.Or(sc.fault, event.Reason{Code: event.JobRefused, Detail: refusal.Detail})
	}
}

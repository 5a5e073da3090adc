package job

import (
	"cmp"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// recreateAfter is how long the watch gets to show a Job that was created.
const recreateAfter = 2 * time.Second

// NewTask returns a task that has no Job yet. template is the hash of its pod template, or empty if an agent does the work.
func NewTask(v *node.View, purpose, template string) event.NodeTask {
	id := event.NewID(cmp.Or(v.Node.Marks.Claim, &event.Claim{}).ID, v.State.Sequence, purpose+" at "+v.State.Time.UTC().String(), v.Rollout.UID)
	return event.NodeTask{ID: id, Template: template}
}

// Find returns the task's Job, or nil.
func Find(v *node.View, task event.NodeTask) *event.Job {
	if j := v.State.Jobs.Get(v.State.Process.Self.Namespace, task.JobName()); j != nil && belongsTo(j, task) {
		return j
	}
	return nil
}

// belongsTo compares more than the name, because a request that lands late can create a second Job of that name.
func belongsTo(j *event.Job, task event.NodeTask) bool {
	return task.Template != "" && j.Name == task.JobName() && (task.Job == j.UID || task.Job == "" && j.Unstarted)
}

// Run has the task's Job created, writes its UID into the task, and returns what the task waits for.
// It also resumes the Job, unless that is a step's. A step changes the node, so package claim resumes it, after a live read.
func Run(v *node.View, d *node.Desired, task *event.NodeTask, request event.JobRequest) event.Reason {
	j := Find(v, *task)
	ref := event.Ref{Namespace: v.State.Process.Self.Namespace, Name: task.JobName(), UID: event.UID(task.ID)}
	starting := event.StartingJob.About(ref)
	switch {
	case j == nil && task.Job != "":
		return event.StaleHold.Reason()
	case j == nil && v.State.Reverted(event.MarkJob).LimitReached():
		return v.Rollout.RevertedWrite(v.State)
	case j == nil:
		if create, issued := v.Command(event.CreateJob, ref.UID); issued && (create.Open() || !d.WaitAfter(create.Result, recreateAfter)) {
			d.Keep(create)
			return cmp.Or(node.Refusal(create), starting)
		}
		create := d.Issue(event.CreateJob, ref)
		create.Job, create.Prepares = &request, request.Prepare
	case task.Job == "":
		task.Job = j.UID
	case j.Deleting:
		return event.RemovingJob.About(j.Ref)
	case !j.Unstarted:
		return event.Reason{Code: event.JobRunning, Object: j.Ref, Detail: Problem(v, j)}
	// A hook does not wait for other Jobs. Its after is owed even if a step hangs.
	case !j.ForHook && OtherRunning(v, j) != event.NoReason:
		return OtherRunning(v, j)
	case request.Validation || request.Prepare || j.ForHook:
		if resume, issued := v.Command(event.ResumeJob, j.UID); issued {
			d.Keep(resume)
			return cmp.Or(node.Refusal(resume), starting)
		}
		resume := d.Issue(event.ResumeJob, j.Ref)
		resume.Prepares, resume.Hook = request.Prepare, request.Hook
	}
	return starting
}

// OtherRunning names another of rollbook's Jobs, or the pod of one, that may be running on the node.
func OtherRunning(v *node.View, own *event.Job) event.Reason {
	for _, j := range v.State.JobsOn(v.Node.Name) {
		if j != own && !j.Anywhere && (j.Active() || hasRunningPod(v.State, j)) {
			return event.RemovingJob.About(j.Ref)
		}
	}
	return podWithoutJob(v)
}

func hasRunningPod(s *state.State, j *event.Job) bool {
	return slices.ContainsFunc(s.PodsOn(j.Node.Name), func(p *event.Pod) bool { return p.Job == j.UID && !p.Finished })
}

// podWithoutJob names a pod that is still running after its Job is gone, as when kubectl deletes the Job.
func podWithoutJob(v *node.View) event.Reason {
	jobs := v.State.JobsOn(v.Node.Name)
	for _, pod := range v.Pods() {
		if pod.Job != "" && pod.Namespace == v.State.Process.Self.Namespace && !pod.Finished && !pod.IsScheduledHookPod() &&
			!slices.ContainsFunc(jobs, func(j *event.Job) bool { return j.UID == pod.Job }) {
			return event.PodTerminating.About(pod.Ref)
		}
	}
	return event.NoReason
}

// Problem returns what is wrong with a Job's pod or, if that says nothing, with the Job.
func Problem(v *node.View, j *event.Job) string {
	pods := v.Pods()
	if j.Anywhere {
		pods = v.WatchPodsOfJob(j)
	}
	for _, pod := range pods {
		if pod.Job == j.UID {
			return cmp.Or(pod.Problem, j.Problem)
		}
	}
	for failure := range v.WatchCreateFailures(j.Namespace) {
		if failure.Owner == j.UID {
			return failure.Message
		}
	}
	return j.Problem
}

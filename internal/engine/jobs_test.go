package engine_test

import (
	"context"
	"net/http"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
)

// tracksJobs reports whether a claim has a step, a validation or hooks. Such a claim is patched whenever its Job changes, and the
// transcripts leave those patches out.
func tracksJobs(c *event.Claim) bool {
	return c != nil && slices.ContainsFunc(c.Holders, func(h event.Holder) bool {
		return h.Step != nil || h.Validation != nil || h.Hooks != nil || h.Outcome != ""
	})
}

func (w *fakeCluster) Job(_ context.Context, ref event.Ref) (guard.JobCopy, error) {
	if job := find[event.Job](w, ref.Name); job != nil {
		return guard.JobCopy{Job: job, Version: w.version}, nil
	}
	return guard.JobCopy{}, errNotFound
}

func (w *fakeCluster) CreateJob(_ context.Context, ref event.Ref, r guard.RolloutCopy, node *event.Node, request event.JobRequest) error {
	if find[event.Job](w, ref.Name) != nil {
		return &guard.StatusError{Status: http.StatusConflict, Message: "exists"}
	}
	w.jobPurposes[ref.Name] = "step for " + request.Version + map[bool]string{true: ", as the first"}[request.First]
	if request.Validation {
		w.jobPurposes[ref.Name] = "validation"
	} else if request.Prepare {
		w.jobPurposes[ref.Name] = "prepare.job"
	}
	job := &event.Job{Ref: w.ref(ref.Namespace, ref.Name), Node: node.Ref, Rollout: r.Rollout.Ref, Unstarted: true, Prepares: request.Prepare}
	if job.ForHook = request.Hook.Name != ""; job.ForHook {
		w.jobPurposes[ref.Name], job.Anywhere = describeHook(request.Hook), !r.Rollout.Spec.Hook(request.Hook.Name).OnNode
	}
	w.put(job)
	return nil
}

func (w *fakeCluster) ResumeJob(ctx context.Context, from guard.JobCopy) (guard.JobCopy, error) {
	if err := w.admit(event.ResumeJob); err != nil {
		return guard.JobCopy{}, err
	}
	job := find[event.Job](w, from.Job.Name)
	job.Unstarted = false
	w.say("%s: run %s", job.Node.Name, w.jobPurposes[job.Name])
	w.put(job)
	pod := &event.Pod{Ref: w.ref(job.Namespace, podNameOf(job)), Node: job.Node.Name, Controller: "Job", Job: job.UID}
	if job.Anywhere {
		// The scheduler picks the last node.
		nodes := all[*event.Node](w)
		pod.Node, pod.Labels = nodes[len(nodes)-1].Name, labelsOf(event.ScheduledHookLabel+":any")
	}
	w.put(pod)
	return w.Job(ctx, job.Ref)
}

func podNameOf(job *event.Job) string {
	if job.Anywhere {
		return job.Name + "-pod"
	}
	return job.Name
}

func (w *fakeCluster) DeleteJob(_ context.Context, ref event.Ref) error {
	job := find[event.Job](w, ref.Name)
	if job == nil {
		return errNotFound
	}
	w.say("%s: delete Job", job.Node.Name)
	w.removeJob(job)
	return nil
}

func (w *fakeCluster) removeJob(job *event.Job) {
	if pod := find[event.Pod](w, podNameOf(job)); pod != nil {
		w.remove(pod)
	}
	w.remove(job)
}

func (w *fakeCluster) CheckJobs(context.Context, guard.RolloutCopy) error {
	return w.admit(event.CheckJobs)
}

// editJob changes the Job on a node: its pod is refused or cannot pull its image, or it succeeds, fails or is killed.
// "removed" deletes it with its pod, and "orphans" without.
func (s *story) editJob(node, end string) {
	jobs := slices.DeleteFunc(all[*event.Job](s.fakeCluster), func(j *event.Job) bool { return j.Node.Name != node })
	if len(jobs) > 1 {
		jobs = slices.DeleteFunc(jobs, func(j *event.Job) bool { return j.Ended != 0 })
	}
	require.Len(s.t, jobs, 1, "Jobs on %s", node)
	if end == "cannot-pull" {
		s.editPod(podNameOf(jobs[0]), "pull=Fails")
		return
	}
	job, pod := find[event.Job](s.fakeCluster, jobs[0].Name), find[event.Pod](s.fakeCluster, podNameOf(jobs[0]))
	if end == "refused" {
		s.remove(pod)
		s.put(&event.CreateFailure{Ref: s.ref(job.Namespace, job.Name), Owner: job.UID, At: s.wall(), Message: "exceeded quota"})
		return
	}
	if end == "orphans" {
		s.remove(job)
		return
	}
	if end == "removed" {
		s.removeJob(job)
		return
	}
	require.Contains(s.t, []string{"succeeds", "fails", "killed"}, end)
	job.Succeeded, job.Failed = end == "succeeds", end != "succeeds"
	job.Ended = s.wall() - event.Time(s.skew.Milliseconds())
	pod.Finished, pod.Killed = true, end == "killed"
	s.put(pod)
	s.put(job)
}

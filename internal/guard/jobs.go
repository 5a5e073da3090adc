package guard

import (
	"context"
	"errors"
	"net/http"

	"github.com/rollbook/rollbook/internal/event"
)

// Jobs is the API requests for rollbook's Jobs. The comment on Cluster applies to it too.
type Jobs interface {
	// Job returns a JobCopy with a nil Job if rollbook did not create the Job.
	Job(ctx context.Context, job event.Ref) (JobCopy, error)
	// CreateJob creates a suspended Job from that copy of the rollout.
	CreateJob(ctx context.Context, job event.Ref, rollout RolloutCopy, node *event.Node, request event.JobRequest) error
	// ResumeJob succeeds only if the Job still has the resourceVersion of that copy.
	ResumeJob(ctx context.Context, job JobCopy) (JobCopy, error)
	// DeleteJob applies only to the Job with that UID. The Job remains until its pods are gone.
	DeleteJob(ctx context.Context, job event.Ref) error
	// CheckJobs does a dry run of every request that the rollout's Jobs need.
	CheckJobs(ctx context.Context, rollout RolloutCopy) error
}

// JobCopy is a Job as it was at one resourceVersion.
type JobCopy struct {
	Job     *event.Job
	Version uint64
}

func (t *Task) checkJobs(ctx context.Context) (event.Outcome, error) {
	r, found, err := t.readRollout(ctx, t.Command.Object)
	if err != nil || !found || r.Rollout.Spec.JobsDigest() != t.Command.Job.Template {
		return event.PremiseFalse, err
	}
	return event.Done, t.Jobs.CheckJobs(ctx, r)
}

// nodeTask returns the claim's entry for the command's Job, or nil if the claim no longer wants that Job.
func (t *Task) nodeTask(node *event.Node) *event.NodeTask {
	holder := t.holder(node)
	switch {
	case holder == nil:
	case holder.Step != nil && !holder.Step.Failed && holder.Step.Task.JobName() == t.Command.Object.Name:
		return &holder.Step.Task
	case holder.Validation != nil && holder.Validation.JobName() == t.Command.Object.Name:
		return holder.Validation
	default:
		for _, task := range holder.HookTasks() {
			if task.JobName() == t.Command.Object.Name {
				return &task
			}
		}
	}
	return nil
}

func (t *Task) createJob(ctx context.Context) (event.Outcome, error) {
	c := t.Command
	node, found, err := t.readNode(ctx)
	if err != nil || !found || !c.Prepares && (t.nodeTask(node.Node) == nil || t.nodeTask(node.Node).Job != "") {
		return event.PremiseFalse, err
	}
	r, found, err := t.readOwnRollout(ctx)
	if err != nil || !found || r.Rollout.Spec.JobTemplate(*c.Job) != c.Job.Template {
		return event.PremiseFalse, err
	}
	if err = t.Jobs.CreateJob(ctx, c.Object, r, node.Node, *c.Job); httpStatus(err) == http.StatusConflict {
		return event.AlreadyDone, nil
	}
	return event.Done, err
}

func (t *Task) mayResume(ctx context.Context) (bool, error) {
	c := t.Command
	node, found, err := t.readNode(ctx)
	switch {
	// A hook's after is owed to a node that is down too.
	case err != nil || !found || !node.Node.Ready && c.Hook.Name == "":
		return false, err
	case c.Prepares:
		return t.mayPrepare(ctx)
	}
	task := t.nodeTask(node.Node)
	return task != nil && task.Job == c.Object.UID && !task.Done && (!c.Cordoned || node.Node.Marks.Cordoned), nil
}

func (t *Task) resumeJob(ctx context.Context) (event.Outcome, error) {
	c := t.Command
	if allowed, err := t.mayResume(ctx); err != nil || !allowed {
		return event.PremiseFalse, err
	}
	for conflicts := 0; ; conflicts++ {
		job, found, err := t.readJob(ctx)
		switch {
		case err != nil || !found || job.Job.Deleting:
			return event.PremiseFalse, err
		case !job.Job.Unstarted:
			return event.AlreadyDone, nil
		case t.destructive() && (c.Inherited || t.Age() > maxDestructiveAge):
			return event.Expired, nil
		}
		job, err = t.Jobs.ResumeJob(ctx, job)
		switch code := httpStatus(err); {
		case err == nil:
			t.addFact(job.Job, job.Version)
			return event.Done, nil
		case t.destructive() && errors.Is(err, ErrUnsent):
			return event.Expired, nil
		case code != http.StatusConflict && code != http.StatusNotFound || conflicts == maxConflicts:
			return "", err
		}
	}
}

func (t *Task) deleteJob(ctx context.Context) (event.Outcome, error) {
	outcome, err := event.Done, t.Jobs.DeleteJob(ctx, t.Command.Object)
	if code := httpStatus(err); code == http.StatusNotFound || code == http.StatusConflict {
		outcome, err = event.AlreadyDone, nil
	}
	if err == nil {
		_, _, err = t.readJob(ctx)
	}
	return outcome, err
}

func (t *Task) readJob(ctx context.Context) (job JobCopy, found bool, err error) {
	job, err = t.Jobs.Job(ctx, t.Command.Object)
	if httpStatus(err) == http.StatusNotFound || err == nil && (job.Job == nil || job.Job.UID != t.Command.Object.UID) {
		t.addFact(&event.Gone{Kind: event.Jobs, Ref: t.Command.Object}, 0)
		return job, false, nil
	}
	if err == nil {
		t.addFact(job.Job, job.Version)
	}
	return job, err == nil, err
}

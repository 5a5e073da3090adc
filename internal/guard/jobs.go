package guard

import (
	"context"
	"errors"
	"net/http"

	"github.com/rollbook/rollbook/internal/event"
)

// Jobs is the requests about rollbook's Jobs, under the rules of Cluster.
type Jobs interface {
	// Job returns no Job for one that is not rollbook's.
	Job(ctx context.Context, job event.Ref) (JobCopy, error)
	// CreateJob creates a suspended Job from that copy of the rollout.
	CreateJob(ctx context.Context, job event.Ref, rollout RolloutCopy, node *event.Node, order event.JobRequest) error
	// ResumeJob applies only if the Job is still at that copy's version.
	ResumeJob(ctx context.Context, job JobCopy) (JobCopy, error)
	// DeleteJob applies only to the Job with that UID, which stays until its pods are gone.
	DeleteJob(ctx context.Context, job event.Ref) error
	// CheckJobs makes dry runs of all that the rollout would ask.
	CheckJobs(ctx context.Context, rollout RolloutCopy) error
}

// JobCopy is a Job as it was at one resourceVersion.
type JobCopy struct {
	Job     *event.Job
	Version uint64
}

func (t *Task) checkJobs(ctx context.Context) (event.Outcome, error) {
	r, found, err := t.readRollout(ctx, t.Command.Object)
	if err != nil || !found || r.Rollout.Spec.Templates() != t.Command.Job.Template {
		return event.PremiseFalse, err
	}
	return event.Done, t.Jobs.CheckJobs(ctx, r)
}

// errand returns the errand of the command's Job, if the claim on the node still calls for it.
func (t *Task) errand(node *event.Node) *event.NodeTask {
	holder := t.holder(node)
	switch {
	case holder == nil:
	case holder.Step != nil && !holder.Step.Failed && holder.Step.Task.JobName() == t.Command.Object.Name:
		return &holder.Step.Task
	case holder.Validation != nil && holder.Validation.JobName() == t.Command.Object.Name:
		return holder.Validation
	}
	return nil
}

func (t *Task) createJob(ctx context.Context) (event.Outcome, error) {
	c := t.Command
	node, found, err := t.readNode(ctx)
	if err != nil || !found || t.errand(node.Node) == nil || t.errand(node.Node).Job != "" {
		return event.PremiseFalse, err
	}
	r, found, err := t.readRollout(ctx, event.Ref{Name: c.Rollout, UID: c.Holder})
	if err != nil || !found {
		return event.PremiseFalse, err
	}
	live := r.Rollout.Spec.ValidationJob
	if version := r.Rollout.Spec.Version; !c.Job.Validation && version != nil {
		live = version.Job
	}
	if live != c.Job.Template {
		return event.PremiseFalse, nil
	}
	if err = t.Jobs.CreateJob(ctx, c.Object, r, node.Node, *c.Job); status(err) == http.StatusConflict {
		return event.AlreadyDone, nil
	}
	return event.Done, err
}

func (t *Task) resumeJob(ctx context.Context) (event.Outcome, error) {
	c := t.Command
	node, found, err := t.readNode(ctx)
	if err != nil || !found {
		return event.PremiseFalse, err
	}
	if e := t.errand(node.Node); e == nil || e.Job != c.Object.UID || e.Done || c.Cordoned && !node.Node.Marks.Cordoned || !node.Node.Ready {
		return event.PremiseFalse, nil
	}
	for conflicts := 0; ; conflicts++ {
		job, found, err := t.readJob(ctx)
		switch {
		case err != nil || !found || job.Job.Deleting:
			return event.PremiseFalse, err
		case !job.Job.Unstarted:
			return event.AlreadyDone, nil
		case t.once() && (c.Inherited || t.Age() > stepLife):
			return event.Expired, nil
		}
		job, err = t.Jobs.ResumeJob(ctx, job)
		switch code := status(err); {
		case err == nil:
			t.tell(job.Job, job.Version)
			return event.Done, nil
		case t.once() && errors.Is(err, ErrUnsent):
			return event.Expired, nil
		case code != http.StatusConflict && code != http.StatusNotFound || conflicts == maxConflicts:
			return "", err
		}
	}
}

func (t *Task) deleteJob(ctx context.Context) (event.Outcome, error) {
	outcome, err := event.Done, t.Jobs.DeleteJob(ctx, t.Command.Object)
	if code := status(err); code == http.StatusNotFound || code == http.StatusConflict {
		outcome, err = event.AlreadyDone, nil
	}
	if err == nil {
		_, _, err = t.readJob(ctx)
	}
	return outcome, err
}

func (t *Task) readJob(ctx context.Context) (job JobCopy, found bool, err error) {
	job, err = t.Jobs.Job(ctx, t.Command.Object)
	if status(err) == http.StatusNotFound || err == nil && (job.Job == nil || job.Job.UID != t.Command.Object.UID) {
		t.tell(&event.Gone{Kind: event.Jobs, Ref: t.Command.Object}, 0)
		return job, false, nil
	}
	if err == nil {
		t.tell(job.Job, job.Version)
	}
	return job, err == nil, err
}

package sim

import (
	"context"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
)

// jobClient is guard.Jobs on the model.
type jobClient struct{ *task }

func (c jobClient) Job(_ context.Context, job event.Ref) (guard.JobCopy, error) {
	return call(c.task, request{}, func() (guard.JobCopy, error) { return c.Cluster.GetJob(job) })
}

func (c jobClient) CreateJob(_ context.Context, job event.Ref, r guard.RolloutCopy, node *event.Node, order event.JobRequest) error {
	return c.change(func() error { return c.Cluster.CreateJob(job, r.Rollout, node.Ref, order) })
}

func (c jobClient) ResumeJob(_ context.Context, job guard.JobCopy) (guard.JobCopy, error) {
	return call(c.task, write, func() (guard.JobCopy, error) { return c.Cluster.ResumeJob(job) })
}

func (c jobClient) DeleteJob(_ context.Context, job event.Ref) error {
	return c.change(func() error { return c.Cluster.DeleteJob(job) })
}

func (c jobClient) CheckJobs(context.Context, guard.RolloutCopy) error {
	return c.change(func() error { return nil })
}

package sim_test

import (
	"context"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/test/sim"
)

var unsuspended = sim.Hooks{Jobs: func(j guard.Jobs) guard.Jobs { return resumesAtOnce{j} }}

// resumesAtOnce lets a Job run as soon as it has created it.
type resumesAtOnce struct{ guard.Jobs }

func (j resumesAtOnce) CreateJob(ctx context.Context, ref event.Ref, r guard.RolloutCopy, node *event.Node, order event.JobRequest) error {
	if err := j.Jobs.CreateJob(ctx, ref, r, node, order); err != nil {
		return err
	}
	job, err := j.Job(ctx, ref)
	if err == nil {
		_, err = j.ResumeJob(ctx, job)
	}
	return err
}

// forgetFinishedJobs takes a Job that has succeeded for one that someone removed.
func forgetFinishedJobs(before *state.State, inputs []event.Input) []event.Input {
	// The Jobs that rollbook cannot see pile up, and a seed that went on making them would take minutes.
	if before.Sequence > 1000 {
		return inputs
	}
	for i, in := range inputs {
		if job, ok := in.Body.(*event.Job); ok && job.Succeeded {
			inputs[i].Body = &event.Gone{Kind: event.Jobs, Ref: job.Ref}
		}
	}
	return inputs
}

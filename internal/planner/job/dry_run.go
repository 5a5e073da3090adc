package job

import (
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// DryRun returns the command that has the API server check the rollout's Job templates, if one was issued for them as they are now.
func DryRun(s *state.State, r *node.Rollout) (state.IssuedCommand, bool) {
	dryRun, issued := s.CommandFor("", event.Purpose{Action: event.CheckJobs, Object: r.UID})
	return dryRun, issued && dryRun.Command.Job.Template == r.Spec.Templates()
}

// NewDryRun returns a new such command.
func NewDryRun(r *node.Rollout) *event.Command {
	return &event.Command{Action: event.CheckJobs, Rollout: r.Name, Object: r.Ref, Job: &event.JobRequest{Template: r.Spec.Templates()}}
}

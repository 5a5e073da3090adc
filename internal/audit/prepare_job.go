package audit

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
)

// checkPrepareJob checks the creation or resumption of a prepare.job. The node has no claim yet, so it is the last
// decision about the node that records the Job.
func (l *commandLog) checkPrepareJob(n *node, c *event.Command) {
	s, r := l.aboutCommand(c.Rollout, c), l.rollouts[c.Rollout]
	if r == nil || r.Rollout == nil || r.Spec.PrepareJob() == "" {
		s.violation(Once, "%s of %s was ordered for a rollout that has no prepare.job", c.Action, c.Object)
		return
	}
	var task event.NodeTask
	if progress := r.progress[n.Name]; progress != nil && progress.Preparation != nil {
		task = progress.Preparation.Task
	}
	name, job := "Job "+c.Object.String(), l.jobs[c.Object.UID]
	if c.Action == event.CreateJob {
		l.suspended[c.Object.Name] = c
		s.check(Once, when(task.JobName() == c.Object.Name && task.Job != "", "a Job that may have run was created again"))
		return
	}
	delete(l.suspended, c.Object.Name)
	s.check(Once, cmp.Or(
		when(job != nil && !job.Unstarted, name+" was resumed after it had run"),
		when(task.Job == "" || task.Job != c.Object.UID, name+" was resumed before the journal recorded it")))
	freezing := l.freezingBudget(n)
	s.check(Controls, cmp.Or(
		when(r.Spec.Paused, name+" was resumed while the rollout was paused"),
		when(r.abortProblem() != "", name+" was resumed after the run was aborted"),
		when(r.isOutsideWindows(), name+" was resumed while no window was open"),
		when(freezing != "", name+" was resumed in a change freeze of NodeBudget "+freezing)))
}

package job_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/job"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
)

type cluster = plannertest.Cluster

var (
	// newTask has never had a Job, and knownTask has its Job's UID.
	newTask   = event.NodeTask{ID: "task", Template: "template"}
	knownTask = event.NodeTask{ID: "task", Template: "template", Job: "task"}
	otherTask = event.NodeTask{ID: "other"}
)

func runTask(c *cluster, task *event.NodeTask, validation bool) (commands []*event.Command, why event.Reason) {
	d := c.Continue(func(v *node.View, d *node.Desired) {
		why = job.Run(v, d, task, event.JobRequest{Validation: validation})
	})
	return d.Commands, why
}

func TestAJobIsResumedOnlyAfterTheTaskHasItsUID(t *testing.T) {
	c := plannertest.New(t)
	c.Claim(event.StateChanged)
	task := newTask
	commands, why := runTask(c, &task, true)
	require.Equal(t, []string{"CreateJob rollbook-task"}, plannertest.Commands(commands))
	require.Equal(t, &event.JobRequest{Validation: true}, commands[0].Job)
	require.Equal(t, event.StartingJob, why.Code)

	j := c.AddJob(task)
	j.Unstarted = true
	commands, _ = runTask(c, &task, true)
	require.Empty(t, commands)
	require.Equal(t, j.UID, task.Job)

	commands, _ = runTask(c, &task, false)
	require.Empty(t, commands, "a step's Job needs a live read first")
	commands, _ = runTask(c, &task, true)
	require.Equal(t, []string{"ResumeJob rollbook-task"}, plannertest.Commands(commands))

	j.Unstarted = false
	c.AddJobPod(j).Problem = "ErrImagePull"
	commands, why = runTask(c, &task, true)
	require.Empty(t, commands)
	require.Equal(t, event.Reason{Code: event.JobRunning, Object: j.Ref, Detail: "ErrImagePull"}, why)
}

func TestWhatKeepsAJobFromBeingResumed(t *testing.T) {
	for name, tc := range map[string]struct {
		given func(*cluster, *event.Job)
		want  event.Code
	}{
		"it is gone, and is not created again": {func(c *cluster, j *event.Job) { c.Delete(j) }, event.StaleHold},
		"another Job has its name":             {func(_ *cluster, j *event.Job) { j.UID = "late" }, event.StaleHold},
		"it is being deleted":                  {func(_ *cluster, j *event.Job) { j.Deleting = true }, event.RemovingJob},
		"another Job runs":                     {func(c *cluster, _ *event.Job) { c.AddJob(otherTask) }, event.RemovingJob},
		"a failed Job's pod runs":              {func(c *cluster, _ *event.Job) { j := c.AddJob(otherTask); j.Failed = true; c.AddJobPod(j) }, event.RemovingJob},
		"a deleted Job's pod runs":             {func(c *cluster, _ *event.Job) { j := c.AddJob(otherTask); c.AddJobPod(j); c.Delete(j) }, event.PodTerminating},
	} {
		c := plannertest.New(t)
		c.Claim(event.StateChanged)
		j := c.AddJob(knownTask)
		j.Unstarted = true
		tc.given(c, j)
		commands, why := runTask(c, new(knownTask), true)
		require.Empty(t, commands, name)
		require.Equal(t, tc.want, why.Code, name)
	}
}

func TestCreationIsRepeatedOnlyIfTheWatchDoesNotShowTheJob(t *testing.T) {
	c := plannertest.New(t)
	c.Claim(event.StateChanged)
	refused := c.AddCommand(event.CreateJob, event.Ref{UID: "task"}, &event.Result{Outcome: event.Denied})
	c.Advance(time.Minute)
	commands, why := runTask(c, new(newTask), false)
	require.Equal(t, []*event.Command{refused}, commands, "the executor retries it")
	require.Equal(t, event.Refused, why.Code)

	done := c.AddCommand(event.CreateJob, event.Ref{UID: "task"}, &event.Result{Outcome: event.Done})
	commands, _ = runTask(c, new(newTask), false)
	require.Equal(t, []*event.Command{done}, commands)
	c.Advance(time.Minute)
	commands, _ = runTask(c, new(newTask), false)
	require.Empty(t, commands[0].ID)
}

func TestATaskWithoutAUIDTakesNoJobThatHasRun(t *testing.T) {
	c := plannertest.New(t)
	j := c.AddJob(newTask)
	require.Nil(t, job.Find(c.View(), newTask))
	require.Same(t, j, job.Find(c.View(), knownTask))
}

func TestNewTasksDiffer(t *testing.T) {
	c := plannertest.New(t)
	c.Claim(event.StateChanged)
	first := job.NewTask(c.View(), "step", "template")
	require.Equal(t, first, job.NewTask(c.View(), "step", "template"))
	require.NotEqual(t, first.ID, job.NewTask(c.View(), "check", "template").ID)
	c.Advance(time.Second)
	require.NotEqual(t, first.ID, job.NewTask(c.View(), "step", "template").ID, "a new journal repeats the sequence, but not the time")
}

func TestProblemOfAJobWithoutAPod(t *testing.T) {
	c := plannertest.New(t)
	j := c.AddJob(knownTask)
	c.Put(&event.CreateFailure{Ref: plannertest.Ref("rollbook", "event"), Owner: j.UID, Message: "violates PodSecurity"})
	require.Equal(t, "violates PodSecurity", job.Problem(c.View(), j))
}

func TestCleanup(t *testing.T) {
	end := func(c *cluster, j *event.Job, ago time.Duration) {
		j.Succeeded, j.Ended = true, c.Time
		c.Advance(ago)
	}
	for name, tc := range map[string]struct {
		given   func(*cluster, *event.Job)
		deleted bool
		dueIn   time.Duration
	}{
		"running, and its claim was removed":  {given: func(*cluster, *event.Job) {}},
		"running, and the claim has moved on": {given: func(c *cluster, _ *event.Job) { c.Claim(event.StateChanged) }, deleted: true},
		"running on a deleted node":           {given: func(c *cluster, _ *event.Job) { c.Delete(c.Node) }, deleted: true},
		"never resumed":                       {given: func(_ *cluster, j *event.Job) { j.Unstarted = true }, deleted: true},
		"being deleted":                       {given: func(_ *cluster, j *event.Job) { j.Unstarted, j.Deleting = true, true }},
		"ended 20 minutes ago":                {given: func(c *cluster, j *event.Job) { end(c, j, 20*time.Minute) }, dueIn: 40 * time.Minute},
		"ended an hour ago":                   {given: func(c *cluster, j *event.Job) { end(c, j, time.Hour) }, deleted: true},
		"ended, and not the node's last":      {given: func(c *cluster, j *event.Job) { end(c, j, 0); c.AddJob(otherTask) }, deleted: true},
		"ended, and the rollout is deleted":   {given: func(c *cluster, j *event.Job) { end(c, j, 0); c.Rollout.Deleting = true }, deleted: true},
		"failed long ago, and still in the claim": {given: func(c *cluster, j *event.Job) {
			j.Failed, j.Ended, c.Claim(event.StateFailed).Step = true, 1, &event.Step{Task: knownTask}
		}},
	} {
		c := plannertest.New(t)
		tc.given(c, c.AddJob(knownTask))
		deletions, next := job.Cleanup(c.State, "n1")
		require.Equal(t, tc.deleted, slices.Equal(plannertest.Commands(deletions), []string{"DeleteJob rollbook-task"}), name)
		require.Equal(t, tc.dueIn, max(0, next.Sub(c.Steady)), name)
	}
}

func TestAwaitRemoval(t *testing.T) {
	for name, tc := range map[string]struct {
		given func(*cluster, *event.Job)
		want  event.Code
	}{
		"running":                 {func(*cluster, *event.Job) {}, event.RemovingJob},
		"ended":                   {func(c *cluster, j *event.Job) { j.Ended = c.Time }, ""},
		"ended, but its pod runs": {func(c *cluster, j *event.Job) { j.Ended = c.Time; c.AddJobPod(j) }, event.RemovingJob},
		"another rollout's":       {func(_ *cluster, j *event.Job) { j.Rollout.UID = "other" }, ""},
		"its deletion is refused": {func(c *cluster, j *event.Job) {
			c.AddCommand(event.DeleteJob, j.Ref, &event.Result{Outcome: event.Denied})
		}, event.Refused},
	} {
		c := plannertest.New(t)
		c.Claim(event.StateChanged).Step = &event.Step{Task: knownTask, Failed: true}
		tc.given(c, c.AddJob(knownTask))
		d := c.Continue(func(v *node.View, d *node.Desired) { require.Equal(t, tc.want, job.AwaitRemoval(v, d, nil).Code, name) })
		require.Equal(t, tc.want != "", d.Holder.Step == nil, "%s: the step leaves the claim, so that its Job can be deleted", name)
	}
}

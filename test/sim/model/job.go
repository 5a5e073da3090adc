package model

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
)

// NodeJob is one of rollbook's Jobs. It has no retries, and so makes one pod at most.
type NodeJob struct {
	event.Job
	Version uint64

	request event.JobRequest
	pod     *Pod
	step    *Step
}

func (j *NodeJob) input() event.Input { return event.Input{Body: new(j.Job), Version: j.Version} }

func (j *NodeJob) copy() guard.JobCopy { return guard.JobCopy{Job: new(j.Job), Version: j.Version} }

func (c *Cluster) editJob(j *NodeJob, edit func()) {
	edit()
	j.Version = c.nextVersion()
	c.publish(j.input())
}

// GetJob reads a Job.
func (c *Cluster) GetJob(ref event.Ref) (guard.JobCopy, error) {
	j := named(c.Jobs, ref.Namespace, ref.Name)
	if j == nil {
		return guard.JobCopy{}, notFound()
	}
	return j.copy(), nil
}

// CreateJob creates a suspended Job, unless its name is taken.
func (c *Cluster) CreateJob(ref event.Ref, rollout *event.Rollout, node event.Ref, request event.JobRequest) error {
	if named(c.Jobs, ref.Namespace, ref.Name) != nil {
		return c.conflict()
	}
	j := &NodeJob{Job: event.Job{Ref: c.newRef(ref.Namespace, ref.Name), Node: node, Rollout: rollout.Ref, Prepares: request.Prepare}, request: request}
	if name := request.Hook.Name; name != "" {
		j.ForHook, j.Anywhere = true, !rollout.Spec.Hook(name).OnNode
	}
	c.Jobs = append(c.Jobs, j)
	c.editJob(j, func() { j.Unstarted = true })
	// The Job controller writes a Suspended condition, which moves the version under a resume.
	c.clock.After(c.random.Between(5*ms, 2000*ms), func() {
		if j.Unstarted && slices.Contains(c.Jobs, j) {
			c.editJob(j, func() {})
		}
	})
	return nil
}

// ResumeJob lets a Job run that is still at the copy's version.
func (c *Cluster) ResumeJob(from guard.JobCopy) (guard.JobCopy, error) {
	j := named(c.Jobs, from.Job.Namespace, from.Job.Name)
	if j == nil {
		return guard.JobCopy{}, notFound()
	}
	if j.Version != from.Version {
		return guard.JobCopy{}, c.conflict()
	}
	c.editJob(j, func() { j.Unstarted = false })
	return j.copy(), nil
}

// DeleteJob deletes a Job in the foreground: it stays until its pod is gone.
func (c *Cluster) DeleteJob(ref event.Ref) error {
	j := named(c.Jobs, ref.Namespace, ref.Name)
	switch {
	case j == nil:
		return notFound()
	case j.UID != ref.UID:
		return c.conflict()
	case !j.Deleting:
		c.editJob(j, func() { j.Deleting, j.Unstarted = true, false })
	}
	return nil
}

// RemoveJob deletes a Job in the background, as kubectl does: its pod outlives it.
func (c *Cluster) RemoveJob(j *NodeJob) {
	c.Jobs = without(c.Jobs, j)
	c.publishGone(&j.Job, c.nextVersion())
	if j.pod != nil {
		c.Terminate(j.pod)
	}
}

func (c *Cluster) reconcileJobs() {
	for _, j := range c.Jobs {
		there := slices.Contains(c.Pods, j.pod)
		switch {
		case j.Deleting && there:
			c.Terminate(j.pod)
		case j.Deleting:
			c.RemoveJob(j)
		case j.Unstarted || j.Succeeded || j.Failed:
		case j.pod == nil:
			c.createJobPod(j)
		case j.step != nil && j.step.Succeeded:
			c.editJob(j, func() { j.Succeeded, j.Ended = true, c.clock.WallSeconds() })
		case !there || j.pod.Finished:
			c.editJob(j, func() { j.Failed, j.Problem, j.Ended = true, "BackoffLimitExceeded", c.clock.WallSeconds() })
		case j.step == nil && !j.pod.Terminating && j.pod.running:
			// The pod is bound by name, so whichever node has that name runs it.
			switch n := c.Node(j.pod.Node); {
			case n == nil || !n.Ready || !n.Up():
			case j.ForHook:
				c.beginHookJob(j, n)
			default:
				j.step = &Step{Node: n.Ref, Job: j.Job, Version: j.request.Version, Validation: j.request.Validation || j.Prepares, pod: j.pod}
				c.beginStep(j.step, n)
			}
		}
	}
}

func (c *Cluster) createJobPod(j *NodeJob) {
	j.pod = &Pod{App: "step", Pod: event.Pod{
		Ref: c.newRef(j.Namespace, j.Name+"-"+c.nextSerial()), Node: j.Node.Name, Controller: Job, Job: j.UID, IgnoresCordon: true,
	}}
	if j.Anywhere {
		j.pod.Node, j.pod.IgnoresCordon, j.pod.Owner = "", false, event.OwnerOf(Job, j.Name)
		j.pod.Labels = label(event.ScheduledHookLabel, string(j.request.Hook.Stage))
	}
	c.addPod(j.pod)
	if !j.Anywhere && c.Node(j.Node.Name) == nil {
		c.collectPods(j.Node.Name)
	}
}

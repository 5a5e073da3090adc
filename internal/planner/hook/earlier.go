package hook

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/job"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// These find an earlier try that could still take effect after the next one has.

func beforeRequestIsOpen(v *node.View) bool {
	return slices.ContainsFunc(v.State.CommandsOn(v.Node.Name), func(issued state.IssuedCommand) bool {
		return isOwnCall(v, issued.Command) && issued.Command.Hook.Stage == event.Before && issued.Open()
	})
}

func earlierJobRemains(v *node.View) bool {
	return jobIsBeingDeleted(v) || slices.ContainsFunc(v.Holder.Hooks, func(begun event.BegunHook) bool { return podOutlivesJob(v, begun.Before) })
}

func jobIsBeingDeleted(v *node.View) bool {
	return slices.ContainsFunc(v.State.JobsOn(v.Node.Name), func(j *event.Job) bool {
		return j.ForHook && j.Ended == 0 && j.Rollout.UID == v.Rollout.UID && !job.NeededBy(*v.Holder, j)
	})
}

// podOutlivesJob reports whether the task's pod is still running after its Job is gone, as when kubectl deletes the Job.
func podOutlivesJob(v *node.View, task event.NodeTask) bool {
	if task.Job == "" || task.Done || job.Find(v, task) != nil {
		return false
	}
	gone := &event.Job{Ref: event.Ref{Namespace: v.State.Process.Self.Namespace, Name: task.JobName(), UID: task.Job}}
	return slices.ContainsFunc(v.WatchPodsOfJob(gone), func(pod *event.Pod) bool { return pod.Job == task.Job && !pod.Finished })
}

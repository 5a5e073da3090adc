package audit

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// answeredHooks has the task of each hook request that was answered with success, under the last claim that had one.
type answeredHooks struct {
	claim event.ID
	tasks map[event.ID]bool
}

func (a *answeredHooks) add(call *event.Command) {
	if a.tasks == nil || a.claim != call.Claim {
		*a = answeredHooks{call.Claim, map[event.ID]bool{}}
	}
	a.tasks[event.ID(call.Object.UID)] = true
}

// hookSucceeded reports whether the journal shows that a stage of a hook has succeeded. It does not go by the task's own Done.
func hookSucceeded(c *cluster, n *node, task event.NodeTask) bool {
	switch {
	case task.Template == "":
		return n.answered.tasks[task.ID]
	case task.Job != "":
		return c.succeeded(&task)
	}
	// A restore of etcd can take the Job's UID out of the claim.
	for _, job := range c.jobs {
		if job.Succeeded && job.Name == task.JobName() {
			return true
		}
	}
	return false
}

// hookIndex returns the place of a hook in the holder's list, or -1. h may be nil.
func hookIndex(h *event.Holder, name string) int {
	if h == nil {
		return -1
	}
	return slices.IndexFunc(h.Hooks, func(begun event.BegunHook) bool { return begun.Name == name })
}

// holderOrAbandoned returns a rollout's entry in the claim, even if it is abandoned, or nil.
func holderOrAbandoned(claim *event.Claim, rollout event.UID) *event.Holder {
	for _, h := range claim.AllHolders() {
		if h.UID == rollout {
			return &h
		}
	}
	return nil
}

// runsHook reports whether the command sets a stage of a hook going. A Job is created suspended, so its creation does not.
func runsHook(c *event.Command, stage event.HookStage) bool {
	return (c.Action == event.CallHook || c.Action == event.ResumeJob) && c.Hook.Stage == stage
}

// isFor reports whether a command that runs a hook is for this task.
func isFor(c *event.Command, task event.NodeTask) bool {
	return task.ID != "" && (c.Object.UID == event.UID(task.ID) || c.Object.Name == task.JobName())
}

// checkHookJob checks the resumption of a hook's Job. It is no step: it needs no live read, and the node need not be drained or up.
func (l *commandLog) checkHookJob(n *node, c *event.Command) {
	name, job := "Job "+c.Object.String(), l.jobs[c.Object.UID]
	l.aboutCommand(c.Rollout, c).check(Once, cmp.Or(
		when(job != nil && !job.Unstarted, name+" was resumed after it had run"),
		when(!hasRun(n.Marks.Claim.Holder(c.Holder), c.Object.Name), name+" was resumed before the claim recorded it")))
}

// holderChange is what a patch does to one holder. next is nil if the holder leaves the claim, and is its abandoned entry if it gets one.
type holderChange struct {
	subject
	node       *node
	patch      *event.Patch
	prev, next *event.Holder
	// rollout is nil if it has been deleted.
	rollout *rollout
}

// holderChanges returns nothing for any other command than a patch, and for one in a snapshot.
func (rec *recorder) holderChanges(c *event.Command) (changes []holderChange) {
	n := rec.findNode(c.Node)
	if c.Patch == nil || rec.restoring || n == nil || n.Marks.Claim == nil {
		return nil
	}
	for i := range n.Marks.Claim.Holders {
		h := &n.Marks.Claim.Holders[i]
		changes = append(changes, holderChange{rec.aboutCommand(h.Rollout, c), n, c.Patch, h, holderOrAbandoned(c.Patch.To.Claim, h.UID), rec.rolloutOf(h)})
	}
	return changes
}

// newStep returns the step that the patch adds, or nil.
func (c holderChange) newStep() *event.Step {
	if c.next == nil || c.next.Step == nil || c.prev.Step != nil && c.prev.Step.Task.ID == c.next.Step.Task.ID {
		return nil
	}
	return c.next.Step
}

package planner

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/admit"
	"github.com/rollbook/rollbook/internal/planner/claim"
	"github.com/rollbook/rollbook/internal/planner/job"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/run"
	"github.com/rollbook/rollbook/internal/state"
)

// issueNodeCommands makes a node's open commands those that its visit wants, and patches the node if its marks have to change.
func (d *pass) issueNodeCommands(name string) {
	v, n := d.visits[name], d.s.Node(name)
	wanted, wake := job.Cleanup(d.s, name)
	delete(d.wakes, name)
	d.wakeAt(name, wake)
	isWanted := func(c *event.Command) bool {
		return slices.ContainsFunc(wanted, func(w *event.Command) bool { return w.Purpose() == c.Purpose() })
	}
	for _, want := range v.desired {
		for _, c := range want.Commands {
			if !isWanted(c) {
				wanted = append(wanted, c)
			}
		}
		d.wakeAt(name, want.Wake)
	}
	for _, issued := range d.s.CommandsOn(name) {
		c := issued.Command
		// A patch is never withdrawn, since it may still land. The executor ends it.
		stays := n != nil && c.Node.UID == n.UID && (c.Action == event.PatchNode || isAboutToBeAnswered(d.s, issued))
		if !stays && !isWanted(c) {
			d.withdraw(c, v.cause)
		}
	}
	for _, c := range wanted {
		if c.ID == "" {
			d.issue(c, v.cause)
		}
	}
	if n == nil || node.HasOpenPatch(d.s, n) {
		return
	}
	if patch := claim.Patch(n, v.desired); patch != nil {
		d.issue(patch, v.cause)
		// A claimed node now waits for the patch, and so cannot start a repair.
		for i, want := range v.desired {
			if want.Row.Claimed {
				d.rollouts[i].queue.Remove(name)
			}
		}
	}
}

// isAboutToBeAnswered reports whether the watch has shown a command's effect before its reply has come.
func isAboutToBeAnswered(s *state.State, issued state.IssuedCommand) bool {
	c := issued.Command
	switch {
	case issued.Result != nil || c.Inherited || c.Action == event.Confirm:
		return false
	case c.Action.OnJob():
		j := s.Jobs.Get(c.Object.Namespace, c.Object.Name)
		return j == nil && c.Action == event.DeleteJob || j != nil && (c.Action == event.CreateJob || !j.Unstarted)
	}
	pod := s.Pods.Get(c.Object.Namespace, c.Object.Name)
	return pod == nil || pod.UID != c.Object.UID || pod.Terminating
}

// issueRolloutCommands keeps the commands open that are about a rollout and not a node: its gates, the dry run of its Jobs, and its finalizer.
func (d *pass) issueRolloutCommands() {
	var wanted []event.Purpose
	for _, r := range d.rollouts {
		d.askGates(r)
		wanted = append(wanted, event.Purpose{Action: event.CheckGates, Object: r.UID})
		if templates := r.Spec.Templates(); templates != "" {
			jobCheck := &event.Command{Action: event.CheckJobs, Rollout: r.Name, Object: r.Ref, Job: &event.JobRequest{Template: templates}}
			wanted = append(wanted, jobCheck.Purpose())
			if _, issued := r.JobCheck(d.s); !issued {
				d.issue(jobCheck, d.cause)
			}
		}
		if action, due := d.finalizerAction(r); due {
			c := &event.Command{Action: action, Rollout: r.Name, Object: r.Ref}
			wanted = append(wanted, c.Purpose())
			if _, issued := d.s.CommandFor(noNode, c.Purpose()); !issued {
				d.issue(c, d.cause)
			}
		}
	}
	for _, issued := range d.s.CommandsOn(noNode) {
		// A request that has no reply yet stays, because the watch may only have been quicker than that reply.
		if c := issued.Command; (issued.Result != nil || c.Action == event.CheckGates) && !slices.Contains(wanted, c.Purpose()) {
			d.withdraw(c, d.cause)
		}
	}
}

// finalizerAction adds the finalizer to a rollout that may mark nodes, and removes it from a deleted one that has left no marks.
func (d *pass) finalizerAction(r *Rollout) (action event.Action, due bool) {
	if r.Deleting {
		return event.RemoveFinalizer, r.Finalized && r.Counts(d.s).Selected == 0 && !r.IsCleaningUp(d.s)
	}
	return event.AddFinalizer, !r.Finalized && r.Policy.Claims && r.Fault.Code != event.MissingPermission
}

// askGates keeps the gates asked while a node waits for them, and stops when none does.
func (d *pass) askGates(r *Rollout) {
	check, current := admit.GateCheck(d.s, r.Rollout)
	switch left := admit.GatesPassedFor(d.s, r.Rollout); {
	case len(r.Spec.Gates) == 0 || !r.Counts(d.s).AwaitsGates() && !r.queue.AwaitsGates(d.s, r.Tracker):
		if check.Command != nil {
			d.withdraw(check.Command, d.cause)
		}
	case left > 0:
		d.wakeAt(noNode, d.s.Steady.Add(left))
	case !current || !check.Open():
		d.issue(&event.Command{Action: event.CheckGates, Rollout: r.Name, Object: r.Ref, Gates: r.Spec.Gates}, d.cause)
	}
}

func (d *pass) issue(c *event.Command, cause uint64) {
	c.Issued, c.Run = d.s.Sequence+1, run.Number(d.s, c.Rollout)
	c.ID = event.NewID(c.Claim, c.Issued, string(c.Action), c.Object.UID)
	d.record(cause, c)
}

func (d *pass) withdraw(c *event.Command, cause uint64) {
	d.record(cause, &event.Withdrawn{CommandRef: c.Ref()})
}

package planner

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/admit"
	"github.com/rollbook/rollbook/internal/planner/claim"
	"github.com/rollbook/rollbook/internal/planner/job"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/prepare"
	"github.com/rollbook/rollbook/internal/planner/run"
	"github.com/rollbook/rollbook/internal/state"
)

// issueNodeCommands makes a node's open commands those that its visit wants, and patches the node if its marks have to change.
func (p *pass) issueNodeCommands(name string) {
	v, n := p.visits[name], p.s.Node(name)
	wanted, wake := job.Cleanup(p.s, name)
	wanted = append(wanted, prepare.Cleanup(p.s, name)...)
	isWanted := func(c *event.Command) bool {
		return slices.ContainsFunc(wanted, func(w *event.Command) bool { return w.Purpose() == c.Purpose() })
	}
	for _, d := range v.desired {
		for _, c := range d.Commands {
			if !isWanted(c) {
				wanted = append(wanted, c)
			}
		}
		wake = earlier(wake, d.Wake)
	}
	p.wakes.set(name, wake)
	for _, issued := range p.s.CommandsOn(name) {
		c := issued.Command
		// A patch is never withdrawn, since it may still land. The executor ends it.
		stays := n != nil && c.Node.UID == n.UID && (c.Action == event.PatchNode || isAboutToBeAnswered(p.s, issued))
		if !stays && !isWanted(c) {
			p.withdraw(c, v.cause)
		}
	}
	for _, c := range wanted {
		if c.ID == "" {
			p.issue(c, v.cause)
		}
	}
	if n == nil || node.HasOpenPatch(p.s, n) {
		return
	}
	patch, notBefore := claim.Patch(p.s, n, v.desired)
	p.wakes.add(name, notBefore)
	if patch != nil {
		p.issue(patch, v.cause)
		// A claimed node now waits for the patch, and so cannot start a repair.
		for i, d := range v.desired {
			if d.Row.Claimed {
				p.rollouts[i].queue.Remove(name)
			}
		}
	}
}

// isAboutToBeAnswered reports whether the watch has shown a command's effect before its reply has come.
func isAboutToBeAnswered(s *state.State, issued state.IssuedCommand) bool {
	c := issued.Command
	switch {
	case issued.Result != nil || c.Inherited || c.Action == event.Confirm || c.Action == event.CreatePullPod || c.Action == event.CheckClaim || c.Action == event.CallHook:
		return false
	case c.Action.OnJob():
		j := s.Jobs.Get(c.Object.Namespace, c.Object.Name)
		return j == nil && c.Action == event.DeleteJob || j != nil && (c.Action == event.CreateJob || !j.Unstarted)
	}
	pod := s.Pods.Get(c.Object.Namespace, c.Object.Name)
	return pod == nil || pod.UID != c.Object.UID || pod.Terminating
}

// issueRolloutCommands keeps the commands open that are about a rollout and not a node: its gates, the checks of its Jobs and references, and its finalizer.
func (p *pass) issueRolloutCommands() {
	var wanted []event.Purpose
	want := func(c *event.Command, issued bool) {
		wanted = append(wanted, c.Purpose())
		if !issued {
			p.issue(c, p.cause)
		}
	}
	for _, r := range p.rollouts {
		p.askGates(r)
		wanted = append(wanted, event.Purpose{Action: event.CheckGates, Object: r.UID})
		if templates := r.Spec.JobsDigest(); templates != "" {
			_, issued := r.JobCheck(p.s)
			want(&event.Command{Action: event.CheckJobs, Rollout: r.Name, Object: r.Ref, Job: &event.JobRequest{Template: templates}}, issued)
		}
		if r.Spec.References != "" {
			_, issued := r.ReferenceCheck(p.s)
			want(&event.Command{Action: event.CheckReferences, Rollout: r.Name, Object: r.Ref, References: r.Spec.References}, issued)
		}
		if action, due := p.finalizerAction(r); due {
			c := &event.Command{Action: action, Rollout: r.Name, Object: r.Ref}
			_, issued := p.s.CommandFor(noNode, c.Purpose())
			want(c, issued)
		}
	}
	for _, issued := range p.s.CommandsOn(noNode) {
		// A request that has no reply yet stays, because the watch may only have been quicker than that reply.
		if c := issued.Command; (issued.Result != nil || c.Action == event.CheckGates) && !slices.Contains(wanted, c.Purpose()) {
			p.withdraw(c, p.cause)
		}
	}
}

// finalizerAction adds the finalizer to a rollout that may mark nodes, and removes it from a deleted one that has left no marks.
func (p *pass) finalizerAction(r *Rollout) (action event.Action, due bool) {
	if r.Deleting {
		return event.RemoveFinalizer, r.HasFinalizer && r.Counts(p.s).Selected == 0 && !r.IsCleaningUp(p.s)
	}
	return event.AddFinalizer, !r.HasFinalizer && r.Policy.Claims && r.Fault.Code != event.MissingPermission && !p.s.Reverted(event.MarkFinalizer).LimitReached()
}

// askGates keeps the gates asked while a node waits for them, and stops when none does.
func (p *pass) askGates(r *Rollout) {
	check, current := admit.GateCheck(p.s, r.Rollout)
	switch left := admit.GatesPassedFor(p.s, r.Rollout); {
	case len(r.Spec.Gates) == 0 || !r.Counts(p.s).AwaitsGates() && !r.queue.AwaitsGates(p.s, r.Tracker):
		if check.Command != nil {
			p.withdraw(check.Command, p.cause)
		}
	case left > 0:
		p.wakes.add(noNode, p.s.Steady.Add(left))
	case !current || !check.Open():
		p.issue(&event.Command{Action: event.CheckGates, Rollout: r.Name, Object: r.Ref, Gates: r.Spec.Gates}, p.cause)
	}
}

// restartGates is called when a node is released. It withdraws the check of the gates, so that each gate's for starts again with the next one.
func (p *pass) restartGates(r *Rollout, cause uint64) {
	check, _ := admit.GateCheck(p.s, r.Rollout)
	if check.Command != nil && slices.ContainsFunc(r.Spec.Gates, func(g event.Gate) bool { return g.For > 0 }) {
		p.withdraw(check.Command, cause)
	}
}

func (p *pass) issue(c *event.Command, cause uint64) {
	if c.Action == event.Evict {
		p.recordDisruption(c, cause)
	}
	c.Issued, c.Run = p.s.Sequence+1, run.Number(p.s, c.Rollout)
	c.ID = event.NewID(c.Claim, c.Issued, string(c.Action), c.Object.UID)
	p.record(cause, c)
}

func (p *pass) withdraw(c *event.Command, cause uint64) {
	p.record(cause, &event.Withdrawn{CommandRef: c.Ref()})
	if c.Action == event.Evict {
		p.disruptions.evicted = append(p.disruptions.evicted, c.Object)
	}
}

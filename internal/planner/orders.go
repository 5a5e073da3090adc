package planner

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// order returns the node's order for a purpose. One that is inherited or was
// made under another claim, or for a rollout that has left, does not count, and so is made again or withdrawn.
// Nor does the eviction of another rollout that is paused or aborted.
func (v *visit) order(action event.Action, object event.UID) (state.IssuedCommand, bool) {
	o, found := v.s.CommandFor(v.node.Name, event.Purpose{Action: action, Object: object})
	return o, found && !o.Command.Inherited && o.Command.Claim == v.row.Work.Claim && v.node.Marks.Claim.Holder(o.Command.Holder) != nil &&
		slices.ContainsFunc(v.scopes, func(sc *scope) bool {
			return sc.UID == o.Command.Holder && (sc == v.sc || action != event.Evict || !sc.Spec.Paused && !sc.aborted())
		})
}

// command asks for a new command under the rollout's claim.
func (v *visit) command(action event.Action, object event.Ref) *event.Command {
	c := &event.Command{
		Action: action, Rollout: v.sc.Name, Node: v.node.Ref, Object: object,
		Claim: v.row.Work.Claim, Holder: v.sc.UID,
	}
	v.commands = slices.DeleteFunc(v.commands, func(kept *event.Command) bool { return kept.Purpose() == c.Purpose() })
	v.commands = append(v.commands, c)
	return c
}

const internalError = 500

// refusalOf includes an internal error, which leaves the outcome open but, like a
// webhook that is down, is apt to last.
func refusalOf(o state.IssuedCommand) event.Reason {
	if o.Result == nil || o.Result.Outcome != event.Denied && o.Result.Status != internalError {
		return none
	}
	return event.RequestRefused(o.Command.Action, o.Command.Object, o.Result.Detail)
}

// commit turns what the visits to a node want into commands.
func (d *pass) commit(name string) {
	st, node := d.visited[name], d.s.Node(name)
	delete(d.wakes, name)
	wanted := d.sweepJobs(name, node)
	for _, v := range st.visits {
		for _, c := range v.commands {
			if !slices.ContainsFunc(wanted, func(w *event.Command) bool { return w.Purpose() == c.Purpose() }) {
				wanted = append(wanted, c)
			}
		}
		d.wakeAt(name, v.wake)
	}
	for _, o := range d.s.CommandsOn(name) {
		c := o.Command
		stays := node != nil && c.Node.UID == node.UID && (c.Action == event.PatchNode || d.aboutToAnswer(o))
		if !stays && !slices.ContainsFunc(wanted, func(w *event.Command) bool { return w.Purpose() == c.Purpose() }) {
			d.record(st.cause, &event.Withdrawn{CommandRef: c.Ref()})
		}
	}
	for _, c := range wanted {
		if c.ID == "" {
			d.issue(c, st.cause)
		}
	}
	if node != nil && !d.patching(node) {
		d.patch(node, st)
	}
}

// aboutToAnswer reports whether the watch has only beaten a request's reply.
func (d *pass) aboutToAnswer(o state.IssuedCommand) bool {
	c := o.Command
	if o.Result != nil || c.Inherited || c.Action == event.Confirm {
		return false
	}
	if job := d.s.Jobs.Get(c.Object.Namespace, c.Object.Name); c.Action != event.Evict && c.Action != event.DeletePod {
		return job == nil && c.Action == event.DeleteJob || job != nil && (c.Action == event.CreateJob || !job.Unstarted)
	}
	pod := d.s.Pods.Get(c.Object.Namespace, c.Object.Name)
	return pod == nil || pod.UID != c.Object.UID || pod.Terminating
}

func (d *pass) issue(c *event.Command, cause uint64) {
	c.Issued = d.s.Sequence + 1
	c.ID = event.NewID(c.Claim, c.Issued, string(c.Action), c.Object.UID)
	if run := d.s.LastRun(c.Rollout); run != nil {
		c.Run = run.Number
	}
	d.record(cause, c)
}

// commitRollouts puts the finalizer on each rollout that may mark nodes, takes it
// off a deleted one that has left none marked, has Jobs tried in a dry run, and gates asked.
func (d *pass) commitRollouts() {
	var wanted []event.Purpose
	for _, sc := range d.scopes {
		d.askGates(sc)
		wanted = append(wanted, event.Purpose{Action: event.CheckGates, Object: sc.UID})
		if templates := sc.Spec.Templates(); templates != "" {
			purpose := event.Purpose{Action: event.CheckJobs, Object: sc.UID}
			wanted = append(wanted, purpose)
			if o, asked := d.s.CommandFor("", purpose); !asked || o.Command.Job.Template != templates {
				d.issue(&event.Command{Action: event.CheckJobs, Rollout: sc.Name, Object: sc.Ref, Job: &event.JobRequest{Template: templates}}, d.cause)
			}
		}
		var action event.Action
		switch {
		case !sc.Finalized && !sc.Deleting && sc.policy.replaces && sc.fault.Code != event.MissingPermission:
			action = event.AddFinalizer
		case sc.Finalized && sc.Deleting && sc.count(d.s).selected == 0 && !d.tidying(sc):
			action = event.RemoveFinalizer
		default:
			continue
		}
		purpose := event.Purpose{Action: action, Object: sc.UID}
		wanted = append(wanted, purpose)
		if _, open := d.s.CommandFor("", purpose); !open {
			d.issue(&event.Command{Action: action, Rollout: sc.Name, Object: sc.Ref}, d.cause)
		}
	}
	for _, o := range d.s.CommandsOn("") {
		// The watch may only have beaten the reply.
		if (o.Result != nil || o.Command.Action == event.CheckGates) && !slices.Contains(wanted, o.Command.Purpose()) {
			d.emit(&event.Withdrawn{CommandRef: o.Command.Ref()})
		}
	}
}

// tidying reports whether a command is open that may leave or remove a mark or a Job of the rollout's.
func (d *pass) tidying(sc *scope) bool {
	for o := range d.s.Commands() {
		if c := o.Command; (c.Action == event.PatchNode || c.Action == event.DeleteJob) && (c.Rollout == sc.Name || c.Rollout == "") {
			return true
		}
	}
	return false
}

package run

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// syncAbort decides whether the abort applies.
//
// An abort names a target, but the person means the templates that were being rolled out. A target's name also
// changes when a DaemonSet joins or leaves the rollout, so the abort is tied to those templates and not to the name.
func (c *controlSync) syncAbort() {
	request, known := c.Controls.Abort, &c.ControlState
	isNew := request.Stamp != known.Abort
	applied := c.Aborted() && !isNew
	if isNew {
		known.Abort, known.ExpiredAbort, known.EarlyAbort, known.AbortedSets = request.Stamp, "", false, nil
	}
	if request.Stamp == "" {
		return
	}
	if applied && len(known.AbortedSets) == 0 {
		// The first release did not record them.
		known.AbortedSets = c.unfinishedOrAll(c.lastTarget().DaemonSets)
	}
	applies := applied
	switch named, found := c.presentSets(request.Target); {
	case c.Target.RunPrefix != "":
		// A new run begins whenever a node asks, so only a resume ends the abort. An abort that names a version does not apply.
		applies = applied || isNew && strings.HasPrefix(request.Target, c.Target.RunPrefix)
	case found && (isNew || known.EarlyAbort):
		known.AbortedSets, known.EarlyAbort, applies = c.unfinishedOrAll(named), false, true
	case isNew:
		known.AbortedSets = c.unfinishedOrAll(c.earlierSets(request.Target))
		applies = c.dropReplacedTemplates()
		// If someone aborts just after changing a template, the abort can be seen before that change is.
		known.EarlyAbort = !applies
	case c.SetsChanged(c.s):
		applies = c.dropReplacedTemplates()
		known.EarlyAbort = known.EarlyAbort && !applies && !c.TargetChanged(c.s)
	}
	if applies {
		known.ExpiredAbort = ""
		c.followRevisions()
	} else {
		known.ExpiredAbort = request.Stamp
	}
	if isNew || applies && !applied {
		c.add(request, !applies)
	}
}

func (c *controlSync) lastTarget() event.Target { return c.lastStatus(c.s).Target }

// presentSets returns the DaemonSets that a name stands for, if it is the present target or a part of it.
// The name of a target with one DaemonSet is a revision, which that DaemonSet keeps when others join.
func (c *controlSync) presentSets(name string) (sets []event.TargetSet, found bool) {
	if c.isTarget(name) {
		return c.Target.DaemonSets, true
	}
	for _, set := range c.Target.DaemonSets {
		if slices.Contains(c.Target.Revisions[set.UID], name) {
			sets = append(sets, set)
		}
	}
	return sets, len(sets) > 0
}

// earlierSets returns the DaemonSets of a target that the rollout has left. If the annotation lists them, it needs no journal.
func (c *controlSync) earlierSets(name string) []event.TargetSet {
	if listed := c.Controls.AbortedSets; len(listed) > 0 {
		return listed
	}
	if last := c.lastTarget(); last.Name == name {
		return last.DaemonSets
	}
	for _, run := range slices.Backward(c.s.Runs.Get("", c.Name)) {
		if run.Target.Name == name {
			return run.Target.DaemonSets
		}
	}
	return nil
}

// dropReplacedTemplates forgets each aborted template whose DaemonSet has been given another, and reports whether
// one of the rest is live. It keeps that of a DaemonSet which is gone, because an operator may create it again.
func (c *controlSync) dropReplacedTemplates() (live bool) {
	was := c.ControlState.AbortedSets
	left := slices.DeleteFunc(slices.Clone(was), func(set event.TargetSet) bool {
		return c.Target.WithTemplateOf(set) == nil && c.Target.WithNameOf(set) != nil
	})
	if len(left) < len(was) {
		// The fix or the rollback must not wait for a template that has nothing left to roll out.
		left = c.unfinished(left)
	}
	c.ControlState.AbortedSets = left
	return slices.ContainsFunc(left, func(set event.TargetSet) bool { return c.Target.WithTemplateOf(set) != nil })
}

// followRevisions keeps up with a template that gets a new name, as when an ignored label changes.
func (c *controlSync) followRevisions() {
	// The state shares the recorded list.
	sets := slices.Clone(c.ControlState.AbortedSets)
	for i, set := range sets {
		if now := c.Target.WithNameOf(set); now != nil {
			sets[i] = abortedSet(*now)
		}
	}
	c.ControlState.AbortedSets = sets
}

// abortedSet leaves out what can change while the template stays the same.
func abortedSet(set event.TargetSet) event.TargetSet {
	return event.TargetSet{Ref: event.Ref{Namespace: set.Namespace, Name: set.Name}, Revision: set.Revision}
}

// unfinishedOrAll picks the templates that an abort is about. A DaemonSet that nobody has edited
// is left out if possible, because its template would still be live after a rollback of the others.
func (c *controlSync) unfinishedOrAll(sets []event.TargetSet) (picked []event.TargetSet) {
	if unfinished := c.unfinished(sets); len(unfinished) > 0 {
		sets = unfinished
	}
	for _, set := range sets {
		picked = append(picked, abortedSet(set))
	}
	return picked
}

// unfinished leaves out the templates that are live and have no pod left to replace.
func (c *controlSync) unfinished(sets []event.TargetSet) []event.TargetSet {
	if len(sets) == 0 {
		return nil
	}
	// The target is enough to tell which pods are outdated, whatever else the rollout waits for.
	r := *c.Rollout
	r.Unknown = r.Target.Unknown
	outdated, orphanedIn := map[event.UID]bool{}, map[string]bool{}
	for n := range c.s.Nodes.All() {
		row := cmp.Or(c.s.Progress.Get(c.Name, n.Name), &event.Progress{})
		if found := c.selectOn(node.NewView(c.s, &r, n, row, nil)); found.Selected {
			for _, pod := range found.Members {
				outdated[pod.DaemonSet] = outdated[pod.DaemonSet] || pod.Outdated
				orphanedIn[pod.Namespace] = orphanedIn[pod.Namespace] || pod.Orphan
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(sets), func(set event.TargetSet) bool {
		live := c.Target.WithTemplateOf(set)
		return live != nil && !outdated[live.UID] && !orphanedIn[live.Namespace]
	})
}

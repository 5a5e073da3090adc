package planner

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/admit"
	"github.com/rollbook/rollbook/internal/planner/assess"
	"github.com/rollbook/rollbook/internal/planner/claim"
	"github.com/rollbook/rollbook/internal/planner/gang"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/run"
)

// visit is what the rollouts want of one node. Its slices are indexed as the planner's rollouts are.
type visit struct {
	cause   uint64
	desired []*node.Desired
	// started is set for a rollout that has decided in this pass to claim the node. That decision is not made again.
	started []bool
}

// visitNode brings the node's row in every rollout up to date. It repeats while a row changes, because rollouts that share a node read each other's rows.
func (p *pass) visitNode(name string, cause uint64) *visit {
	p.visitCount++
	v := p.visits[name]
	if v == nil {
		v = &visit{cause: cause, desired: make([]*node.Desired, len(p.rollouts)), started: make([]bool, len(p.rollouts))}
		p.visits[name] = v
	}
	p.repeat(event.NodeLoop, name, func() bool {
		changed, n, rows := false, p.s.Node(name), p.s.RowsOn(name)
		for i, r := range p.rollouts {
			switch {
			case v.started[i]:
			case r.ignores(n, rows):
				v.desired[i] = r.absent
			default:
				if v.desired[i] = p.runStages(r, name, v.cause); v.desired[i].NeedsRun() && r.HasUsedTarget(p.s) {
					p.renewTarget(r)
					v.desired[i] = p.runStages(r, name, v.cause)
				}
				changed = p.recordProgress(r, v.desired[i], v.cause) || changed
			}
		}
		return changed && (len(p.rollouts) > 1 || p.foundClaimUnderPatch(v.desired[0]))
	})
	return v
}

// ignores reports whether the stages would find nothing for the rollout to do with a node, which may be nil.
// With a rollout for each pool, that is true of nearly every rollout at each visit.
func (r *Rollout) ignores(n *event.Node, rows []*event.Progress) bool {
	return n != nil && !r.Spec.NodeSelector.Matches(n.Labels) && n.Marks.Claim.Holder(r.UID) == nil &&
		!slices.ContainsFunc(rows, func(row *event.Progress) bool { return row.Rollout == r.Name })
}

// foundClaimUnderPatch reports whether a visit has found a claim that the row did not know, on a node with
// an open patch. The next visit then waits for that patch. It is the one case in which a single rollout needs a second visit.
func (p *pass) foundClaimUnderPatch(d *node.Desired) bool {
	return d.Row.Claimed && !d.View.Was.Claimed && node.HasOpenPatch(p.s, d.View.Node)
}

// runStages runs the stages for one node in one rollout. It first removes the row of an earlier node of that name.
func (p *pass) runStages(r *Rollout, name string, cause uint64) *node.Desired {
	n, was := p.s.Node(name), p.s.Progress.Get(r.Name, name)
	if was != nil && (n == nil || n.UID != was.NodeUID) {
		p.removeRow(was, cmp.Or(event.When(was.Work.Hooks.OwesAfter, event.AfterHookLost.Reason()), event.NodeGone.Reason()), cause)
		r.RowRemoved()
		was = nil
	}
	if n == nil {
		return &node.Desired{Row: event.Progress{Node: name}, Left: event.NodeGone.Reason()}
	}
	if was == nil {
		was = &event.Progress{}
	}
	view := node.NewView(p.s, r.Rollout, n, was, p.watches)
	if was.Claimed && node.HasOpenPatch(p.s, n) {
		d := node.NewDesired(view)
		claim.AwaitPatch(view, d)
		return d
	}
	view.Selection = r.Method.Select(view)
	if r.Unknown != event.NoReason {
		view.MemberList, view.Drain = was.Members, was.Drain
	}
	d := node.NewDesired(view)
	if view.Holder != nil {
		claim.Advance(view, d, r.Method)
	} else {
		assess.Node(view, d, r.Method)
	}
	run.RecordTurn(view, d)
	return d
}

// start decides to claim a node. The patch follows with the pass's other commands.
func (p *pass) start(r *Rollout, c admit.Candidate) {
	v, i := p.visitNode(c.Node.Name, p.cause), slices.Index(p.rollouts, r)
	claim.Start(v.desired[i], c.Key, v.desired)
	v.started[i] = true
	p.recordProgress(r, v.desired[i], v.cause)
	// The other rollouts now see the node as claimed.
	p.visitNode(c.Node.Name, v.cause)
}

// recordProgress records the node's row, and updates the queue. It reports whether the row has changed.
func (p *pass) recordProgress(r *Rollout, d *node.Desired, cause uint64) (changed bool) {
	// Record the row first. While the old row says that the node is claimed, it would be queued as needing no room in its NodeBudgets.
	changed = p.recordRow(r, d, cause)
	if d.Offer != nil {
		r.queue.Upsert(admit.NewCandidate(d.View, &d.Row, *d.Offer))
	} else {
		r.queue.Remove(d.Row.Node)
	}
	return changed
}

// recordRow records the node's row if it has changed, and reports whether it has.
func (p *pass) recordRow(r *Rollout, d *node.Desired, cause uint64) (changed bool) {
	row := d.Row
	was := p.s.Progress.Get(r.Name, row.Node)
	if d.Left != event.NoReason {
		if was != nil {
			p.removeRow(was, d.Left, cause)
			r.RowRemoved()
			if was.Claimed {
				p.restartGates(r, cause)
			}
		}
		return was != nil
	}
	if d.NeedsRun() {
		p.recordRun(r.Begin(p.s))
	}
	if was != nil {
		if row.Run, row.From, row.Since = was.Run, was.From, was.Since; reflect.DeepEqual(&row, was) {
			return false
		}
	}
	row.Run, row.From = run.Number(p.s, r.Name), ""
	if was == nil {
		row.Since = p.s.Time
	} else if was.Phase != row.Phase {
		row.From, row.Since = was.Phase, p.s.Time
	}
	p.record(cause, &row)
	r.RowChanged(was, &row)
	p.notifyGangs(r.Name, was, &row)
	if was != nil && was.Claimed && !row.Claimed {
		p.restartGates(r, cause)
	}
	return true
}

func (p *pass) removeRow(row *event.Progress, why event.Reason, cause uint64) {
	number := cmp.Or(run.Number(p.s, row.Rollout), row.Run)
	p.record(cause, &event.NodeLeft{Rollout: row.Rollout, Node: row.Node, NodeUID: row.NodeUID, Run: number, Reason: why})
	p.notifyGangs(row.Rollout, row, nil)
}

// notifyGangs marks the nodes that wait for this one, if its row has changed in a way that they can see. Either row may be nil.
func (p *pass) notifyGangs(rollout string, was, is *event.Progress) {
	was, is = cmp.Or(was, &event.Progress{}), cmp.Or(is, &event.Progress{})
	if gang.ProgressOf(was) != gang.ProgressOf(is) || !slices.Equal(was.Gangs, is.Gangs) {
		for _, name := range slices.Concat(was.Gangs, is.Gangs) {
			p.notify(node.GangTopic(rollout, name))
		}
	}
}

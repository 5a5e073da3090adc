package planner

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/admit"
	"github.com/rollbook/rollbook/internal/planner/assess"
	"github.com/rollbook/rollbook/internal/planner/claim"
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
func (d *pass) visitNode(name string, cause uint64) *visit {
	v := d.visits[name]
	if v == nil {
		v = &visit{cause: cause, desired: make([]*node.Desired, len(d.rollouts)), started: make([]bool, len(d.rollouts))}
		d.visits[name] = v
	}
	d.repeat(event.NodeLoop, name, func() bool {
		changed := false
		for i, r := range d.rollouts {
			if !v.started[i] {
				v.desired[i] = d.runStages(r, name, v.cause)
				changed = d.recordProgress(r, v.desired[i], v.cause) || changed
			}
		}
		return changed && (len(d.rollouts) > 1 || d.foundClaimUnderPatch(v.desired[0]))
	})
	return v
}

// foundClaimUnderPatch reports whether a visit has found a claim that the row did not know, on a node with
// an open patch. The next visit then waits for that patch. It is the one case in which a single rollout needs a second visit.
func (d *pass) foundClaimUnderPatch(want *node.Desired) bool {
	return want.Row.Claimed && !want.View.Was.Claimed && node.HasOpenPatch(d.s, want.View.Node)
}

// runStages runs the stages for one node in one rollout. It first removes the row of an earlier node of that name.
func (d *pass) runStages(r *Rollout, name string, cause uint64) *node.Desired {
	n, was := d.s.Node(name), d.s.Progress.Get(r.Name, name)
	if was != nil && (n == nil || n.UID != was.NodeUID) {
		d.removeRow(was, event.NodeGone.Reason(), cause)
		r.RowRemoved()
		was = nil
	}
	if n == nil {
		return &node.Desired{Row: event.Progress{Node: name}, Left: event.NodeGone.Reason()}
	}
	if was == nil {
		was = &event.Progress{}
	}
	view := node.NewView(d.s, r.Rollout, n, was, d.watches)
	view.Selection = r.Method.Select(view)
	if r.Unknown != event.NoReason {
		view.MemberList = was.Members
	}
	want := node.NewDesired(view)
	switch {
	case was.Claimed && node.HasOpenPatch(d.s, n):
		claim.AwaitPatch(view, want)
		return want
	case view.Holder != nil:
		claim.Advance(view, want, r.Method)
	default:
		assess.Node(view, want, r.Method)
	}
	run.RecordTurn(view, want)
	return want
}

// start decides to claim a node. The patch follows with the pass's other commands.
func (d *pass) start(r *Rollout, c admit.Candidate) {
	v, i := d.visitNode(c.Node.Name, d.cause), slices.Index(d.rollouts, r)
	claim.Start(v.desired[i], c.Key, v.desired)
	v.started[i] = true
	d.recordProgress(r, v.desired[i], v.cause)
	// The other rollouts now see the node as claimed.
	d.visitNode(c.Node.Name, v.cause)
}

// recordProgress updates the queue, and records the node's row if it has changed. It reports whether it has.
func (d *pass) recordProgress(r *Rollout, want *node.Desired, cause uint64) (changed bool) {
	row := want.Row
	if want.Offer != nil {
		r.queue.Upsert(admit.NewCandidate(want.View, &row, *want.Offer))
	} else {
		r.queue.Remove(row.Node)
	}
	was := d.s.Progress.Get(r.Name, row.Node)
	if want.Left != event.NoReason {
		if was != nil {
			d.removeRow(was, want.Left, cause)
			r.RowRemoved()
		}
		return was != nil
	}
	if row.Phase != event.Current && row.Phase != event.Deferred {
		d.recordRun(r.Begin(d.s))
	}
	if was != nil {
		if row.Run, row.From, row.Since = was.Run, was.From, was.Since; reflect.DeepEqual(&row, was) {
			return false
		}
	}
	row.Run, row.From = run.Number(d.s, r.Name), ""
	if was == nil {
		row.Since = d.s.Time
	} else if was.Phase != row.Phase {
		row.From, row.Since = was.Phase, d.s.Time
	}
	d.record(cause, &row)
	r.RowChanged(was, &row)
	return true
}

func (d *pass) removeRow(row *event.Progress, why event.Reason, cause uint64) {
	number := cmp.Or(run.Number(d.s, row.Rollout), row.Run)
	d.record(cause, &event.NodeLeft{Rollout: row.Rollout, Node: row.Node, NodeUID: row.NodeUID, Run: number, Reason: why})
}

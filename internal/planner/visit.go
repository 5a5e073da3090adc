package planner

import (
	"reflect"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// visit is one look at one node for one rollout. It works out the node's row,
// the rollout's share of the claim and the commands that should be open.
type visit struct {
	*pass
	survey
	sc     *scope
	node   *event.Node
	policy policy

	// was is the row before the visit; a zero one if there was none.
	was *event.Progress
	row event.Progress
	// left is set if the node is no part of the rollout.
	left event.Reason

	// holder is what the claim should say for this rollout, or nil to leave the claim.
	holder *event.Holder
	// cordons is set if the node should be cordoned where it is not.
	cordons bool
	// steps is set if this patch is the mark before the step, which takes the requests with it.
	steps bool
	// keepsOff is set if the node should have the taint that keeps rollbook's own pod off it.
	keepsOff bool
	// adopts is the abandoned holder that holder takes over.
	adopts event.UID
	// commands without an ID are new.
	commands []*event.Command

	candidate *candidate
	admitted  bool
	wake      event.Steady
}

// visitNode brings every rollout's row for the node up to date.
func (d *pass) visitNode(name string, cause uint64) {
	st := d.visited[name]
	if st == nil {
		st = &stop{cause: cause, visits: make([]*visit, len(d.scopes))}
		d.visited[name] = st
	}
	for range maxEchoes {
		changed := false
		for i, sc := range d.scopes {
			if st.visits[i] == nil || !st.visits[i].admitted {
				st.visits[i] = d.visit(sc, name, st.cause)
				changed = d.file(st.visits[i], st.cause) || changed
			}
		}
		if !changed || len(d.scopes) == 1 && !st.visits[0].mustStandStill() {
			return
		}
	}
}

// mustStandStill reports whether the visit has found a claim that its row did not know, on a node with a patch open.
func (v *visit) mustStandStill() bool {
	return v.row.Claimed && !v.was.Claimed && !v.admitted && v.patching(v.node)
}

func (d *pass) visit(sc *scope, name string, cause uint64) *visit {
	v := &visit{pass: d, sc: sc, node: d.s.Node(name), policy: sc.policy, was: d.s.Progress.Get(sc.Name, name)}
	if v.was != nil && (v.node == nil || v.node.UID != v.was.NodeUID) {
		d.leave(v.was, because(event.NodeGone), cause)
		sc.recount()
		v.was = nil
	}
	if v.was == nil {
		v.was = &event.Progress{}
	}
	v.row = event.Progress{Rollout: sc.Name, Node: name, Behind: v.was.Behind, FailedDrain: v.was.FailedDrain}
	if v.node == nil {
		v.left = because(event.NodeGone)
		return v
	}
	v.row.NodeUID = v.node.UID
	if v.was.Claimed && d.patching(v.node) {
		v.standStill()
		return v
	}
	held := v.node.Marks.Claim.Holder(sc.UID)
	v.survey = surveyNode(d.s, sc, v.node, v.was, held)
	v.row.Members = v.memberList()
	if held != nil {
		v.claimed(*held)
	} else {
		v.idle()
	}
	v.row.Unavailable = v.row.Claimed || v.unavailable()
	v.takeTurn()
	return v
}

func (d *pass) patching(node *event.Node) bool {
	_, open := d.s.CommandFor(node.Name, event.Purpose{Action: event.PatchNode, Object: node.UID})
	return open
}

// standStill keeps the row and its commands until the open patch has an outcome.
func (v *visit) standStill() {
	v.row = *v.was
	// The patch may be an older journal's, and the node claimed anew since.
	if held := v.node.Marks.Claim.Holder(v.sc.UID); held != nil {
		v.row.Slot = v.row.Slot || held.State != event.StateFailed && !held.Slotless
		v.row.Failed = v.row.Failed || held.State == event.StateFailed || held.Repair
	}
	for _, o := range v.s.CommandsOn(v.node.Name) {
		switch {
		case o.Command.Action == event.PatchNode:
			if refusal := refusalOf(o); refusal != none && v.row.Phase != event.Failed && v.row.Reason.Code != event.Abandoned {
				v.row.Reason = refusal
			}
		case o.Command.Holder == v.sc.UID && !o.Command.Inherited && (!v.sc.Spec.Paused && !v.sc.aborted() || o.Command.Action != event.Evict):
			v.commands = append(v.commands, o.Command)
		}
	}
}

// file journals the visit's row if it says something new, and reports whether it did.
func (d *pass) file(v *visit, cause uint64) bool {
	sc, row := v.sc, v.row
	if v.candidate != nil {
		v.candidate.unavailable = row.Unavailable
		sc.nominate(*v.candidate, sc.laneOf(*v.candidate))
	} else {
		sc.strike(row.Node)
	}
	was := d.s.Progress.Get(sc.Name, row.Node)
	if v.left != none {
		if was != nil {
			d.leave(was, v.left, cause)
			sc.recount()
		}
		return was != nil
	}
	if row.Phase != event.Current && row.Phase != event.Deferred {
		d.ensureRun(sc)
	}
	if was != nil {
		row.Run, row.From, row.Since = was.Run, was.From, was.Since
		if reflect.DeepEqual(&row, was) {
			return false
		}
	}
	row.Run, row.From = d.runNumber(sc), ""
	if was == nil {
		row.Since = d.s.Time
	} else if was.Phase != row.Phase {
		row.From, row.Since = was.Phase, d.s.Time
	}
	sc.relapsed = sc.relapsed || row.Failed != (was != nil && was.Failed)
	d.record(cause, &row)
	sc.refile(was, &row)
	return true
}

func (d *pass) leave(row *event.Progress, why event.Reason, cause uint64) {
	left := &event.NodeLeft{Rollout: row.Rollout, Node: row.Node, NodeUID: row.NodeUID, Run: row.Run, Reason: why}
	if run := d.s.LastRun(row.Rollout); run != nil {
		left.Run = run.Number
	}
	d.record(cause, left)
}

// oldClaim reports whether the rollout holds the node since a release that knew nothing of kubelets, and so finishes it as that would have.
func (v *visit) oldClaim() bool {
	held := v.node.Marks.Claim.Holder(v.sc.UID)
	return held != nil && held.Rules < event.KubeletRules
}

func (v *visit) set(phase event.NodePhase, why event.Reason) { v.row.Phase, v.row.Reason = phase, why }

// others returns the node's rows in the other rollouts.
func (v *visit) others() []*event.Progress {
	var rows []*event.Progress
	for _, sc := range v.scopes {
		if sc != v.sc {
			if row := v.s.Progress.Get(sc.Name, v.node.Name); row != nil && row.NodeUID == v.node.UID {
				rows = append(rows, row)
			}
		}
	}
	return rows
}

// elapsed starts the clock if it is not running, and reports whether it has run
// for the limit. If not, the node is visited again when it has.
func (v *visit) elapsed(clock *event.Steady, limit time.Duration) bool {
	if *clock == 0 {
		*clock = v.s.Steady
	}
	return v.reached(clock.Add(limit))
}

func (v *visit) reached(at event.Steady) bool {
	if at <= v.s.Steady {
		return true
	}
	if v.wake == 0 || at < v.wake {
		v.wake = at
	}
	return false
}

// follow has the node visited again when the topic changes.
func (v *visit) follow(t topic) {
	if v.followers[t] == nil {
		v.followers[t] = map[string]struct{}{}
	}
	v.followers[t][v.node.Name] = struct{}{}
}

package planner

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// tally is how the present wave stands. A node joins a wave when it starts, so
// the wave takes whichever of the matching nodes can go first.
type tally struct {
	// Wave is nil once the last wave has begun, which takes every node.
	*event.Wave
	size int
	// placed nodes are the wave's. Some are moving, and the rest healthy or failed.
	placed, moving, healthy int
	// waiting nodes could have a place. Of the others that match, some are spare:
	// they were on the target without it.
	waiting, spare, others int
	// unfinished are the placed nodes that are not healthy, and those that have to be released before they can have a place.
	unfinished []string
}

// ordered reports whether the rollout keeps track of the nodes' turns.
func (sc *scope) ordered() bool { return len(sc.Spec.Waves)+len(sc.Spec.Topology) > 0 }

// leads reports whether the node goes before all waves and domains.
func (sc *scope) leads(n *event.Node) bool { return n.ControlPlane && sc.Spec.Version != nil }

// takeTurn notes whether the node has moved to the target, or is on its way.
func (v *visit) takeTurn() {
	row := &v.row
	switch {
	case !v.sc.ordered() || v.sc.leads(v.node):
		row.Turn = event.Turn{}
	case !v.sc.hasTarget() || v.sc.unknown != none:
		row.Turn = v.was.Turn
	case (row.Phase == event.Deferred || row.Phase == event.Pending) && !v.onTarget():
	case v.was.Turn.Digest == v.sc.digest:
		row.Turn = v.was.Turn
	case row.Phase == event.Deferred:
	case v.moved() || row.Behind == v.sc.digest || v.holder != nil && (row.Phase != event.Failed || v.holder.Target == v.sc.digest):
		row.Turn.Digest = v.sc.digest
	}
}

// moved reports whether a node that is on the target has not been so all along.
// After a lost journal there is no telling, and another canary would go unapproved.
func (v *visit) moved() bool {
	return v.was.Turn.Digest == v.sc.digest || v.was.Behind == v.sc.digest || v.was.Phase == "" && v.sc.resumed
}

// onTarget reports whether a drain would bring the node nothing new.
func (v *visit) onTarget() bool {
	if v.sc.Spec.Version != nil {
		return v.sc.has(v.node)
	}
	return len(v.pick(func(m member) bool { return !m.Terminating && (m.outdated || m.owner == nil) })) == 0
}

// outOfTurn names the first wave to a node that was claimed for an earlier target. The new one has its own canaries.
func (v *visit) outOfTurn(p plan) event.Reason {
	if w := v.sc.wave(); w != nil && p.acts() && v.sc.hasTarget() && v.holder.Target != v.sc.digest && !v.sc.leads(v.node) {
		return event.Reason{Code: event.LaterWave, Via: w.Name}
	}
	return none
}

func (sc *scope) wave() *event.Wave {
	if sc.stage.Passed >= len(sc.Spec.Waves) {
		return nil
	}
	return &sc.Spec.Waves[sc.stage.Passed]
}

func (sc *scope) tallyWave(places []place) tally {
	t := tally{Wave: sc.wave()}
	if t.Wave == nil {
		return t
	}
	t.size = t.Size.Of(len(places))
	waves := sc.Spec.Waves[:sc.stage.Passed+1]
	taken := make([]int, len(waves))
	for _, p := range places {
		if p.Turn.Digest == sc.digest && p.Turn.Wave > 0 && p.Turn.Wave <= len(waves) {
			taken[p.Turn.Wave-1]++
		}
	}
	for _, p := range places {
		moved, wave := p.Turn.Digest == sc.digest, p.Turn.Wave
		for i := 0; moved && wave == 0 && i < len(waves); i++ {
			if size := waves[i].Size.Of(len(places)); (size == 0 || taken[i] < size) && waves[i].Nodes.Matches(p.node.Labels) {
				taken[i]++
				wave = i + 1
			}
		}
		switch {
		case moved && wave == len(waves):
			t.place(p.Progress)
		case moved && p.Phase == event.Verifying && !p.Claimed:
			// An earlier wave's node is coming back, as after another rollout's reboot. A soak would fail it for that.
			t.moving, t.unfinished = t.moving+1, append(t.unfinished, p.Node)
		case t.Nodes.Matches(p.node.Labels):
			t.passOver(p.Progress, moved || sc.leads(p.node))
		}
	}
	return t
}

func (t *tally) place(row *event.Progress) {
	t.placed++
	if row.Phase == event.Current || row.Phase == event.Deferred && !row.Unavailable {
		t.healthy++
		return
	}
	t.moving += one(row.Phase != event.Failed)
	t.unfinished = append(t.unfinished, row.Node)
}

func (t *tally) passOver(row *event.Progress, served bool) {
	switch {
	case row.Phase == event.Current:
		t.spare++
	case !served && row.Phase == event.Pending:
		t.waiting++
	case !served && row.Phase == event.Releasing:
		t.waiting++
		t.unfinished = append(t.unfinished, row.Node)
	default:
		t.others++
	}
}

func (t *tally) filled() bool { return t.size > 0 && t.placed >= t.size || t.waiting == 0 }

func (t *tally) takes(n *event.Node) bool {
	return t.Wave == nil || !t.filled() && t.Nodes.Matches(n.Labels)
}

// unproven returns why the wave has not shown the target to work yet.
func (t *tally) unproven() event.Code {
	switch {
	case !t.filled() || t.moving > 0:
		return event.LaterWave
	case t.placed == 0 && (t.spare == 0 || t.others > 0):
		return event.WaveEmpty
	case t.placed > 0 && t.healthy == 0:
		return event.WaveFailed
	}
	return ""
}

// waveBlocker returns why the present wave keeps the candidate from starting.
func (sc *scope) waveBlocker(s *state.State, c candidate) event.Reason {
	if sc.wave() == nil || c.repair || c.leads || c.onTarget {
		return none
	}
	t := &sc.lay(s).tally
	if t.takes(c.node) {
		return none
	}
	code := event.AwaitingApproval
	if !sc.soaked(s) || !t.Manual {
		code = event.Soaking
	}
	return event.Reason{Code: cmp.Or(t.unproven(), code), Via: t.Name}
}

// waveWait returns why a wave that has nothing left to do holds nodes back. Those
// need not be candidates: they may wait for someone else's drain too.
func (sc *scope) waveWait(s *state.State) event.Reason {
	if sc.wave() == nil || !sc.mayMark() || sc.lay(s).later == nil || sc.lay(s).unproven() == event.LaterWave || sc.vanguard(s) != none {
		return none
	}
	return sc.waveBlocker(s, candidate{node: sc.lay(s).later})
}

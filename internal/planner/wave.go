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

// leads reports whether the node goes before all waves and domains.
func (sc *scope) leads(n *event.Node) bool { return n.ControlPlane && sc.Spec.Version != nil }

// takeTurn notes whether the node has moved to the target, or is on its way.
func (v *visit) takeTurn() {
	row := &v.row
	switch {
	case !v.sc.Spec.Ordered() || v.sc.leads(v.node):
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

// served reports whether the turn is one on the way to the present target.
func (sc *scope) served(turn event.Turn) bool { return turn.Digest != "" && turn.Digest == sc.digest }

func (sc *scope) wave() *event.Wave {
	if sc.stage.Passed >= len(sc.Spec.Waves) {
		return nil
	}
	return &sc.Spec.Waves[sc.stage.Passed]
}

func (sc *scope) tallyWave(cohorts []*state.Cohort) tally {
	t := tally{Wave: sc.wave()}
	if t.Wave == nil {
		return t
	}
	waves := sc.Spec.Waves[:sc.stage.Passed+1]
	selected, taken := 0, make([]int, len(waves))
	for _, c := range cohorts {
		selected += c.Size
		if turn := c.Row.Turn; sc.served(turn) && turn.Wave > 0 && turn.Wave <= len(waves) {
			taken[turn.Wave-1] += c.Size
		}
	}
	t.size = t.Size.Of(selected)
	for _, c := range cohorts {
		moved, wave := sc.served(c.Row.Turn), c.Row.Turn.Wave
		for i := 0; moved && wave == 0 && i < len(waves); i++ {
			if size := waves[i].Size.Of(selected); (size == 0 || taken[i] < size) && waves[i].Nodes.Matches(c.Node.Labels) {
				taken[i]++
				wave = i + 1
			}
		}
		switch {
		case moved && wave == len(waves):
			t.place(c)
		case moved && c.Row.Phase == event.Verifying && !c.Row.Claimed:
			// An earlier wave's node is coming back, as after another rollout's reboot. A soak would fail it for that.
			t.moving, t.unfinished = t.moving+1, append(t.unfinished, c.Row.Node)
		case t.Nodes.Matches(c.Node.Labels):
			t.passOver(c, moved || sc.leads(c.Node))
		}
	}
	return t
}

func (t *tally) place(c *state.Cohort) {
	t.placed += c.Size
	if c.Row.Phase == event.Current || c.Row.Phase == event.Deferred && !c.Row.Unavailable {
		t.healthy += c.Size
		return
	}
	t.moving += one(c.Row.Phase != event.Failed)
	t.unfinished = append(t.unfinished, c.Row.Node)
}

func (t *tally) passOver(c *state.Cohort, served bool) {
	switch phase := c.Row.Phase; {
	case phase == event.Current:
		t.spare += c.Size
	case !served && phase == event.Pending:
		t.waiting += c.Size
	case !served && phase == event.Releasing:
		t.waiting++
		t.unfinished = append(t.unfinished, c.Row.Node)
	default:
		t.others += c.Size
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

package run

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// WaveCounts is how the present wave stands. A node joins a wave when it starts,
// so the wave takes whichever of its matching nodes can go first.
type WaveCounts struct {
	// Wave is nil in the last wave, which takes every node.
	*event.Wave
	index, size int
	// Placed nodes are in the wave. Some of them are moving, and the rest are healthy or have failed.
	Placed, moving, healthy int
	// Waiting nodes could have a place. Of the other nodes that match, spare ones were on the target already.
	Waiting, spare, others int
	// Unfinished names the placed nodes that are not healthy, and those that have to be released before they can have a place.
	Unfinished []string
}

// RecordTurn notes in the row whether the node has moved to the target, or is on its way. Waves and domains are counted from that.
func RecordTurn(v *node.View, d *node.Desired) {
	r, row := v.Rollout, &d.Row
	digest := r.Target.Digest
	switch {
	case !r.Spec.HasWavesOrTopology() || r.GoesFirst(v.Node):
		row.Turn = event.Turn{}
	case !r.HasTarget() || r.Unknown != event.NoReason:
		row.Turn = v.Was.Turn
	case v.Was.Turn.Digest == digest && deferredOnlyForOrphans(v, row):
		row.Turn = v.Was.Turn
	case (row.Phase == event.Deferred || row.Phase == event.Pending) && !v.OnTarget:
	case v.Was.Turn.Digest == digest:
		row.Turn = v.Was.Turn
	case row.Phase == event.Deferred:
	case v.Moved() || row.OutdatedFor == digest || d.Holder != nil && (row.Phase != event.Failed || d.Holder.Target == digest):
		row.Turn.Digest = digest
	}
}

// deferredOnlyForOrphans reports whether a node that was done is Deferred because a pod has lost its DaemonSet.
// The pods of a deleted DaemonSet look so for a moment. A canary keeps its place meanwhile, or another would take it.
func deferredOnlyForOrphans(v *node.View, row *event.Progress) bool {
	return row.Phase == event.Deferred && (v.Was.Phase == event.Current || v.Was.Phase == event.Deferred) &&
		slices.ContainsFunc(v.Members, func(pod node.Member) bool { return pod.Orphan }) &&
		!slices.ContainsFunc(v.Members, func(pod node.Member) bool { return pod.Outdated })
}

// hasMoved reports whether the node has moved to the present target, or is on its way.
func (r *Tracker) hasMoved(row *event.Progress) bool {
	return row.Turn.Digest != "" && row.Turn.Digest == r.Target.Digest
}

func (r *Tracker) countWave(cohorts []*state.Cohort) WaveCounts {
	w := WaveCounts{Wave: r.Wave(), index: r.Waves.Passed}
	if w.Wave == nil {
		return w
	}
	// A turn counts waves from 1, so the present one is the length of this.
	soFar := r.Spec.Waves[:w.index+1]
	selected, taken := 0, make([]int, len(soFar))
	// The failure of a node that is skipped, or was broken before, says nothing about the target, so another node takes its place.
	// This is Counts.IgnoresBrokenFailures, for the same cohorts.
	excusesBroken := slices.ContainsFunc(cohorts, func(c *state.Cohort) bool { return canBeCanary(c.Row) })
	givesUpPlace := func(row *event.Progress) bool {
		return isSkippedAndUnhealthy(row) || row.Phase == event.Failed && (!row.Failed || ClaimedAsBroken(row) && excusesBroken)
	}
	for _, c := range cohorts {
		selected += c.Size
		if wave := c.Row.Turn.Wave; r.hasMoved(c.Row) && !givesUpPlace(c.Row) && wave > 0 && wave <= len(soFar) {
			taken[wave-1] += c.Size
		}
	}
	w.size = w.Size.Of(selected)
	var gaveUp []string
	for _, c := range cohorts {
		moved, wave := r.hasMoved(c.Row), c.Row.Turn.Wave
		// A node that came to the target out of turn, as in a repair, fills a place in the first wave that has one for it.
		for i := 0; moved && wave == 0 && !givesUpPlace(c.Row) && i < len(soFar); i++ {
			if size := soFar[i].Size.Of(selected); (size == 0 || taken[i] < size) && c.Waves[i] {
				taken[i]++
				wave = i + 1
			}
		}
		switch {
		case moved && wave == len(soFar) && givesUpPlace(c.Row):
			gaveUp = append(gaveUp, c.Row.Node)
		case moved && wave == len(soFar):
			w.addPlaced(c)
		case moved && c.Row.Phase == event.Verifying && !c.Row.Claimed:
			// A node of an earlier wave is coming back, as after another rollout's reboot. A soak would fail it for that.
			w.moving, w.Unfinished = w.moving+1, append(w.Unfinished, c.Row.Node)
		case c.Waves[w.index]:
			w.addUnplaced(c, !moved && !r.GoesFirst(c.Node))
		}
	}
	if w.Placed == 0 && w.Waiting == 0 {
		// No other node can take their places, so they are all that the wave has.
		w.Placed, w.Unfinished = len(gaveUp), append(w.Unfinished, gaveUp...)
	}
	return w
}

// isSkippedAndUnhealthy reports whether the node would be failing, if someone had not skipped it.
func isSkippedAndUnhealthy(row *event.Progress) bool {
	return row.Phase == event.Current && row.Reason.Code == event.Skipped
}

func (w *WaveCounts) addPlaced(c *state.Cohort) {
	w.Placed += c.Size
	if c.Row.Phase == event.Current || c.Row.Phase == event.Deferred && !c.Row.Unavailable {
		w.healthy += c.Size
		return
	}
	if c.Row.Phase != event.Failed {
		w.moving++
	}
	w.Unfinished = append(w.Unfinished, c.Row.Node)
}

func (w *WaveCounts) addUnplaced(c *state.Cohort, needsPlace bool) {
	switch phase := c.Row.Phase; {
	case phase == event.Current && !c.Row.BrokenBefore && !isSkippedAndUnhealthy(c.Row), c.Row.Reason.Code == event.StaleSentinel:
		w.spare += c.Size
	case needsPlace && phase == event.Pending:
		w.Waiting += c.Size
	case needsPlace && phase == event.Releasing:
		w.Waiting++
		w.Unfinished = append(w.Unfinished, c.Row.Node)
	default:
		w.others += c.Size
	}
}

// IsFull reports whether the wave will take no more nodes.
func (w *WaveCounts) IsFull() bool { return w.size > 0 && w.Placed >= w.size || w.Waiting == 0 }

// Places returns how many more nodes the wave takes, up to limit.
func (w *WaveCounts) Places(limit int) int {
	if w.size == 0 {
		return limit
	}
	return min(limit, w.size-w.Placed)
}

// Takes reports whether the wave has a place for a node.
func (w *WaveCounts) Takes(p state.Position) bool {
	return w.Wave == nil || !w.IsFull() && p.Waves[w.index]
}

// Unproven returns why the wave has not yet shown that the target works, or nothing once it has.
func (w *WaveCounts) Unproven() event.Code {
	switch {
	case !w.IsFull() || w.moving > 0:
		return event.LaterWave
	case w.Placed == 0 && (w.spare == 0 || w.others > 0):
		return event.WaveEmpty
	case w.Placed > 0 && w.healthy == 0:
		return event.WaveFailed
	}
	return ""
}

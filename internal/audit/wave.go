package audit

import (
	"fmt"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// wave is the nodes that were started in the present wave, and not let go again.
type wave struct {
	nodes map[string]struct{}
	// released is when the last of them was returned to service.
	released event.Time
}

func (s start) judgeTurn(selected int) {
	r, row := s.rollout, s.rollout.rows[s.node.Name]
	if r.standing.Waves.Passed >= len(r.Spec.Waves) || r.goesFirst(s.node) || row != nil && row.onTarget {
		return
	}
	w := r.Spec.Waves[r.standing.Waves.Passed]
	switch size := w.Size.Of(selected); {
	case !w.Nodes.Matches(s.node.Labels):
		s.broke(Waves, "the node was started in wave %s, which does not select it", w.Name)
	case size > 0 && len(r.wave.nodes) >= size:
		s.broke(Waves, "the node was started in wave %s, which had its %d already", w.Name, size)
	default:
		s.check(Waves, "")
	}
	if r.wave.nodes == nil {
		r.wave.nodes = map[string]struct{}{}
	}
	r.wave.nodes[s.node.Name] = struct{}{}
}

func (a *Auditor) seeStanding(now *event.RolloutStatus) {
	r := a.rollout(now.Rollout)
	from := r.standing.Waves.Passed
	if now.UID != r.standing.UID || now.Digest != r.standing.Digest {
		from, r.wave, r.names, r.started = 0, wave{}, nil, map[string]bool{}
	}
	if !slices.Contains(r.names, now.Target.Name) {
		r.names = append(r.names, now.Target.Name)
	}
	moved := now.Run != r.standing.Run || now.Digest != r.standing.Digest
	if r.standing = *now; moved {
		a.takeOver(r)
	}
	for i := from; r.Rollout != nil && i < min(now.Waves.Passed, len(r.Spec.Waves)); i++ {
		a.about(r, "").check(Waves, a.unfinished(r, i))
		r.wave = wave{}
	}
	if now.Waves.Passed != from {
		r.wave = wave{}
	}
}

// unfinished says why a wave was not over.
func (a *Auditor) unfinished(r *rollout, index int) string {
	w := r.Spec.Waves[index]
	busy := ""
	for name := range r.wave.nodes {
		// A node has failed from the decision on. Its claim says so only a patch later.
		failed := r.rows[name] != nil && r.rows[name].Phase == event.Failed
		if n := a.nodes[name]; !failed && n.Node != nil && atWork(n.Marks.Claim.Holder(r.UID)) {
			busy = max(busy, name)
		}
	}
	placed, passedOver := 0, ""
	for name, row := range r.rows {
		// A node that came to the target out of turn may fill a place.
		placed += one(r.moved(row) && (row.Turn.Wave == 0 || row.Turn.Wave == index+1))
		if n := a.nodes[name]; r.awaitsTurn(n, row) && w.Nodes.Matches(n.Labels) {
			passedOver = max(passedOver, name)
		}
	}
	switch soaked := between(r.wave.released, a.now.Time); {
	case busy != "":
		return fmt.Sprintf("wave %s was ended while %s was in progress", w.Name, busy)
	case passedOver != "" && (w.Size.Value == 0 || placed < w.Size.Of(len(r.rows))):
		return fmt.Sprintf("wave %s was ended while it had a place for %s", w.Name, passedOver)
	case r.wave.released != 0 && soaked < w.Soak:
		return fmt.Sprintf("wave %s was ended after %s of a soak of %s", w.Name, soaked, w.Soak)
	case w.Manual && !a.promoted(r, index):
		return fmt.Sprintf("wave %s was ended with no promote for it and this target", w.Name)
	}
	return ""
}

func (r *rollout) moved(row *row) bool {
	return row.Turn.Digest != "" && row.Turn.Digest == r.standing.Digest
}

func (r *rollout) awaitsTurn(n *node, row *row) bool {
	return row.Phase == event.Pending && !row.OnTarget && !r.moved(row) && n != nil && n.Node != nil && !r.goesFirst(n)
}

func (a *Auditor) promoted(r *rollout, index int) bool {
	ask := r.Controls.Promote
	named := slices.Contains(r.names, ask.Target)
	// A change to an ignored label gives the same target a new name, and the old one may be from before the journal.
	if sets := a.selected(r); len(sets) == 1 && !named {
		rev := a.revisionOf(sets[0].UID, ask.Target)
		named = rev != nil && rev.Template.Same(sets[0].Template, r.Spec.Groups[sets[0].group].IgnoreLabels) ||
			rev == nil && a.dropped.Sequence != 0 && ask.Stamp != r.standing.Controls.ExpiredPromote
	}
	return ask.Stamp != "" && named && slices.IndexFunc(r.Spec.Waves, func(w event.Wave) bool { return w.Name == ask.Wave }) >= index
}

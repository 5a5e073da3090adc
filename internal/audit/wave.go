package audit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// wave is the nodes that were started in the current wave, except those that went back to waiting.
type wave struct {
	nodes map[string]struct{}
	// released is when the last of them returned to service, by watchedTime.
	released event.Time
}

// checkWaves checks a batch's starts against their waves. The last set to be admitted may overfill a wave. The batch
// does not show which that was, so the sets are taken in the order that leaves the most room.
func checkWaves(sets []startSet) {
	needsNoTurn := func(set startSet) int { return oneIf(slices.ContainsFunc(set[0].set, set[0].rollout.needsNoTurn)) }
	slices.SortStableFunc(sets, func(x, y startSet) int { return cmp.Or(needsNoTurn(x)-needsNoTurn(y), len(x)-len(y)) })
	for _, set := range sets {
		r := set[0].rollout
		if set[0].repair || r.status.Waves.Passed >= len(r.Spec.Waves) {
			continue
		}
		if needsNoTurn(set) == 0 {
			set[0].check(Waves, set.waveProblem(r.Spec.Waves[r.status.Waves.Passed]))
		}
		if r.wave.nodes == nil {
			r.wave.nodes = map[string]struct{}{}
		}
		for _, s := range set {
			if !r.needsNoTurn(s.node) {
				r.wave.nodes[s.node.Name] = struct{}{}
			}
		}
	}
}

// waveProblem says why it was the turn of none of the set's nodes.
func (set startSet) waveProblem(w event.Wave) string {
	r := set[0].rollout
	switch size := w.Size.Of(r.counts.selected); {
	case !slices.ContainsFunc(set, func(s *start) bool { return w.Nodes.Matches(s.node.Labels) }):
		return fmt.Sprintf("the node was started in wave %s, which does not select it", w.Name)
	case size > 0 && len(r.wave.nodes) >= size:
		return fmt.Sprintf("the node was started in wave %s, which had its %d already", w.Name, size)
	}
	return ""
}

// needsNoTurn reports whether the node may start regardless of waves, and of which domain has been begun.
func (r *rollout) needsNoTurn(n *node) bool {
	progress := r.progress[n.Name]
	return r.goesFirst(n) || progress != nil && progress.onTarget
}

// mayGiveUpPlace reports whether another node may take this one's place in a wave, if it fails.
func (r *rollout) mayGiveUpPlace(name string) bool {
	n := r.cluster.nodes[name]
	return r.Rollout != nil && n != nil && n.Node != nil && (r.skips(n) || r.claimedAsBroken(n))
}

// waveUnfinished says why a wave should not have ended yet.
func (r *rollout) waveUnfinished(index int) string {
	w := r.Spec.Waves[index]
	busy := ""
	for name := range r.wave.nodes {
		// A node has failed as soon as the planner decides so. Its claim shows that only after the next patch.
		failed := r.progress[name] != nil && r.progress[name].Phase == event.Failed
		if n := r.cluster.nodes[name]; !failed && n.Node != nil && inProgress(n.Marks.Claim.Holder(r.UID)) {
			busy = max(busy, name)
		}
	}
	placed, passedOver := 0, ""
	for name, progress := range r.progress {
		// A node that reached the target outside any wave may count towards this one.
		n := r.cluster.nodes[name]
		placed += oneIf(r.hadTurn(progress) && (progress.Turn.Wave == 0 || progress.Turn.Wave == index+1) && !r.isSkippedAndUnhealthy(n, progress))
		if r.awaitsTurn(n, progress) && w.Nodes.Matches(n.Labels) {
			passedOver = max(passedOver, name)
		}
	}
	switch soaked := between(r.wave.released, r.cluster.watchedTime()); {
	case busy != "":
		return fmt.Sprintf("wave %s was ended while %s was in progress", w.Name, busy)
	case passedOver != "" && (w.Size.Value == 0 || placed < w.Size.Of(len(r.progress))):
		return fmt.Sprintf("wave %s was ended while it had a place for %s", w.Name, passedOver)
	case r.wave.released != 0 && soaked < w.Soak:
		return fmt.Sprintf("wave %s was ended after %s of a soak of %s", w.Name, soaked, w.Soak)
	case w.Manual && !r.promoted(index):
		return fmt.Sprintf("wave %s was ended with no promote for it and this target", w.Name)
	}
	return ""
}

// isSkippedAndUnhealthy reports whether an upgraded node says nothing about the target. The first release let it keep its place.
func (r *rollout) isSkippedAndUnhealthy(n *node, progress *nodeProgress) bool {
	rules := r.cluster.rules
	return rules >= event.KubeletRules && progress.Phase == event.Current && n != nil && n.Node != nil && r.skips(n) && (!n.Ready || r.missingDaemonSet(n, rules) != nil)
}

func (r *rollout) hadTurn(progress *nodeProgress) bool {
	return progress.Turn.Digest != "" && progress.Turn.Digest == r.status.Digest
}

func (r *rollout) awaitsTurn(n *node, progress *nodeProgress) bool {
	return progress.Phase == event.Pending && !progress.OnTarget && !r.hadTurn(progress) && n != nil && n.Node != nil && !r.goesFirst(n)
}

func (r *rollout) promoted(index int) bool {
	request := r.Controls.Promote
	named := slices.Contains(r.names, request.Target)
	// Changing an ignored label gives the same target a new name, and the old name may be from before the journal.
	if sets := r.selectedSets(); len(sets) == 1 && !named {
		rev := r.cluster.revisionOf(sets[0].UID, request.Target)
		named = rev != nil && rev.Template.Same(sets[0].Template, r.Spec.Groups[sets[0].group].IgnoreLabels) ||
			rev == nil && r.cluster.dropped.Sequence != 0 && request.Stamp != r.status.Controls.ExpiredPromote
	} else if !named {
		// So does a DaemonSet that joins or leaves.
		named = r.cluster.dropped.Sequence != 0 && request.Stamp != r.status.Controls.ExpiredPromote
	}
	return request.Stamp != "" && named && slices.IndexFunc(r.Spec.Waves, func(w event.Wave) bool { return w.Name == request.Wave }) >= index
}

package audit

import (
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

func (s start) checkWave(selected int) {
	r, progress := s.rollout, s.rollout.progress[s.node.Name]
	if r.status.Waves.Passed >= len(r.Spec.Waves) || r.goesFirst(s.node) || progress != nil && progress.onTarget {
		return
	}
	w := r.Spec.Waves[r.status.Waves.Passed]
	switch size := w.Size.Of(selected); {
	case !w.Nodes.Matches(s.node.Labels):
		s.violation(Waves, "the node was started in wave %s, which does not select it", w.Name)
	case size > 0 && len(r.wave.nodes) >= size:
		s.violation(Waves, "the node was started in wave %s, which had its %d already", w.Name, size)
	default:
		s.check(Waves, "")
	}
	if r.wave.nodes == nil {
		r.wave.nodes = map[string]struct{}{}
	}
	r.wave.nodes[s.node.Name] = struct{}{}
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

package audit

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// whileClaimedTracker checks the part of Undone that is about patches: each asks for what the holders' whileClaimed has, and for nothing else.
type whileClaimedTracker struct{ *recorder }

func (t whileClaimedTracker) follow(body event.Body) {
	c, isCommand := body.(*event.Command)
	// rollbook leaves a node as it is if it cannot read its claim.
	if !isCommand || c.Patch == nil || c.Patch.To.Unreadable || t.rules < event.HookRules {
		return
	}
	var labels, annotations []event.Label
	for _, h := range c.Patch.To.Claim.AllHolders() {
		labels, annotations = append(labels, orNone(h.WhileClaimed).Labels...), append(annotations, orNone(h.WhileClaimed).Annotations...)
	}
	if to := c.Patch.To.WhileClaimed; to != nil || c.Patch.From.WhileClaimed != nil || len(labels)+len(annotations) > 0 {
		t.aboutCommand(c.Rollout, c).check(Undone, cmp.Or(
			entriesProblem("label", labels, orNone(to).Labels), entriesProblem("annotation", annotations, orNone(to).Annotations)))
	}
}

func (whileClaimedTracker) settle() {}

func (whileClaimedTracker) checkStart(s start) {
	if asked := s.rollout.Spec.WhileClaimed; s.rules >= event.HookRules && (asked != nil || s.holder.WhileClaimed != nil) {
		s.check(Undone, when(!orNone(asked).Equal(orNone(s.holder.WhileClaimed)), "the node was claimed with another whileClaimed than the rollout's"))
	}
}

func orNone(w *event.WhileClaimed) *event.WhileClaimed { return cmp.Or(w, &event.WhileClaimed{}) }

// entriesProblem compares what a patch sets with what the holders ask for. If they ask for several values of a key, any of them will do.
func entriesProblem(kind string, asked []event.Label, set event.Labels) string {
	for _, entry := range asked {
		if _, found := set.Lookup(entry.Key); !found {
			return "the node was claimed without the " + kind + " " + entry.Key + " of whileClaimed"
		}
	}
	for _, entry := range set {
		if !slices.Contains(asked, entry) {
			return "the " + kind + " " + entry.Key + " of whileClaimed was left on the node, though no holder asked for it"
		}
	}
	return ""
}

package audit

import "github.com/rollbook/rollbook/internal/event"

// rulesOf returns the rules that a claim is judged by. A release that finds
// the claim of a later one can keep only its own promises.
func (c *cluster) rulesOf(h *event.Holder) event.Rules { return min(c.rules, h.Rules) }

func (a *Auditor) seeStarted(b *event.Started) {
	a.self, a.rules, a.placement = b.Self, b.Rules, nil
	// The rules say which nodes count.
	for _, r := range a.rollouts {
		r.census = nil
	}
}

// judgeRules keeps a new claim from escaping the checks by naming the rules of an earlier release.
func (s start) judgeRules() {
	if s.node.Marks.Claim.Holder(s.holder.UID) == nil && s.holder.Rules < s.rules {
		s.broke(Once, "the claim was made under rules %d by a release that has rules %d", s.holder.Rules, s.rules)
	}
}

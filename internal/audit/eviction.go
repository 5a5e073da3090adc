package audit

import "github.com/rollbook/rollbook/internal/event"

// eviction is a command to evict a pod in a drain that WorkloadRules apply to.
type eviction struct {
	subject
	drain  drainScope
	node   *node
	holder *event.Holder
	pod    *pod
}

// evictionOf reports false for any other command, and for one in a snapshot.
func (rec *recorder) evictionOf(c *event.Command) (eviction, bool) {
	n, p := rec.findNode(c.Node), rec.pods[c.Object.UID]
	if c.Action != event.Evict || rec.restoring || n == nil || p == nil {
		return eviction{}, false
	}
	h := n.Marks.Claim.Holder(c.Holder)
	if h == nil || h.Mode != event.Drain || rec.rulesOf(h) < event.WorkloadRules || rec.rolloutOf(h) == nil {
		return eviction{}, false
	}
	return eviction{rec.aboutCommand(h.Rollout, c), rec.drainOf(rec.rolloutOf(h), rec.rulesOf(h)), n, h, p}, true
}

package audit

import "github.com/rollbook/rollbook/internal/event"

// A tracker checks one promise, and keeps what that promise needs to remember of earlier events.
type tracker interface {
	// follow is given each event before the cluster has applied it, so that both the old and the new state are at hand.
	follow(event.Body)
	// settle is called before each fact, and so at the end of each batch.
	settle()
	// checkStart is called for each start in the batch, after settle, and before any of its patches counts as open.
	checkStart(start)
}

func newTrackers(rec *recorder) []tracker {
	return []tracker{newPreparedTracker(rec), newTogetherTracker(rec), newPatienceTracker(rec), newReplicaTracker(rec), newDrainOrderTracker(rec)}
}

// rolloutNode names one node in one rollout.
type rolloutNode struct{ rollout, node string }

func (s start) key() rolloutNode { return rolloutNode{s.rollout.name, s.node.Name} }

func (s start) drainScope() drainScope { return drainScope{s.cluster, s.rollout, s.rules} }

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
	return eviction{rec.aboutCommand(h.Rollout, c), drainScope{rec.cluster, rec.rolloutOf(h), rec.rulesOf(h)}, n, h, p}, true
}

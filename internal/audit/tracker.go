package audit

import "github.com/rollbook/rollbook/internal/event"

// A tracker checks one rule, and keeps what that rule needs to remember of earlier events.
type tracker interface {
	// follow is given each event before the cluster has applied it, so that both the old and the new state are at hand.
	follow(event.Body)
	// settle is called before each fact, and so at the end of each batch.
	settle()
	// checkStart is called for each start in the batch, after settle, and before any of its patches counts as open.
	checkStart(start)
}

func newTrackers(rec *recorder) []tracker {
	return []tracker{
		newPreparedTracker(rec), newTogetherTracker(rec), newPatienceTracker(rec), newReplicaTracker(rec), newDrainOrderTracker(rec),
		beforeTracker{recorder: rec}, newAfterTracker(rec), whileClaimedTracker{rec}, newLabelTracker(rec),
		unwantedStepTracker{rec}, newGateForTracker(rec), newHeldTracker(rec), newAnswerTracker(rec),
	}
}

// eventsOnly is embedded by a tracker that does all its work in follow.
type eventsOnly struct{}

func (eventsOnly) settle() {}

func (eventsOnly) checkStart(start) {}

// rolloutNode names one node in one rollout.
type rolloutNode struct{ rollout, node string }

func (s start) key() rolloutNode { return rolloutNode{s.rollout.name, s.node.Name} }

func (s start) drainScope() drainScope { return s.drainOf(s.rollout, s.rules) }

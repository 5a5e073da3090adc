package audit

import (
	"maps"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// readyAnswer is the reason of the condition with which a NodeMaintenance is told that it has its node.
const readyAnswer = "Ready"

// answerTracker checks that a NodeMaintenance is answered Ready only after its node was handed over to it.
// The watch of the requests can lag, so the hand-over may be over by the time that the answer is seen.
type answerTracker struct {
	*recorder
	eventsOnly
	// mayBeReady are the requests that a claim has listed, or may have in events that the journal lacks.
	mayBeReady map[event.UID]bool
	// afterGap is set from a gap in the journal until the requests have been listed.
	afterGap bool
}

func newAnswerTracker(rec *recorder) *answerTracker {
	return &answerTracker{recorder: rec, mayBeReady: map[event.UID]bool{}}
}

func (t *answerTracker) follow(body event.Body) {
	switch b := body.(type) {
	case *event.Node:
		for _, uid := range holdOf(b.Marks.Claim).Requests {
			t.mayBeReady[uid] = true
		}
	case *event.NodeMaintenance:
		if t.restoring || t.afterGap {
			t.mayBeReady[b.UID] = true
		}
		if was := t.requests[b.UID]; was != nil && was.Answer != readyAnswer && b.Answer == readyAnswer && t.rules >= event.BudgetRules {
			t.checkReady(b)
		}
	case *event.Gone:
		delete(t.mayBeReady, b.UID)
	case *event.JournalGap, *event.EtcdRestored:
		t.afterGap = true
		for uid := range t.requests {
			t.mayBeReady[uid] = true
		}
	case *event.View:
		t.afterGap = t.afterGap && (b.Kind != event.NodeMaintenances || !b.Synced)
	}
}

// checkReady checks nothing if no rollout serves requests. The answer is then another operator's.
func (t *answerTracker) checkReady(m *event.NodeMaintenance) {
	var serving *rollout
	n := t.node(m.Node)
	for _, name := range slices.Sorted(maps.Keys(t.rollouts)) {
		if r := t.rollouts[name]; r.servesRequests() && (serving == nil || n.Node != nil && r.selects(n)) {
			serving = r
		}
	}
	if serving != nil {
		t.about(serving, m.Node).check(DrainedFirst, when(!t.mayBeReady[m.UID], "NodeMaintenance "+m.String()+" was answered Ready before the node was handed over to it"))
	}
}

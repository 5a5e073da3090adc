package impact

import (
	"context"
	"maps"
	"slices"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/journal"
)

// removalTrace reads the part of the journal around one removal, to find what it was for and which pod came in its place.
type removalTrace struct {
	*fold
	life *podLife
	// annotation and requests are the holds on the pod's node, up to the removal.
	annotation string
	requests   map[event.Ref]string
	forHold    bool
	asked      bool

	// eviction is set if the fold follows the pod. Otherwise successor is the next pod that was made for its node.
	eviction  *eviction
	successor *client.Replacement
}

func traceRemoval(ctx context.Context, j *journal.Journal, l *podLife, through uint64) (*removalTrace, error) {
	t := &removalTrace{fold: newFold(nil), life: l, requests: map[event.Ref]string{}}
	c := cursor{journal: j, from: l.askedAt, types: append(slices.Clip(foldTypes), new(event.NodeMaintenance)), apply: t.apply}
	return t, c.advance(ctx, through)
}

func (t *removalTrace) apply(e event.Event) (more bool) {
	if e.Time > t.life.left+milliseconds(followFor) {
		return false
	}
	t.observe(e)
	if !t.asked {
		t.followHolds(e.Body)
		if c, ok := e.Body.(*event.Command); ok && c.ID == t.life.asked.ID {
			t.asked, t.eviction = true, t.evictions.byPod[c.Object.UID]
		}
		return true
	}
	if t.eviction == nil {
		return t.followSuccessor(e)
	}
	v := t.eviction.vacancy
	return v == nil || !v.closed && !t.eviction.pod.workload.hasGivenUp(v, &t.clock, t.now)
}

func (t *removalTrace) followHolds(body event.Body) {
	switch b := body.(type) {
	case *event.Rollout:
		if b.Name == t.life.asked.Rollout {
			t.forHold = b.Spec.Maintenance != nil
		}
	case *event.Node:
		if b.Name == t.life.asked.Node.Name {
			t.annotation = b.Marks.Hold
		}
	case *event.NodeMaintenance:
		if b.Node == t.life.asked.Node.Name {
			t.requests[b.Ref] = "NodeMaintenance " + b.String() + wording.Prefixed(" of ", b.Requestor)
		}
	case *event.Gone:
		delete(t.requests, b.Ref)
	}
}

// hold returns the reason of the hold, and the requests, that the node was drained for.
func (t *removalTrace) hold() string {
	if !t.forHold {
		return ""
	}
	holds := slices.Sorted(maps.Values(t.requests))
	if t.annotation != "" {
		holds = slices.Insert(holds, 0, t.annotation)
	}
	return wording.Names(holds)
}

// followSuccessor looks for the pod that is made for the same node. It goes by
// the name and not the DaemonSet's UID, since an operator may create the DaemonSet anew.
func (t *removalTrace) followSuccessor(e event.Event) (more bool) {
	old := t.life.fact
	p, isPod := e.Body.(*event.Pod)
	switch {
	case !isPod || p.UID == old.UID || p.Node != old.Node || ownerOf(p) != ownerOf(old):
		return true
	case t.successor == nil && p.Terminating:
		return true
	case t.successor != nil && t.successor.Name != p.Name:
		return false
	}
	t.successor = &client.Replacement{Name: p.Name, Node: p.Node, Problem: p.Problem}
	if p.Ready {
		t.successor.Ready = query.Timestamp(t.readyTime(p) + t.jumped)
	}
	return !p.Ready && !p.Terminating
}

func (t *removalTrace) replacement() *client.Replacement {
	if t.eviction == nil || t.eviction.vacancy == nil || t.eviction.vacancy.replacement == nil {
		return t.successor
	}
	p := t.eviction.vacancy.replacement
	r := &client.Replacement{Name: p.name, Node: p.node}
	if p.readyAt != 0 {
		r.Ready = query.Timestamp(p.readyAt + t.jumped)
	}
	return r
}

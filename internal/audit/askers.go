package audit

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

// askers are some of those who have asked to hold a node: whoever set the annotation, and NodeMaintenance objects.
type askers struct {
	annotation bool
	requests   []*event.NodeMaintenance
}

func (a askers) exist() bool { return a.annotation || len(a.requests) > 0 }

// String names the first of them.
func (a askers) String() string {
	if len(a.requests) == 0 {
		return when(a.annotation, "the annotation "+v1alpha1.Hold)
	}
	return "NodeMaintenance " + a.requests[0].String()
}

func (a askers) needCordon() bool {
	return a.annotation || slices.ContainsFunc(a.requests, func(m *event.NodeMaintenance) bool { return !m.Asks.NoCordon })
}

func (a askers) needDrain() bool {
	return a.annotation || slices.ContainsFunc(a.requests, func(m *event.NodeMaintenance) bool { return m.Asks.Pods != nil })
}

// requestsFor returns the drains of the requests that name the pod.
func (a askers) requestsFor(p *pod) (named []event.DrainRequest) {
	for _, m := range a.requests {
		if m.Asks.Selects(p.Pod) {
			named = append(named, m.Asks)
		}
	}
	return named
}

// holdOf returns everyone whom the claim, which may be nil, lists as holding the node, under any rollout.
func holdOf(claim *event.Claim) event.Hold {
	var all event.Hold
	for _, h := range claim.AllHolders() {
		all = mergeHolds(all, h.Hold)
	}
	return all
}

// mergeHolds returns those who are in either. more may be nil.
func mergeHolds(hold event.Hold, more *event.Hold) event.Hold {
	if more == nil {
		return hold
	}
	return event.Hold{Annotation: hold.Annotation || more.Annotation, Requests: slices.Concat(hold.Requests, holdWithout(*more, hold).Requests)}
}

// holdWithout returns those in hold who are not in others.
func holdWithout(hold, others event.Hold) event.Hold {
	return event.Hold{Annotation: hold.Annotation && !others.Annotation, Requests: slices.DeleteFunc(slices.Clone(hold.Requests), others.HasRequest)}
}

// stillAsking returns those in the hold who, by the facts, still want the node.
func (c *cluster) stillAsking(n *node, hold event.Hold) askers {
	a := askers{annotation: hold.Annotation && n.Marks.Hold != ""}
	for _, uid := range hold.Requests {
		if m := c.requests[uid]; m != nil && !m.Ended() && m.Node == n.Name {
			a.requests = append(a.requests, m)
		}
	}
	return a
}

// waitingFor returns those who want the node from this rollout, and have not been handed it. The drain is theirs.
// The annotation goes first, alone, and then the requests whose hold was revoked.
func (r *rollout) waitingFor(n *node) askers {
	if !r.holdsNodes() || n == nil || n.Node == nil {
		return askers{}
	}
	listed := holdOf(n.Marks.Claim)
	if n.Marks.Hold != "" && !listed.Annotation {
		return askers{annotation: true}
	}
	revoked := cmp.Or(n.Marks.Claim.Hold(), &event.Hold{}).RevokedRequests
	goesFirst := func(m *event.NodeMaintenance) bool {
		return !m.Ended() && r.serves(m) && slices.Contains(revoked, m.UID)
	}
	anyFirst := slices.ContainsFunc(n.requests, goesFirst)
	a, room := askers{}, event.MaxRequestsOnNode
	for _, m := range n.requests {
		switch {
		case m.Ended():
		case listed.HasRequest(m.UID):
			room--
		case r.serves(m) && (!anyFirst || goesFirst(m)):
			a.requests = append(a.requests, m)
		}
	}
	slices.SortFunc(a.requests, func(x, y *event.NodeMaintenance) int {
		return cmp.Or(cmp.Compare(x.Created, y.Created), cmp.Compare(x.String(), y.String()))
	})
	a.requests = a.requests[:min(len(a.requests), max(0, room))]
	return a
}

// holdsNodes reports whether the rollout exists, and has spec.maintenance. r may be nil.
func (r *rollout) holdsNodes() bool { return r != nil && r.Rollout != nil && r.Spec.Maintenance != nil }

func (r *rollout) servesRequests() bool { return r.holdsNodes() && r.Spec.Maintenance.NodeMaintenance }

func (r *rollout) serves(m *event.NodeMaintenance) bool { return r.servesRequests() && m.Invalid == "" }

func (c *cluster) applyRequest(m *event.NodeMaintenance) {
	c.removeRequest(m.UID)
	n := c.node(m.Node)
	c.requests[m.UID], n.requests = m, append(n.requests, m)
}

func (c *cluster) removeRequest(uid event.UID) {
	if was := c.requests[uid]; was != nil {
		delete(c.requests, uid)
		n := c.nodes[was.Node]
		n.requests = slices.DeleteFunc(n.requests, func(m *event.NodeMaintenance) bool { return m == was })
	}
}

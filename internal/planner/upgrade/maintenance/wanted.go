package maintenance

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// wanted is who wants a node.
type wanted struct {
	annotation bool
	// requests are those that the claim lists, and then the oldest of the others.
	requests []*event.NodeMaintenance
	// kept is the claim's hold without those who are done. It is nil if the claim has none.
	kept *event.Hold
	// forRevoked is set if the next drain is for someone who had the node, and lost it with its cordon or in a failure.
	forRevoked bool
}

func (m *Method) wanted(v *node.View) wanted {
	w := wanted{annotation: v.Node.Marks.Hold != ""}
	listed := cmp.Or(v.Holder, &event.Holder{}).Hold
	var others []*event.NodeMaintenance
	for _, request := range v.WatchRequests() {
		switch {
		case request.Ended():
		case listed.HasRequest(request.UID):
			// An edit to the request or to the rollout does not take the node away from a requestor that is at work.
			w.requests = append(w.requests, request)
		case request.Invalid == "" && m.rollout.Spec.Maintenance.NodeMaintenance:
			others = append(others, request)
		}
	}
	if listed != nil {
		w.kept = &event.Hold{
			Annotation: listed.Annotation && w.annotation, Requests: stillThere(v, listed.Requests, w.requests),
			RevokedAnnotation: listed.RevokedAnnotation && w.annotation, RevokedRequests: stillThere(v, listed.RevokedRequests, others),
		}
	}
	if w.kept.HasRevokedRequests() {
		// Their drain waits for no pause or freeze, so no other request may share it.
		others = slices.DeleteFunc(others, func(r *event.NodeMaintenance) bool { return !slices.Contains(w.kept.RevokedRequests, r.UID) })
	}
	if w.personWaits() {
		// A person goes first, and does not wait for a drain that some request has named and that may never finish.
		w.forRevoked = w.kept != nil && w.kept.RevokedAnnotation
		return w
	}
	w.forRevoked = w.kept.IsRevoked()
	slices.SortStableFunc(others, func(a, b *event.NodeMaintenance) int { return cmp.Compare(a.Created, b.Created) })
	w.requests = append(w.requests, others[:min(len(others), max(0, event.MaxRequestsOnNode-len(w.requests)))]...)
	return w
}

// stillThere returns those of the UIDs that name one of the requests. Without a view of the requests, one that is missing may still be there.
func stillThere(v *node.View, uids []event.UID, requests []*event.NodeMaintenance) (kept []event.UID) {
	for _, uid := range uids {
		if !v.State.View(event.NodeMaintenances).Synced || slices.ContainsFunc(requests, func(r *event.NodeMaintenance) bool { return r.UID == uid }) {
			kept = append(kept, uid)
		}
	}
	return kept
}

// personWaits reports whether the node has the annotation, and the claim does not list it.
func (w wanted) personWaits() bool { return w.annotation && !w.kept.HasAnnotation() }

// hasNewcomer reports whether someone wants the node whom the claim does not list.
func (w wanted) hasNewcomer() bool {
	return w.personWaits() || slices.ContainsFunc(w.requests, func(r *event.NodeMaintenance) bool { return !w.kept.HasRequest(r.UID) })
}

// all returns the hold that lists everyone. A revoked request that waits behind the annotation stays revoked.
func (w wanted) all() *event.Hold {
	kept := cmp.Or(w.kept, &event.Hold{})
	hold := &event.Hold{Annotation: w.annotation, Requests: slices.Clone(kept.Requests)}
	for _, request := range w.requests {
		if !hold.HasRequest(request.UID) {
			hold.Requests = append(hold.Requests, request.UID)
		}
	}
	for _, uid := range kept.RevokedRequests {
		if !hold.HasRequest(uid) {
			hold.RevokedRequests = append(hold.RevokedRequests, uid)
		}
	}
	return hold
}

// drain leaves out those whom the claim lists. They have had their drain, and may have started pods on the node since.
func (w wanted) drain() *event.NodeDrain {
	d := &event.NodeDrain{WithSpec: w.personWaits()}
	for _, request := range w.requests {
		if !w.kept.HasRequest(request.UID) {
			d.Requests = append(d.Requests, request.Asks)
		}
	}
	return d
}

// heldReason names who keeps the node out. A requestor that has failed comes first, since it needs a person.
func (w wanted) heldReason(v *node.View) event.Reason {
	if !w.kept.Active() {
		return event.NoReason
	}
	why := event.When(w.kept.Annotation, event.Reason{Code: event.OnHold, Detail: v.Node.Marks.Hold})
	for _, request := range w.requests {
		if !w.kept.HasRequest(request.UID) {
			continue
		}
		held := event.Reason{Code: event.HeldForRequest, Object: request.Ref, Via: request.Requestor}
		if request.Deleting {
			held.Via = request.OtherRequestors[0]
		}
		if request.Failed {
			held.Code, held.Detail = event.RequestorFailed, request.Failure
			return held
		}
		why = cmp.Or(why, held)
	}
	return cmp.Or(why, event.Reason{Code: event.NotSynced, Via: string(event.NodeMaintenances)})
}

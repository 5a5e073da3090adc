package query

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// RequestReason is the reason of a NodeMaintenance's condition Ready. The names are those of NVIDIA's API.
type RequestReason string

// A requestor begins its work when it sees RequestReady, which is the only reason with the status True.
const (
	RequestPending   RequestReason = "Pending"
	RequestScheduled RequestReason = "Scheduled"
	RequestCordon    RequestReason = "Cordon"
	RequestWaiting   RequestReason = "WaitForPodCompletion"
	RequestDraining  RequestReason = "Draining"
	RequestReady     RequestReason = "Ready"
	RequestFailed    RequestReason = "RequestorFailed"
)

// RequestAnswer is what a NodeMaintenance should say. Without a Reason, nothing may be written to it.
type RequestAnswer struct {
	Reason    RequestReason
	Finalizer bool
	// Leftover is set if rollbook does not serve the request, but may have put the finalizer on it when it did. The answer
	// then applies only if the one on the object is rollbook's. Otherwise NVIDIA's own operator may be at work.
	Leftover bool
	// Message costs far more than the rest, and is seldom needed.
	Message func() string
}

// RequestAnswers gives the answers that follow from one state. It is not safe for concurrent use.
type RequestAnswers struct {
	state *state.State
	// rollouts are those that have spec.maintenance, and forRequests those of them that serve requests.
	rollouts, forRequests []*event.Rollout
	explainers            map[string]explainer
}

// NewRequestAnswers does little work until it is asked.
func NewRequestAnswers(s *state.State) *RequestAnswers {
	a := &RequestAnswers{state: s, explainers: map[string]explainer{}}
	a.rollouts, a.forRequests = maintenanceRollouts(s)
	return a
}

// maintenanceRollouts returns the rollouts that have spec.maintenance, and those of them that also serve requests.
func maintenanceRollouts(s *state.State) (all, forRequests []*event.Rollout) {
	for r := range s.Rollouts.All() {
		if r.Spec.Maintenance == nil {
			continue
		}
		if all = append(all, r); r.Spec.Maintenance.NodeMaintenance {
			forRequests = append(forRequests, r)
		}
	}
	return all, forRequests
}

// To returns the answer to a request.
func (a *RequestAnswers) To(r *event.NodeMaintenance) RequestAnswer {
	if !a.state.Synced() || !a.state.View(event.NodeMaintenances).Synced {
		return RequestAnswer{}
	}
	node := a.state.Node(r.Node)
	holder := holderListing(node, r)
	leftover := holder == nil && len(a.forRequests) == 0
	if leftover && !r.HasFinalizer {
		return RequestAnswer{}
	}
	answer := RequestAnswer{Reason: RequestPending, Finalizer: r.HasFinalizer, Leftover: leftover}
	switch {
	case r.Ended():
		answer.Finalizer = r.HasFinalizer && (holder != nil || a.awaitsReturn(node, r))
		answer.Message = func() string { return a.endedMessage(node, answer.Finalizer) }
	case holder != nil && (node.Marks.Cordoned || holder.Mode != event.Drain):
		answer.Finalizer = true
		answer.Reason, answer.Message = grant(r)
	case holder != nil:
		// The claim will lose the request with the next patch. Pods may be arriving already.
		answer.Reason, answer.Message = RequestCordon, says(uncordonedMessage)
	case r.Invalid != "":
		answer.Message = func() string { return invalidMessage(r) }
	case node == nil:
		answer.Message = func() string { return unknownNodeMessage(r) }
	default:
		answer.Reason, answer.Message = a.progress(node, r)
		answer.Finalizer = r.HasFinalizer || answer.Reason != RequestPending
	}
	// The API server adds no finalizer to an object that is being deleted.
	answer.Finalizer = answer.Finalizer && (r.HasFinalizer || !r.Deleting)
	return answer
}

// holderListing returns the holder, live or abandoned, that has handed the node over to the request. node may be nil.
func holderListing(node *event.Node, r *event.NodeMaintenance) *event.Holder {
	if node == nil {
		return nil
	}
	for _, holder := range node.Marks.Claim.AllHolders() {
		if holder.Hold.HasRequest(r.UID) {
			return new(holder)
		}
	}
	return nil
}

// grant answers a request that has its node. Without the finalizer, a deletion would return the node under those who share the request.
func grant(r *event.NodeMaintenance) (RequestReason, func() string) {
	switch {
	case !r.HasFinalizer && r.Deleting:
		return RequestPending, says(deletedEarlyMessage)
	case !r.HasFinalizer:
		return RequestDraining, says(noFinalizerMessage)
	case r.Failed:
		return RequestFailed, func() string { return failedMessage(r) }
	}
	return RequestReady, says(readyMessage)
}

// progress answers a valid request that does not have its node yet.
func (a *RequestAnswers) progress(node *event.Node, r *event.NodeMaintenance) (RequestReason, func() string) {
	rollout, row := a.servingRollout(node)
	switch {
	case rollout == nil:
		return RequestPending, says(notSelectedMessage)
	case a.requestsAhead(node, r) >= event.MaxRequestsOnNode:
		return RequestPending, tooManyMessage
	}
	return reasonOf(row, node.Marks.Claim.Holder(rollout.UID) != nil), func() string { return a.why(rollout.Name, row) }
}

func reasonOf(row *event.Progress, claimLanded bool) RequestReason {
	switch {
	case row == nil || !row.Claimed || row.RunsAfterHooks():
		return RequestPending
	case row.Phase == event.Draining:
		return RequestDraining
	case row.Phase != event.Cordoning && row.Phase != event.Waiting:
		// The node is out for someone who came earlier, or is on its way back from them.
		return RequestPending
	case !claimLanded:
		return RequestScheduled
	case row.Reason.Code == event.WaitingForPods:
		return RequestWaiting
	}
	return RequestCordon
}

// servingRollout returns the rollout that serves the node's requests, and its row. Either may be nil.
func (a *RequestAnswers) servingRollout(node *event.Node) (serving *event.Rollout, row *event.Progress) {
	if serving = event.ServingRollout(node, a.forRequests); serving != nil {
		row = a.state.Progress.Get(serving.Name, node.Name)
	}
	return serving, row
}

// requestsAhead counts, up to the limit, the node's requests that the planner takes before this one.
func (a *RequestAnswers) requestsAhead(node *event.Node, r *event.NodeMaintenance) (ahead int) {
	hold, passed := node.Marks.Claim.Hold(), false
	for other := range a.state.RequestsFor(node.Name) {
		older := other.Created < r.Created || other.Created == r.Created && !passed
		if other.UID == r.UID {
			passed = true
		} else if !other.Ended() && (hold.HasRequest(other.UID) || older && other.Invalid == "") {
			if ahead++; ahead == event.MaxRequestsOnNode {
				break
			}
		}
	}
	return ahead
}

// awaitsReturn reports whether the node of a request that has ended is still out, and is so for nobody else.
func (a *RequestAnswers) awaitsReturn(node *event.Node, r *event.NodeMaintenance) bool {
	if node == nil {
		return false
	}
	hold, row := node.Marks.Claim.Hold(), a.claimedRow(node)
	switch {
	case node.Marks.Unreadable:
		return true
	case hold == nil && row == nil, hold.Active(), node.Marks.Hold != "":
		return false
	}
	if serving, _ := a.servingRollout(node); serving != nil {
		for other := range a.state.RequestsFor(node.Name) {
			if other.UID != r.UID && !other.Ended() && other.Invalid == "" {
				return false
			}
		}
	}
	return true
}

// claimedRow returns the row of the maintenance rollout that has claimed the node, or nil.
func (a *RequestAnswers) claimedRow(node *event.Node) *event.Progress {
	for _, r := range a.rollouts {
		if row := a.state.Progress.Get(r.Name, node.Name); row != nil && row.Claimed {
			return row
		}
	}
	return nil
}

// why says what the node waits for, or what the rollout does if it has nothing to say of the node. row may be nil.
func (a *RequestAnswers) why(rollout string, row *event.Progress) string {
	e, made := a.explainers[rollout]
	if !made {
		e = newExplainer(a.state, rollout)
		a.explainers[rollout] = e
	}
	if row == nil || row.Reason.Code == "" {
		return cmp.Or(e.ofRollout().Message(), "Rollout "+rollout+" has not looked at the node yet.")
	}
	chain := e.ofNode(row)
	if row.Reason.Code == event.Queued {
		// The nodes that are ahead change with each start, and thousands of requests would have to be written again.
		chain = chain[:1]
		chain[0].Nodes = nil
	}
	return chain.Message()
}

package query

import (
	"fmt"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query/wording"
)

// These are the messages that are about a request itself. The others are what rollbook why says of its node.
const (
	readyMessage        = "The node has been handed over to this request, and edits to the spec no longer apply. Delete the request to have the node verified and returned."
	uncordonedMessage   = "Someone has uncordoned the node, so it has to be cordoned and drained again."
	noFinalizerMessage  = "The node is drained, and rollbook has yet to add its finalizer to this request. If this lasts, see rollbook's log."
	deletedEarlyMessage = "The request was deleted before it had rollbook's finalizer, so it cannot be granted. Empty spec.additionalRequestors, and create it again."
	notSelectedMessage  = "No NodeRollout with spec.maintenance.nodeMaintenance selects the node. Apply one, or widen its nodeSelector."
)

func says(message string) func() string { return func() string { return message } }

func invalidMessage(r *event.NodeMaintenance) string {
	return printable.Text("The request is not valid: " + wording.Quote(r.Invalid) + ". Correct it or delete it.")
}

func unknownNodeMessage(r *event.NodeMaintenance) string {
	return fmt.Sprintf("There is no node %q. The request waits for one. If spec.nodeName is wrong, delete the request and create another.", printable.Excerpt(r.Node))
}

func tooManyMessage() string {
	return fmt.Sprintf("The node has %d earlier requests, which is the limit. This one is served when one of them has ended.", event.MaxRequestsOnNode)
}

func failedMessage(r *event.NodeMaintenance) string {
	return wording.Situation{Reason: event.Reason{Code: event.RequestorFailed, Object: r.Ref, Via: r.Requestor, Detail: r.Failure}, Node: r.Node}.Message()
}

// endedMessage is for a request that all its requestors are done with. kept says whether it keeps the finalizer.
func (a *RequestAnswers) endedMessage(node *event.Node, kept bool) string {
	const ended, stays = "The request has ended.", "The request has ended, and stays until the node is back in service. "
	if !kept {
		return ended
	}
	if row := a.claimedRow(node); row != nil {
		return stays + a.why(row.Rollout, row)
	}
	if node.Marks.Unreadable {
		return stays + wording.Situation{Reason: event.ClaimUnreadable.Reason(), Node: node.Name}.Message()
	}
	abandoned := wording.Situation{Reason: event.Reason{Code: event.Abandoned, Cause: event.OnHold}, Node: node.Name}
	for _, holder := range node.Marks.Claim.AllHolders() {
		if holder.Hold != nil {
			abandoned.Rollout = holder.Rollout
		}
	}
	return stays + abandoned.Message()
}

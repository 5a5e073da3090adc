package wording

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

func requestSummary(r *event.NodeMaintenance) string {
	return joinNonEmpty(
		"for node "+Quote(r.Node), Prefixed("by ", Quote(r.Requestor)), Prefixed("also for ", Quote(Names(r.OtherRequestors))),
		If(r.Invalid == "" && r.Asks.NoCordon, "no cordon"), If(r.Invalid == "" && r.Asks.Pods == nil, "no drain"),
		Prefixed("answered ", Quote(r.Answer)), If(r.HasFinalizer, "with finalizer"), If(r.Deleting, "being deleted"),
		If(r.Failed, "the requestor has failed"+Prefixed(": ", Quote(r.Failure))), Prefixed("invalid: ", Quote(r.Invalid)))
}

// holdChange says whom a patch hands the node over to, or whose hold it ends. Either claim may be nil.
func holdChange(from, to *event.Claim) string {
	if added := holdDifference(to.Hold(), from.Hold()); added != "" {
		return "hand the node over for " + added
	}
	if removed := holdDifference(from.Hold(), to.Hold()); removed != "" {
		return "end the hold for " + removed
	}
	if from.Hold().Active() && len(to.Abandoned) > len(from.Abandoned) {
		return "leave the node held without its rollout"
	}
	return ""
}

// holdDifference names those whom one hold lists, and the other does not. Either may be nil.
func holdDifference(hold, other *event.Hold) string {
	var names []string
	if hold.HasAnnotation() && !other.HasAnnotation() {
		names = append(names, "its annotation")
	}
	if n := len(slices.DeleteFunc(slices.Clone(cmp.Or(hold, &event.Hold{}).Requests), other.HasRequest)); n > 0 {
		names = append(names, Count(n, "request"))
	}
	return Names(names)
}

func holdRunLine(r *event.Run, took string) string {
	if r.Outcome == "" {
		return fmt.Sprintf("run %d of holds started, as %s", r.Number, r.Target.Name)
	}
	return fmt.Sprintf("run %d of holds ended after %s: %s", r.Number, took, r.Outcome)
}

package wording

import (
	"cmp"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// requestedDrain returns the node's drain if a NodeMaintenance names it, and otherwise nil.
func (s Situation) requestedDrain() *event.NodeDrain {
	if p := s.known().Progress.Get(s.Rollout, s.Node); p != nil && p.Drain != nil && len(p.Drain.Requests) > 0 {
		return p.Drain
	}
	return nil
}

// requestAdvice rewords the reasons whose usual advice names a field of the rollout that does not apply to a request's drain.
func requestAdvice(s Situation, drain *event.NodeDrain, usual advice) advice {
	inRequest := func(field string) string {
		return "drainSpec." + field + " in " + requestsOf(s) + ", or in the settings of the operator that made it"
	}
	switch {
	case s.Code == event.WaitingForPods:
		return requestedWait(s, drain, usual)
	case drain.WithSpec:
		// The node also has the annotation, so the rollout's own fields apply.
	case s.Code == event.EmptyDir:
		usual.next = "To permit it, set " + inRequest("deleteEmptyDir") + ". A Force rule in the rollout's drain.rules also does."
	case s.Code == event.NoController:
		usual.next = "Remove the pod, or set " + inRequest("force") + ". A Force rule in the rollout's drain.rules also permits its eviction."
	case s.Code == event.PodReturns:
		usual.next = "Take the nodeName or the toleration of node.kubernetes.io/unschedulable out of its controller, or narrow " + inRequest("podSelector") + "."
	}
	return usual
}

func requestedWait(s Situation, drain *event.NodeDrain, usual advice) advice {
	var longest time.Duration
	asked, endless := false, false
	for _, r := range drain.Requests {
		if r.WaitFor != nil {
			asked, endless, longest = true, endless || r.WaitFor.Timeout == 0, max(longest, r.WaitFor.Timeout)
		}
	}
	if !asked {
		return usual
	}
	a := advice{
		"waiting for " + podList(s, "the pods of waitForPodCompletion") + " to finish, as " + requestsOf(s) + " asks",
		"That wait ends at " + setting("waitForPodCompletion.timeoutSeconds", longest) + ".",
	}
	if endless {
		a.next = "That wait has no end unless waitForPodCompletion.timeoutSeconds is set."
	}
	a.next += If(s.Spec().WaitFor != nil, " The rollout's waitFor applies besides.")
	return a
}

// requestsOf names the requests that the node is drained for.
func requestsOf(s Situation) string {
	hold := cmp.Or(s.State.Node(s.Node), &event.Node{}).Marks.Claim.Hold()
	var names []string
	for r := range s.State.RequestsFor(s.Node) {
		if r.Invalid == "" && !r.Ended() && !hold.HasRequest(r.UID) {
			names = append(names, r.String())
		}
	}
	return cmp.Or(Prefixed("NodeMaintenance ", Names(names)), "the NodeMaintenance")
}

// drainLimit says within what time the node's drain had to end.
func drainLimit(s Situation) string {
	if s.State == nil {
		return "in time"
	}
	own := s.Spec().Drain.Timeout
	if drain := s.requestedDrain(); drain != nil {
		longest := slices.MaxFunc(drain.Requests, func(a, b event.DrainRequest) int { return cmp.Compare(a.Timeout, b.Timeout) }).Timeout
		if longest > own || longest > 0 && !drain.WithSpec {
			return "within the request's " + setting("drainSpec.timeoutSeconds", longest)
		}
	}
	return "within " + setting("drain.timeout", own)
}

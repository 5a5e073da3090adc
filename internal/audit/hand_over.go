package audit

import (
	"cmp"
	"fmt"

	"github.com/rollbook/rollbook/internal/event"
)

// checkHandOver checks a patch that adds someone to a holder's hold. They may power the node off, so it is checked as a step is.
func (s subject) checkHandOver(n *node, h *event.Holder) {
	if h.Hold == nil || s.rules < event.BudgetRules {
		return
	}
	added, r := holdWithout(*h.Hold, holdOf(n.Marks.Claim)), s.rolloutOf(h)
	if !added.Active() {
		return
	}
	before := n.Marks.Claim.Holder(h.UID)
	if !r.holdsNodes() || before == nil {
		s.violation(DrainedFirst, "the node was handed over before a rollout with maintenance had claimed it")
		return
	}
	to := s.stillAsking(n, added)
	drain := drainCheck{drainScope{cluster: s.cluster, rollout: r, claimRules: s.rulesOf(h), handedTo: &to}, n}
	s.check(DrainedFirst, cmp.Or(unasked(added, to), drain.handOverProblem(n.attempt(h.UID).liveRead)))
	s.checkAllBefores(r, before, "the node was handed over")
	s.checkBaseline(n, h)
	if n.ControlPlane {
		s.check(Quorum, s.otherControlPlane(n, s.isDown))
	}
}

// unasked returns a problem if the patch adds someone whose drain the facts do not show.
func unasked(added event.Hold, asking askers) string {
	known := event.Hold{Annotation: asking.annotation}
	for _, m := range asking.requests {
		if m.Invalid != "" {
			return "the node was handed over to NodeMaintenance " + m.String() + ", which was invalid"
		}
		known.Requests = append(known.Requests, m.UID)
	}
	if rest := holdWithout(added, known); len(rest.Requests) > 0 {
		return fmt.Sprintf("the node was handed over to a NodeMaintenance that did not ask for it, with UID %s", rest.Requests[0])
	}
	return when(added.Annotation && !known.Annotation, "the node was handed over for an annotation that it did not have")
}

// handOverProblem says why the node was not as those in handedTo had asked for it.
func (d drainCheck) handOverProblem(read *liveRead) string {
	problem := ""
	switch to := d.handedTo; {
	case to.needDrain():
		problem = d.problem(read)
	case to.needCordon():
		problem = cmp.Or(d.staleRead(read), d.uncordoned(read))
	default:
		problem = d.staleRead(read)
	}
	// Nothing would be left to release the node once it was powered off.
	stays := d.handedTo.annotation && d.node.has(func(p *pod) bool { return d.isSelf(p) && !d.isLeftOnDownNode(p) })
	return cmp.Or(problem, when(stays, "the node was handed over for the annotation with rollbook's own pod on it"))
}

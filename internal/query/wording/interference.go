package wording

import (
	"cmp"
	"fmt"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
)

// markTexts has each mark as an operator would look for it in a policy.
var markTexts = map[event.Mark]string{
	event.MarkClaim:         "the claim (annotation " + v1alpha1.Claim + ")",
	event.MarkCordon:        "the cordon (spec.unschedulable)",
	event.MarkStateLabel:    "the label " + v1alpha1.State,
	event.MarkOutdatedTaint: "the taint " + v1alpha1.Outdated,
	event.MarkKeepOffTaint:  "the taint " + event.KeepOffKey,
	event.MarkScaleDown:     "the autoscalers' annotations",
	event.MarkRequest:       "the annotation that requests an upgrade",
	event.MarkSafeLoad:      "NVIDIA's safe-load annotation",
	event.MarkInstruction:   "the agent's instruction (annotation " + v1alpha1.UpgradeTo + ")",
	event.MarkWhileClaimed:  "the annotation " + event.WhileClaimedKey,
	event.MarkInstalled:     "the annotation " + v1alpha1.Installed,
	event.MarkFence:         "the annotation " + event.FenceKey,
	event.MarkFinalizer:     "the finalizer " + v1alpha1.Finalizer,
	event.MarkJob:           "the Job",
}

func markNames(marks ...event.Mark) string {
	names := make([]string, len(marks))
	for i, mark := range marks {
		names[i] = cmp.Or(markTexts[mark], string(mark))
	}
	return listNames(names, len(names))
}

// interferenceAdvice covers writes that something else in the cluster has changed.
func interferenceAdvice(s Situation) advice {
	switch s.Code {
	case event.PatchAltered:
		altered, left := s.AlteredMarks()
		return advice{
			fmt.Sprintf("an admission webhook or policy changed %s in rollbook's patch of node %s", markNames(altered...), s.Object.Name) +
				Prefixed(", and rollbook has yet to correct ", markNames(left...)),
			"No other node starts until a dry run of that patch comes back unchanged. Exempt " + cmp.Or(s.known().Process.User, "rollbook's user") +
				" from the webhook or policy. See: kubectl get mutatingwebhookconfigurations",
		}
	case event.WriteReverted:
		mark := event.Mark(s.Via)
		return advice{
			keepsReverting(mark, s.Object),
			"Find the controller in Kubernetes' audit log, and make it stop. rollbook tries again after an hour, or as soon as you edit a rollout's spec.",
		}
	case event.ClaimLost:
		return advice{
			fmt.Sprintf("something removed %s from node %s %s, and the node is still cordoned", markNames(event.MarkClaim), s.Object.Name, s.ifUpgrade("during its upgrade", "before its release")),
			s.unlessStepRuns(s.Object.Name, "Find the cause in Kubernetes' audit log, and check the node. Then skip it, or run: kubectl uncordon "+shellQuote(s.Object.Name)),
		}
	}
	return advice{}
}

func keepsReverting(mark event.Mark, last event.Ref) string {
	return "something keeps undoing what rollbook does to " + markNames(mark) + ", last on " + revertedOn(mark, last)
}

func revertedOn(mark event.Mark, object event.Ref) string {
	if mark == event.MarkFinalizer {
		return "rollout " + object.Name
	}
	return "node " + object.Name
}

// RevertedNote says that rollouts go on without a mark.
func RevertedNote(r *event.Reverted) string {
	return printable.Text(sentence(keepsReverting(r.Mark, r.Object)) + " rollbook leaves it alone for an hour, and goes on without it." +
		If(r.Mark == event.MarkOutdatedTaint && !r.PutBack, " Evicted pods may land on outdated nodes, and be evicted again."))
}

func revertedLine(r *event.Reverted) string {
	switch {
	case r.Count == 0:
		return "rollbook forgets that its writes of " + markNames(r.Mark) + " were undone"
	case r.LimitReached():
		return keepsReverting(r.Mark, r.Object) + "; rollbook stops writing it for an hour"
	}
	return fmt.Sprintf("something undid what rollbook did to %s on %s (%d of %d times before it stops)", markNames(r.Mark), revertedOn(r.Mark, r.Object), r.Count, event.MaxReverts)
}

func alteredLine(a *event.Alteration) string {
	text := "an admission webhook or policy changed " + markNames(a.Marks...) + " in the patch"
	if a.Correction == nil {
		return text + "; nothing is left to correct"
	}
	return text + "; rollbook has yet to correct " + markNames(a.Correction.From.Diff(a.Correction.To)...)
}

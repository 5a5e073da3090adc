package wording

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
)

// Forecast returns the cause and the fix for a reason that plan predicts. The rollout may exist only
// in a file, so the fixes name fields to edit and not kubectl commands.
func (s Situation) Forecast() (cause, fix string) {
	a := s.advice()
	switch s.Code {
	case event.EmptyDir:
		a.next = emptyDirChoices(s) + "To let the data of every pod go, set spec.drain.deleteEmptyDirData: true."
	case event.NoController:
		a.next = "Remove such pods, or set spec.drain.force: true to evict them for good."
	case event.Downgrade:
		a.next = "Correct the version, or set spec.nodeVersion.allowSkew: true."
	case event.SkippedMinor:
		a.next = "Upgrade one minor version at a time, or set spec.nodeVersion.allowSkew: true."
	case event.AheadOfServer:
		a.next = "Upgrade the control plane first, or set spec.nodeVersion.allowSkew: true."
	case event.RollingUpdate:
		a.next = strings.Replace(a.next, "OnDelete: ", "OnDelete, in its manifest or with: ", 1)
	case event.RolloutPaused:
		a.next = "No node starts until spec.paused is false: " + controlCommand(s, event.Resume)
	case event.MaxUnavailable:
		a.next = "Bring those nodes back into service, or raise spec.maxUnavailable."
	case event.TopologyLimit:
		a.next = "Bring those nodes back into service, or raise that limit in spec.topology."
	case event.NodeBudgetTurn:
		a = advice{cause: "NodeBudget " + s.Object.Name + " allows fewer nodes at a time than the rollout's own limits, and other rollouts take turns at it"}
	case event.NodeBudgetLimit:
		field := cmp.Or(If(s.Via != "", "that limit in spec.topology"), "spec.maxUnavailable")
		a.next = cmp.Or(If(s.Count > 0, "Bring those nodes back into service, or raise "), "Raise ") + field + " of the NodeBudget."
	case event.ChangeFreeze:
		a.next = "No node starts until then, except for a repair. To go on sooner, shorten it in spec.freezes of the NodeBudget."
	case event.OnHold:
		// Each node has a reason of its own.
		a = advice{"the nodes are held, and count as unavailable until they are released", "To return one: rollbook release " + nodeArgument(s)}
	case event.HeldForRequest:
		a = advice{cause: "the nodes are held for " + s.Via + ", and count as unavailable until it has finished with them"}
	case event.BrokenBefore:
		a = advice{"the nodes are not healthy now, so they go after the healthy ones", "One that fails stays cordoned, and does not hold the healthy nodes back."}
	case event.Preparing:
		a = advice{cause: "each node waits for spec.prepare before its cordon; that was not tried"}
	case event.WorkloadLimit:
		a = advice{cause: "some nodes wait for earlier evicted replicas to be Ready again, to stay within spec.workloads.maxUnavailable"}
	case event.AwaitingBudget:
		a = advice{cause: "some nodes need the same disruption budget, and so go one after another"}
	case event.NotDrained:
		a.cause = "the nodes still run " + podList(s, "")
	case event.NoValidator:
		a = advice{"no pod of spec.validation.pods is on the node now", "One must be there and Ready after the upgrade, or the node fails at readyTimeout. Check the selector."}
	case event.Soaking:
		w, _ := waveOf(s)
		a = advice{cause: fmt.Sprintf("after wave %s, its nodes must stay healthy for %s", s.Via, shortDuration(w.Soak))}
	case event.AwaitingApproval:
		a = advice{"after wave " + s.Via + ", the rollout waits for approval", "To go on then: " + controlCommand(s, event.Promote)}
	case event.CheckingGates:
		for _, gate := range s.Spec().Gates {
			if gate.Name == s.Via {
				when := cmp.Or(If(gate.For > 0, "for "+shortDuration(gate.For)+" before a node starts"), "whenever a node starts")
				a = advice{cause: fmt.Sprintf("gate %s (%s) must pass %s; it was not asked", gate.Name, cmp.Or(gate.Host, gate.Objects, string(gate.Kind)), when)}
			}
		}
	}
	return printable.Text(sentence(a.cause)), printable.Text(a.next)
}

// ForecastOperatorsBudget is Forecast for a closed PodDisruptionBudget that an operator may open during the drain.
func (s Situation) ForecastOperatorsBudget() (cause, fix string) {
	cause = fmt.Sprintf("disruption budget %s does not allow evicting %s yet", s.Via, podList(s, "pod "+s.Object.String()))
	fix = "It counts as an operator's, which may open it after the cordon or once the other pods have left, so the node is drained all the same. " +
		"If it does not open " + drainLimit(s) + ", the node is set aside. See: " + kubectl("describe", "pdb", event.Ref{Namespace: s.Object.Namespace, Name: s.Via})
	return printable.Text(sentence(cause)), printable.Text(fix)
}

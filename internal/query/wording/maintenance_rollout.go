package wording

import (
	"cmp"
	"fmt"
	"regexp"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

var holdTarget = regexp.MustCompile(`^hold-\d+-\w+$`)

// IsHoldTarget reports whether a target is that of a run of holds. It is for readers that do not have the rollout's spec.
func IsHoldTarget(name string) bool { return holdTarget.MatchString(name) }

// HoldsNodes reports whether a rollout has spec.maintenance, or had it before its spec became invalid or it was deleted.
func HoldsNodes(s *state.State, rollout string) bool {
	if r := s.Rollout(rollout); r != nil && r.Invalid == "" {
		return r.Spec.Maintenance != nil
	}
	last := s.LastRun(rollout)
	return last != nil && IsHoldTarget(last.Target.Name)
}

func (s Situation) holdsNodes() bool { return HoldsNodes(s.known(), s.Rollout) }

// ifUpgrade returns the first text if the rollout is known to upgrade nodes. The second has to be true of any rollout.
func (s Situation) ifUpgrade(upgrade, neutral string) string {
	if s.State == nil || s.holdsNodes() {
		return neutral
	}
	return upgrade
}

// maintenanceAdvice rewords the reasons that a maintenance rollout shares with upgrades. It has no
// template and no version, and a hold ignores rollbook.dev/skip, so the usual advice would mislead.
func maintenanceAdvice(s Situation, usual advice) advice {
	switch s.Code {
	case event.Conflict:
		usual.cause = fmt.Sprintf("rollout %s already serves the holds of node %s", s.Via, s.Object.Name)
	case event.UpToDate:
		usual.cause = noHolds(s)
	case event.InProgress:
		usual.cause = "nodes are being drained for a hold, or verified after one" + Prefixed(": ", Names(s.Nodes))
	case event.AlreadyCurrent:
		usual.cause = "nobody wants the node held any more"
	case event.Recording, event.Replacing:
		if s.Phase == event.Upgrading {
			return advice{"the node is ready for its hold, and its hand-over is being written to its claim", "Leave it alone until it is Held."}
		}
	case event.NodeNotReady:
		if s.Phase == event.Failed {
			return advice{"the node is NotReady after its hold", "If it is off, power it on."}
		}
		if s.Phase == event.Verifying {
			return advice{"the node is NotReady after its hold", "It stays out of service until it is Ready. If it is off, power it on. See: kubectl describe node " + nodeArgument(s)}
		}
	case event.DevicesMissing:
		if s.Phase == event.Failed {
			usual.next = "Check the driver and the device plugin. If the devices were taken out on purpose, return the node as it is: " +
				fmt.Sprintf("kubectl annotate node %[1]s %[2]s- && kubectl uncordon %[1]s", nodeArgument(s), v1alpha1.Claim)
		}
	case event.Recordoning:
		usual.next = "It stays cordoned for as long as it has the annotation rollbook.dev/hold or a NodeMaintenance."
	case event.RolloutDeleted:
		usual.next = "Its held nodes stay cordoned. It goes once the others are released or have failed."
	case event.RolloutAborted:
		usual = advice{"the rollout was aborted" + stopReason(s) + ", and takes no new hold" + stillHeld(s), "To go on: " + controlCommand(s, event.Resume)}
		if s.Node != "" {
			usual.cause = "the rollout was aborted, so the node is not drained for its hold"
		}
	}
	return usual
}

func noHolds(s Situation) string {
	routine := s.State.RoutineCounts(s.Rollout)
	selected := routine.Current + routine.Queued
	var deferred []string
	for p := range s.State.Notable(s.Rollout) {
		if selected++; p.Phase == event.Deferred {
			deferred = append(deferred, fmt.Sprintf("%s (%s)", p.Node, p.Reason.Code))
		}
	}
	if selected == 0 {
		return "no node is selected, so none can be held"
	}
	controls := cmp.Or(s.State.RolloutStatus(s.Rollout), &event.RolloutStatus{}).Controls
	return "no node is held" + Prefixed(fmt.Sprintf("; %d %s Deferred: ", len(deferred), Plural(len(deferred), "is", "are")), listNames(deferred, deferredShown)) +
		If(controls.Abort != "" && controls.ExpiredAbort == "", "; the rollout stays aborted until a resume")
}

// afterFailedHold says how a node that has failed in a maintenance rollout gets back into service.
func afterFailedHold(s Situation) string {
	return "the node stays cordoned, and is released if it heals by itself. For more work on it, hold it again. To verify it anew: " + retryCommand(s)
}

// holdNotice is the message of the Event for a node of a maintenance rollout. It is empty if the reason's own message says it all.
func holdNotice(p *event.Progress) string {
	switch {
	case p.Reason.Code == event.Verified:
		return "Rollout " + p.Rollout + " verified node " + p.Node + " after its hold, and releases it."
	case p.Phase.InFlight() && p.Phase != event.Releasing && p.Drain.NoCordon():
		return "Rollout " + p.Rollout + " is claiming node " + p.Node + " for a hold that asks for no cordon."
	case p.Phase.InFlight() && p.Phase != event.Releasing:
		return "Rollout " + p.Rollout + " is draining node " + p.Node + If(p.From == event.Held, " again") + " for a hold."
	}
	return ""
}

package mirror

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/state"
)

// notice is a decision that gets a Kubernetes Event. Its message is built only when
// it is sent, which keeps that work off the engine's goroutine.
type notice struct {
	decision event.Event
	on       corev1.ObjectReference
	reason   string
	warning  bool
}

// noticesOf returns the notices for a batch, given the states before and after it.
func noticesOf(before, after *state.State, batch []event.Event) (notices []notice) {
	// From is empty in a first decision, and also when one stall follows another. Both are
	// detected by comparing with the previous status or progress.
	statuses := map[string]*event.RolloutStatus{}
	rows := map[[2]string]*event.Progress{}
	for _, e := range batch {
		onRollout := func(name, reason string, warning bool) {
			if rollout := after.Rollout(name); rollout != nil {
				notices = append(notices, notice{e, reference(v1alpha1.GroupVersion.String(), "NodeRollout", name, rollout.UID), reason, warning})
			}
		}
		onNode := func(name string, uid event.UID, reason string, warning bool) {
			notices = append(notices, notice{e, reference("v1", "Node", name, uid), reason, warning})
		}
		switch d := e.Body.(type) {
		case *event.Run:
			switch d.Outcome {
			case "":
				onRollout(d.Rollout, "RunStarted", false)
			case event.RunComplete, event.RunSuperseded, event.RunAborted:
				onRollout(d.Rollout, "Run"+string(d.Outcome), false)
			}
		case *event.RolloutStatus:
			was, inBatch := statuses[d.Rollout]
			if !inBatch {
				was = before.RolloutStatus(d.Rollout)
			}
			statuses[d.Rollout] = d
			changed := was == nil || was.UID != d.UID || was.Phase != d.Phase || was.Reason.Code != d.Reason.Code
			if changed && (d.Phase == event.Halted || d.Phase == event.Stalled) {
				onRollout(d.Rollout, string(d.Phase), true)
			} else if changed && d.Reason.Code == event.AwaitingApproval {
				onRollout(d.Rollout, string(d.Reason.Code), false)
			} else if changed && d.Phase == event.Aborted && hasHeldNode(after, d.Rollout) {
				onRollout(d.Rollout, "StillHeld", true)
			}
		case *event.Reverted:
			if d.Count == event.MaxReverts && d.Mark.IsOptional() {
				for rollout := range after.Rollouts.All() {
					onRollout(rollout.Name, string(event.WriteReverted), true)
				}
			}
		case *event.Control:
			if d.Ignored {
				onRollout(d.Rollout, "ControlIgnored", true)
			} else {
				onRollout(d.Rollout, "ControlHeard", false)
			}
		case *event.Progress:
			key := [2]string{d.Rollout, d.Node}
			was := cmp.Or(rows[key], before.Progress.Get(d.Rollout, d.Node))
			rows[key] = d
			if reason, warning := nodeEventReason(was, d, wording.HoldsNodes(after, d.Rollout)); reason != "" {
				onNode(d.Node, d.NodeUID, reason, warning)
				if warning {
					onRollout(d.Rollout, reason, true)
				}
			}
		case *event.NodeLeft:
			switch d.Reason.Code {
			case event.Abandoned:
				onNode(d.Node, d.NodeUID, string(event.Abandoned), true)
			case event.AfterHookLost:
				onRollout(d.Rollout, string(d.Reason.Code), true)
			}
		}
	}
	return notices
}

func hasHeldNode(s *state.State, rollout string) bool {
	for p := range s.Notable(rollout) {
		if p.Phase == event.Held {
			return true
		}
	}
	return false
}

// holdEventReasons replace those that speak of an upgrade, in a maintenance rollout.
var holdEventReasons = map[string]string{"UpgradeStarted": "HoldStarted", "Upgraded": "Released", "UpgradeFailed": "HoldFailed"}

// nodeEventReason returns the reason of the Event for a change to a node's row, or nothing. was is nil if the node is new.
func nodeEventReason(was, is *event.Progress, isHold bool) (reason string, warning bool) {
	code := is.Reason.Code
	if code == event.RequestorFailed && (was == nil || was.Reason.Code != code || was.Reason.Object != is.Reason.Object) {
		return string(code), true
	}
	if is.From == "" && was != nil && code != event.AfterHookRemoved {
		return "", false
	}
	if reason, warning = phaseEventReason(is); isHold {
		reason = cmp.Or(holdEventReasons[reason], reason)
	}
	return reason, warning
}

// phaseEventReason returns the reason of the Event for a node that has
// entered its phase, or nothing if there is no such Event.
func phaseEventReason(p *event.Progress) (reason string, warning bool) {
	code := p.Reason.Code
	switch {
	case code == event.AfterHookRemoved:
		return string(code), true
	case p.Phase == event.Failed:
		return "UpgradeFailed", true
	case p.Phase == event.Held:
		return "Held", false
	case p.Phase == event.Releasing && code == event.Verified:
		return "Upgraded", false
	case p.Phase == event.Releasing && code.DrainGaveUp():
		return string(code), true
	case p.Phase == event.Releasing, p.Phase == event.Verifying:
		// A node can enter these phases by recovering or by being adopted, which is not the start of an upgrade.
	case p.Claimed && p.Phase.InFlight() && !p.From.InFlight():
		return "UpgradeStarted", false
	}
	return "", false
}

func reference(apiVersion, kind, name string, uid event.UID) corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: apiVersion, Kind: kind, Name: name, UID: types.UID(uid)}
}

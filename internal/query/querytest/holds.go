package querytest

import (
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// ZoneLabel is the label by which the budget of Holds groups nodes.
const ZoneLabel = "topology.kubernetes.io/zone"

// HoldTarget is the target of the run that Holds begins.
var HoldTarget = event.Target{Name: "hold-1-9f2c1a"}

// Budget returns a NodeBudget for all nodes.
func Budget(name string, maxUnavailable int) *event.NodeBudget {
	return &event.NodeBudget{Ref: event.Ref{Name: name, UID: UID(name)}, Generation: 1, MaxUnavailable: &event.Amount{Value: maxUnavailable}}
}

// Freeze returns the facts that a budget has a change freeze for the day after Start.
func Freeze(b *event.NodeBudget, reason string) []event.Body {
	frozen := *b
	frozen.Freezes = []event.Freeze{{From: event.TimeOf(Start), Until: event.TimeOf(Start.Add(24 * time.Hour)), Reason: reason}}
	return []event.Body{&frozen, new(frozen.FreezeAt(event.TimeOf(Start)))}
}

// Request returns a NodeMaintenance in the namespace ops that asks for a node to be drained.
func Request(name, node string) *event.NodeMaintenance {
	return &event.NodeMaintenance{
		Ref: event.Ref{Namespace: "ops", Name: name, UID: UID(name)}, Node: node, Requestor: "nic.example.com", Asks: event.DrainRequest{Pods: &event.Selector{}},
	}
}

// ZonedNode returns a Ready node in a zone.
func ZonedNode(name, zone string) *event.Node {
	n := Node(name)
	n.Labels = event.Labels{{Key: ZoneLabel, Value: zone}}
	return n
}

// HeldNode returns a node that the rollout hw has handed over.
func HeldNode(name, zone string, hold event.Hold) *event.Node {
	n := ZonedNode(name, zone)
	n.Marks.Cordoned, n.Marks.Claim = true, &event.Claim{Holders: []event.Holder{{Rollout: "hw", UID: UID("hw"), State: event.StateChanged, Hold: &hold}}}
	if hold.Annotation {
		n.Marks.Hold = "fan"
	}
	return n
}

// HoldStatus returns the status of the rollout hw in its first run.
func HoldStatus(phase event.RolloutPhase, reason event.Reason) *event.RolloutStatus {
	status := RolloutStatus("hw", phase, reason)
	status.Target, status.Digest = HoldTarget, HoldTarget.Name
	return status
}

// Holds adds the maintenance rollout hw, and the NodeBudget fleet, which allows three nodes and two in each zone.
// In zone a, h1 is held for the annotation and h2 for the request ops/nic. In zone b, someone has cordoned h3, and h4 waits for the budget.
func (f *Fixture) Holds() {
	rollout, budget := Rollout("hw"), Budget("fleet", 3)
	rollout.Spec.Groups, rollout.Spec.Maintenance = nil, &event.MaintenanceSpec{NodeMaintenance: true}
	rollout.Spec.MaxUnavailable = event.Amount{Value: 100, Percent: true}
	budget.Topology = []event.DomainLimit{{Key: ZoneLabel, MaxUnavailable: event.Amount{Value: 2}}}
	request, cordoned, wanted := Request("nic", "h2"), ZonedNode("h3", "b"), ZonedNode("h4", "b")
	cordoned.Marks.Cordoned, wanted.Marks.Hold = true, "disk"
	f.Append(&event.View{Kind: event.NodeBudgets, Synced: true}, &event.View{Kind: event.NodeMaintenances, Synced: true}, rollout, budget, request,
		HeldNode("h1", "a", event.Hold{Annotation: true}), HeldNode("h2", "a", event.Hold{Requests: []event.UID{request.UID}}), cordoned, wanted)
	f.Append(
		&event.Run{Rollout: "hw", Number: 1, Target: HoldTarget, Started: event.TimeOf(Start)},
		Progress("hw", "h1", event.Held, event.Reason{Code: event.OnHold, Detail: "fan"}),
		Progress("hw", "h2", event.Held, event.Reason{Code: event.HeldForRequest, Object: request.Ref, Via: request.Requestor}),
		Progress("hw", "h3", event.Current, event.NoReason),
		Progress("hw", "h4", event.Pending, event.Queued.Reason()),
		HoldStatus(event.RolloutWaiting, event.AtBudgetLimit(budget.Ref, event.BudgetScope{Budget: budget.Name}, 3)),
	)
}

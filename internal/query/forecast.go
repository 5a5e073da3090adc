package query

import (
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/forecast"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/state"
)

// Plan is what a rollout would do, as plan prints it.
type Plan struct {
	Name   string     `json:"name"`
	Mode   event.Mode `json:"mode"`
	Target string     `json:"target"`
	Images []string   `json:"images,omitempty"`
	// Blocked is set if a finding blocks.
	Blocked bool `json:"blocked"`
	// Selected nodes are Current, Outdated or Deferred.
	Selected  int           `json:"selected"`
	Current   int           `json:"current"`
	Outdated  int           `json:"outdated"`
	Deferred  int           `json:"deferred"`
	Batches   int           `json:"batches"`
	Evictions int           `json:"evictions"`
	Nodes     []PlanNode    `json:"nodes"`
	Findings  []PlanFinding `json:"findings"`
}

// PlanNode is a node that is not Current.
type PlanNode struct {
	Name   string          `json:"name"`
	Phase  event.NodePhase `json:"phase"`
	Reason event.Code      `json:"reason,omitempty"`
	// Batch is 0 for a node that has started already, or would not.
	Batch int    `json:"batch,omitempty"`
	Wave  string `json:"wave,omitempty"`
	// Domains are the node's values for the keys of spec.topology, in order.
	Domains   []string `json:"domains,omitempty"`
	Evictions int      `json:"evictions"`
}

// PlanFinding is something that would block the rollout, leave nodes out of it, or make it wait.
type PlanFinding struct {
	Effect  forecast.Effect `json:"effect"`
	Reason  event.Code      `json:"reason"`
	Message string          `json:"message"`
	Fix     string          `json:"fix,omitempty"`
	Nodes   []string        `json:"nodes,omitempty"`
	Pods    []string        `json:"pods,omitempty"`
}

// DescribeForecast puts a forecast into words. s is the state that it was made from.
func DescribeForecast(s *state.State, f forecast.Forecast) Plan {
	spec := s.Rollout(f.Rollout).Spec
	plan := Plan{
		Name: f.Rollout, Mode: spec.Mode, Target: f.Target.Name, Selected: f.Current + len(f.Nodes), Current: f.Current,
		Images: wording.TargetImages(f.Target), Nodes: []PlanNode{}, Findings: []PlanFinding{},
	}
	for _, p := range f.Nodes {
		node := PlanNode{Name: p.Node.Name, Phase: p.Phase, Reason: p.Reason, Batch: p.Batch, Wave: p.Wave, Evictions: p.Evictions}
		for _, topology := range spec.Topology {
			node.Domains = append(node.Domains, p.Node.Domain(topology.Key))
		}
		if p.Phase == event.Deferred {
			plan.Deferred++
		} else {
			plan.Outdated++
		}
		plan.Nodes, plan.Batches, plan.Evictions = append(plan.Nodes, node), max(plan.Batches, p.Batch), plan.Evictions+p.Evictions
	}
	for _, found := range f.Findings {
		// A rollout that would upgrade no node at all counts as blocked. rollbook wait also treats that as a failure.
		if found.Effect == forecast.Defers && plan.Deferred == plan.Selected {
			found.Effect = forecast.Blocks
		}
		at := wording.Situation{Reason: found.Reason, Rollout: f.Rollout, Node: found.Node, Pods: found.Pods, State: s}
		if found.Node == "" || found.Reason.Code == event.WaitingForPods {
			at.Nodes = found.Nodes
		}
		cause, fix := at.Forecast()
		plan.Findings = append(plan.Findings, PlanFinding{
			Effect: found.Effect, Reason: found.Reason.Code, Message: cause, Fix: fix,
			Nodes: found.Nodes, Pods: wording.RefNames(found.Pods),
		})
		plan.Blocked = plan.Blocked || found.Effect == forecast.Blocks
	}
	return plan
}

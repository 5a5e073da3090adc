package query

import (
	"k8s.io/apimachinery/pkg/util/sets"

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
	// NextChange is set if no node is outdated, and something would block the next change.
	NextChange *PlanNextChange `json:"nextChange,omitempty"`
}

// PlanNextChange is what would block a new target, if the cluster were then as it is now.
type PlanNextChange struct {
	// BlockedNodes counts the nodes that have a blocker of their own. A limit that is used up is none.
	BlockedNodes int           `json:"blockedNodes"`
	Findings     []PlanFinding `json:"findings"`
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
		plan.Findings = append(plan.Findings, describeFinding(s, f.Rollout, found))
		plan.Blocked = plan.Blocked || found.Effect == forecast.Blocks
	}
	if len(f.NextChange) > 0 {
		plan.NextChange = describeNextChange(s, f)
	}
	return plan
}

func describeNextChange(s *state.State, f forecast.Forecast) *PlanNextChange {
	next, blocked := &PlanNextChange{}, sets.New[string]()
	for _, found := range f.NextChange {
		next.Findings = append(next.Findings, describeFinding(s, f.Rollout, found))
		if found.Node != "" {
			blocked.Insert(found.Nodes...)
		}
	}
	next.BlockedNodes = blocked.Len()
	return next
}

func describeFinding(s *state.State, rollout string, found forecast.Finding) PlanFinding {
	at := wording.Situation{Reason: found.Reason, Rollout: rollout, Node: found.Node, Pods: found.Pods, State: s}
	if found.Node == "" || found.Reason.Code == event.WaitingForPods {
		at.Nodes = found.Nodes
	}
	cause, fix := at.Forecast()
	if found.Reason.Code == event.DisruptionBudget && found.Effect == forecast.Waits {
		cause, fix = at.ForecastOperatorsBudget()
	}
	return PlanFinding{Effect: found.Effect, Reason: found.Reason.Code, Message: cause, Fix: fix, Nodes: found.Nodes, Pods: wording.RefNames(found.Pods)}
}

package query

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner"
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
	Effect  planner.Effect `json:"effect"`
	Reason  event.Code     `json:"reason"`
	Message string         `json:"message"`
	Fix     string         `json:"fix,omitempty"`
	Nodes   []string       `json:"nodes,omitempty"`
	Pods    []string       `json:"pods,omitempty"`
}

// DescribeForecast puts a forecast into words. s is the state that it was made from.
func DescribeForecast(s *state.State, f planner.Forecast) Plan {
	spec := s.Rollout(f.Rollout).Spec
	plan := Plan{
		Name: f.Rollout, Mode: spec.Mode, Target: f.Target.Name, Selected: f.Current + len(f.Nodes), Current: f.Current,
		Images: imagesOf(f.Target), Nodes: []PlanNode{}, Findings: []PlanFinding{},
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
		// As for wait: a rollout that would reach no node at all has not worked.
		if found.Effect == planner.Defers && plan.Deferred == plan.Selected {
			found.Effect = planner.Blocks
		}
		at := situation{Reason: found.Reason, rollout: f.Rollout, node: found.Node, pods: found.Pods, state: s}
		if found.Node == "" || found.Reason.Code == event.WaitingForPods {
			at.nodes = found.Nodes
		}
		a := at.ahead()
		plan.Findings = append(plan.Findings, PlanFinding{
			Effect: found.Effect, Reason: found.Reason.Code, Message: Plain(sentence(a.cause)), Fix: Plain(a.next),
			Nodes: found.Nodes, Pods: refNames(found.Pods),
		})
		plan.Blocked = plan.Blocked || found.Effect == planner.Blocks
	}
	return plan
}

// ahead words a reason that has yet to arise, for a rollout that is still a file.
func (s situation) ahead() advice {
	a := s.advice()
	switch s.Code {
	case event.EmptyDir:
		a.next = "Move such pods, or set spec.drain.deleteEmptyDirData: true to let their data go."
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
		a.next = "No node starts until spec.paused is false: " + s.control(event.Resume)
	case event.MaxUnavailable:
		a.next = "Bring those nodes back into service, or raise spec.maxUnavailable."
	case event.TopologyLimit:
		a.next = "Bring those nodes back into service, or raise that limit in spec.topology."
	case event.NotDrained:
		a.cause = "the nodes still run " + s.podList("")
	case event.NoValidator:
		a = advice{"no pod of spec.validation.pods is on the node now", "One must be there and Ready after the upgrade, or the node fails at readyTimeout. Check the selector."}
	case event.Soaking:
		w, _ := s.wave()
		a = advice{cause: fmt.Sprintf("after wave %s, its nodes must stay healthy for %s", s.Via, span(w.Soak))}
	case event.AwaitingApproval:
		a = advice{"after wave " + s.Via + ", the rollout waits for approval", "To go on then: " + s.control(event.Promote)}
	case event.CheckingGates:
		for _, gate := range s.spec().Gates {
			if gate.Name == s.Via {
				a = advice{cause: fmt.Sprintf("gate %s (%s) must pass whenever a node starts; it was not asked", gate.Name, cmp.Or(gate.Host, string(gate.Kind)))}
			}
		}
	}
	return a
}

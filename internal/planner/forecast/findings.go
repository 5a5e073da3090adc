package forecast

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner"
	"github.com/rollbook/rollbook/internal/planner/admit"
	"github.com/rollbook/rollbook/internal/planner/drain"
	"github.com/rollbook/rollbook/internal/planner/explain"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// Effect is what a finding does to a rollout.
type Effect string

// The effects, most serious first.
const (
	// Blocks keeps the rollout from completing until a person acts.
	Blocks Effect = "Blocks"
	// Defers leaves nodes out of a rollout that still completes.
	Defers Effect = "Defers"
	// Warns is a harm or a stall that may come, and that plan cannot be sure of.
	Warns Effect = "Warns"
	// Waits is a wait that the spec asks for, or one that ends by itself.
	Waits Effect = "Waits"
)

// Finding is a reason, with all the pods and nodes that have it. The reason's details are those of the first.
type Finding struct {
	explain.Explanation
	Effect Effect
	// Node is the first node that has the reason. It is empty if the reason is the rollout's.
	Node string
}

// inspector collects one rollout's findings.
type inspector struct {
	s        *state.State
	rollout  *planner.Rollout
	findings []Finding
	index    map[findingKey]int
	room     *drain.Room
}

// findingKey has the effect, because one PodDisruptionBudget may count as an operator's for only some of its pods.
type findingKey struct {
	effect Effect
	reason event.Reason
}

func newInspector(s *state.State, r *planner.Rollout) *inspector {
	return &inspector{s: s, rollout: r, index: map[findingKey]int{}, room: drain.NewRoom(s)}
}

// find adds a node and its pods to the finding that has the same fix, or begins a new one.
func (in *inspector) find(effect Effect, why event.Reason, nodeName string, pods ...event.Ref) *Finding {
	key := event.Reason{Code: why.Code, Cause: why.Cause, Via: why.Via}
	switch {
	case nodeName == "":
		key = why
	case why.Code.Subject() == event.AboutPDBs || why.Code == event.NoRoom && why.Via != "":
		key.Object.Namespace = why.Object.Namespace
	}
	at, known := in.index[findingKey{effect, key}]
	if !known {
		at, in.index[findingKey{effect, key}] = len(in.findings), len(in.findings)
		in.findings = append(in.findings, Finding{Explanation: explain.Explanation{Reason: why}, Effect: effect, Node: nodeName})
	}
	f := &in.findings[at]
	if nodeName != "" && (len(f.Nodes) == 0 || f.Nodes[len(f.Nodes)-1] != nodeName) {
		f.Nodes = append(f.Nodes, nodeName)
	}
	f.Pods = append(f.Pods, pods...)
	return f
}

func (in *inspector) sorted() []Finding {
	effects := []Effect{Blocks, Defers, Warns, Waits}
	return slices.SortedStableFunc(slices.Values(in.findings), func(a, b Finding) int {
		return cmp.Compare(slices.Index(effects, a.Effect), slices.Index(effects, b.Effect))
	})
}

// findStalls finds all that would stall the rollout. Its status would name only the first.
func (in *inspector) findStalls() {
	r := in.rollout
	stalls := slices.Concat([]event.Reason{r.Fault, r.Unknown}, r.Target.Faults, r.EmptyGroups(in.s))
	if r.Deleting {
		stalls = append(stalls, event.RolloutDeleted.Reason())
	}
	if r.Aborted() {
		stalls = append(stalls, event.RolloutAborted.Reason())
	}
	for _, why := range stalls {
		if why != event.NoReason {
			in.find(Blocks, why, "")
		}
	}
}

// findWaits finds what every start has to wait for. No gate is asked.
func (in *inspector) findWaits() {
	r := in.rollout
	if r.Spec.Paused {
		in.find(Waits, event.RolloutPaused.Reason(), "")
	}
	if why := r.ClosedWindow(in.s); why != event.NoReason {
		in.find(Waits, why, "")
	}
	if r.Spec.Prepare != nil {
		in.find(Waits, event.Preparing.Reason(), "")
	}
	for _, hook := range r.Spec.Hooks {
		if hook.Before.Exists() {
			in.find(Waits, event.Reason{Code: event.BeforeHook, Via: hook.Name}, "")
		}
		if hook.After.Exists() {
			in.find(Waits, event.Reason{Code: event.AfterHook, Via: hook.Name}, "")
		}
	}
	if r.Spec.Drain.Delay > 0 && r.Policy.Evicts {
		in.find(Waits, event.DrainDelay.Reason(), "")
	}
	for _, gate := range r.Spec.Gates {
		in.find(Waits, event.Reason{Code: event.CheckingGates, Via: gate.Name}, "")
	}
}

// inspect finds what would block or delay a node, and fills n in. It returns nil if the node would not be started.
func (in *inspector) inspect(d *node.Desired, n *Node) *queued {
	v, why := d.View, d.Row.Reason
	switch {
	case d.Row.Phase == event.Deferred:
		effect := Defers
		if why.Code.StallsRollout() {
			effect = Blocks
		}
		if n.Reason = why.Code; why != in.rollout.Fault {
			in.find(effect, why, v.Node.Name)
		}
		return nil
	case d.Row.Phase == event.Failed && d.Offer == nil:
		n.Reason = why.Code
		in.find(Blocks, why, v.Node.Name)
		return nil
	case why.Code == event.AwaitingRollout || d.Row.Phase == event.Held:
		in.find(Waits, why, v.Node.Name)
		return nil
	}
	if d.Row.BrokenBefore && d.Row.Phase == event.Pending {
		in.find(Waits, event.BrokenBefore.Reason(), v.Node.Name)
	}
	in.inspectPods(v, n)
	switch {
	case d.Offer != nil:
		q := &queued{Candidate: admit.NewCandidate(v, &d.Row, *d.Offer), view: v, result: n, hindrance: admit.PDBClosedForGood}
		if !q.IsLastResort() {
			q.hindrance = q.Hindrance(v, in.room)
		}
		return q
	case d.Row.Phase == event.Pending:
		// It starts when its obstacle is gone. The others do not wait for that, so it goes last.
		offer := node.Offer{Urgent: in.rollout.Method.Plan(v).Urgent != event.NoReason}
		return &queued{Candidate: admit.NewCandidate(v, &d.Row, offer), view: v, result: n, hindrance: admit.PDBClosedForGood + 1}
	}
	return nil
}

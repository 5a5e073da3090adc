package query

import (
	"cmp"
	"strconv"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query/wording"
)

const blockersListed = 100

// blockersOf returns the things that a node waits for, and how many more there are. s.State must not be nil.
func blockersOf(s wording.Situation) (listed []client.Blocker, unlisted int) {
	listed = append([]client.Blocker{}, namedBlockers(s)...)
	if s.Code == event.RolloutAborted || s.Code == event.RolloutPaused {
		// These name the nodes that are still held, which are in no other node's way.
		s.Nodes = nil
	}
	unlisted = max(0, len(listed)+len(s.Pods)+len(s.Nodes)-blockersListed)
	for _, pod := range s.Pods[:min(len(s.Pods), blockersListed-len(listed))] {
		listed = append(listed, podBlocker(s, pod))
	}
	for _, node := range s.Nodes[:min(len(s.Nodes), blockersListed-len(listed))] {
		listed = append(listed, nodeBlocker(s, node))
	}
	for i := range listed {
		listed[i].Detail = printable.Text(listed[i].Detail)
	}
	return listed, unlisted
}

// namedBlockers returns the things that the reason's own fields name.
func namedBlockers(s wording.Situation) []client.Blocker {
	one := func(kind, name, detail string) []client.Blocker {
		return []client.Blocker{{Kind: kind, Name: name, Detail: detail}}
	}
	object := func(kind string) []client.Blocker {
		return []client.Blocker{{Kind: kind, Namespace: s.Object.Namespace, Name: s.Object.Name, Detail: wording.Quote(s.Detail)}}
	}
	limit := strconv.Itoa(s.Count)
	code := s.Code
	if code.DescribesCause() {
		code = cmp.Or(s.Cause, code)
	}
	switch about := code.Subject(); {
	case about == event.AboutPDBs && s.Object.Name != "":
		return append(pdbBlockers(s), podBlocker(s, s.Object))
	case about == event.AboutJob && s.Object.Name != "":
		return object("Job")
	case about == event.AboutDaemonSet && s.Object.Name != "":
		return object("DaemonSet")
	case about == event.AboutNodeBudget:
		return budgetBlockers(s)
	case about == event.AboutRequest || code == event.OnHold:
		return holdBlockers(s)
	case about == event.AboutNode:
		return one("Node", s.Node, string(code))
	case about == event.AboutWave:
		return one("Wave", s.Via, "")
	case about == event.AboutOtherRollout:
		return one("NodeRollout", s.Via, "")
	}
	switch code {
	case event.GateClosed:
		return one("Gate", s.Via, wording.Quote(s.Detail))
	case event.OutsideWindow:
		return one("Window", "windows", wording.If(s.Until != 0, "opens "+s.NextWindow()))
	case event.MaxParallel:
		return one("Limit", "maxParallel", limit)
	case event.MaxUnavailable:
		return one("Limit", "maxUnavailable", limit)
	case event.MaxFailed:
		return one("Limit", "maxFailed", limit)
	case event.TopologyLimit:
		return one("Limit", "topology.maxUnavailable", limit+" for "+s.Domain())
	case event.WorkloadLimit, event.ReplicasNotBack:
		return append(one("Limit", "workloads.maxUnavailable", limit+" for "+s.Workload().String()), podBlocker(s, s.Object))
	case event.GangNeedsRoom, event.GangTooLarge:
		return one("Limit", s.Limit().Field, strconv.Itoa(s.Limit().Nodes))
	case event.Unschedulable:
		return append(pdbBlockers(s), objectBlocker(s)...)
	case event.AnotherDomain:
		return one("Limit", "topology.oneAtATime", s.Domain())
	case event.RolloutPaused, event.RolloutAborted:
		return one("NodeRollout", s.Rollout, wording.StoppedBy(s))
	case event.VolumeInUse:
		return one("Volume", printable.Text(s.Via), "in use")
	case event.Adopted:
		if now, unwell := s.CurrentProblem(); unwell {
			return namedBlockers(now)
		}
	case event.NodeNotReady:
		return append(one("Node", s.Node, "NotReady"), objectBlocker(s)...)
	}
	return objectBlocker(s)
}

// objectBlocker returns the reason's Object. For some codes that can be a node, a pod,
// a DaemonSet or a Job, so its kind is looked up in the state.
func objectBlocker(s wording.Situation) []client.Blocker {
	ref := s.Object
	switch {
	case ref.Name == "":
		return nil
	case ref.Namespace == "" && s.State.Node(ref.Name) != nil:
		return []client.Blocker{nodeBlocker(s, ref.Name)}
	case ref.Namespace == "":
		return nil
	}
	b := podBlocker(s, ref)
	if s.State.Pods.Get(ref.Namespace, ref.Name) == nil {
		if s.State.DaemonSets.Get(ref.Namespace, ref.Name) != nil {
			b.Kind = "DaemonSet"
		} else if s.Code == event.Refused && s.RefusedAction().OnJob() || s.Via == event.ViaPrepareJob {
			b.Kind = "Job"
		}
	}
	b.Detail = cmp.Or(wording.Quote(s.Detail), b.Detail)
	return []client.Blocker{b}
}

func pdbBlockers(s wording.Situation) (budgets []client.Blocker) {
	for _, name := range s.PDBNames() {
		b := client.Blocker{Kind: "PodDisruptionBudget", Namespace: s.Object.Namespace, Name: name}
		if budget := s.State.Budgets.Get(b.Namespace, name); budget != nil {
			b.Detail = "allows " + wording.Count(budget.Allowed, "disruption")
		}
		budgets = append(budgets, b)
	}
	return budgets[:min(len(budgets), blockersListed-1)]
}

func podBlocker(s wording.Situation, ref event.Ref) client.Blocker {
	b := client.Blocker{Kind: "Pod", Namespace: ref.Namespace, Name: ref.Name}
	switch pod := s.State.Pods.Get(ref.Namespace, ref.Name); {
	case pod == nil:
	case pod.Terminating:
		b.Detail = "terminating"
	case !pod.Ready:
		b.Detail = "not Ready" + wording.Prefixed(": ", wording.Quote(pod.Problem))
	}
	return b
}

// nodeBlocker includes the other node's own phase and reason, because that is the user's next question.
func nodeBlocker(s wording.Situation, name string) client.Blocker {
	b, p := client.Blocker{Kind: "Node", Name: name}, s.State.Progress.Get(s.Rollout, name)
	if n := s.State.Node(name); n != nil && s.Code == event.NodeBudgetLimit && (p == nil || !p.Claimed) {
		return unavailableBlocker(s, n)
	}
	if p != nil {
		b.Detail = string(p.Phase) + wording.Situation{Reason: p.Reason, Rollout: s.Rollout, Node: name, Phase: p.Phase, State: s.State}.Suffix()
	}
	return b
}

package query

import (
	"cmp"
	"strconv"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
)

const blockersListed = 100

// blockers returns the things that a node waits for, and how many more there are. s has a state.
func (s situation) blockers() (listed []client.Blocker, unlisted int) {
	listed = append([]client.Blocker{}, s.named()...)
	unlisted = max(0, len(listed)+len(s.pods)+len(s.nodes)-blockersListed)
	for _, pod := range s.pods[:min(len(s.pods), blockersListed-len(listed))] {
		listed = append(listed, s.podBlocker(pod))
	}
	for _, node := range s.nodes[:min(len(s.nodes), blockersListed-len(listed))] {
		listed = append(listed, s.nodeBlocker(node))
	}
	for i := range listed {
		listed[i].Detail = Plain(listed[i].Detail)
	}
	return listed, unlisted
}

// named returns what the reason's own fields name.
func (s situation) named() []client.Blocker {
	one := func(kind, name, detail string) []client.Blocker {
		return []client.Blocker{{Kind: kind, Name: name, Detail: detail}}
	}
	object := func(kind string) []client.Blocker {
		return []client.Blocker{{Kind: kind, Namespace: s.Object.Namespace, Name: s.Object.Name, Detail: quoted(s.Detail)}}
	}
	limit := strconv.Itoa(s.Count)
	code := s.Code
	if code.DescribesCause() {
		code = cmp.Or(s.Cause, code)
	}
	switch about := code.Subject(); {
	case about == event.AboutPDBs && s.Object.Name != "":
		return append(s.budgetBlockers(), s.podBlocker(s.Object))
	case about == event.AboutJob && s.Object.Name != "":
		return object("Job")
	case about == event.AboutDaemonSet && s.Object.Name != "":
		return object("DaemonSet")
	case about == event.AboutNode:
		return one("Node", s.node, string(code))
	case about == event.AboutWave:
		return one("Wave", s.Via, "")
	case about == event.AboutOtherRollout:
		return one("NodeRollout", s.Via, "")
	}
	switch code {
	case event.GateClosed:
		return one("Gate", s.Via, quoted(s.Detail))
	case event.OutsideWindow:
		return one("Window", "windows", when(s.Until != 0, "opens "+s.opening()))
	case event.MaxParallel:
		return one("Limit", "maxParallel", limit)
	case event.MaxUnavailable:
		return one("Limit", "maxUnavailable", limit)
	case event.MaxFailed:
		return one("Limit", "maxFailed", limit)
	case event.TopologyLimit:
		return one("Limit", "topology.maxUnavailable", limit+" for "+s.domain())
	case event.AnotherDomain:
		return one("Limit", "topology.oneAtATime", s.domain())
	case event.RolloutPaused, event.RolloutAborted:
		return one("NodeRollout", s.rollout, s.lastAsked())
	case event.VolumeInUse:
		return one("Volume", Plain(s.Via), "in use")
	case event.Adopted:
		if now, unwell := s.unwell(); unwell {
			return now.named()
		}
	case event.NodeNotReady:
		return append(one("Node", s.node, "NotReady"), s.objectBlocker()...)
	}
	return s.objectBlocker()
}

// objectBlocker tells the kind of the reason's Object, which for some codes can be one of several.
func (s situation) objectBlocker() []client.Blocker {
	ref := s.Object
	switch {
	case ref.Name == "":
		return nil
	case ref.Namespace == "" && s.state.Node(ref.Name) != nil:
		return []client.Blocker{s.nodeBlocker(ref.Name)}
	case ref.Namespace == "":
		return nil
	}
	b := s.podBlocker(ref)
	if s.state.Pods.Get(ref.Namespace, ref.Name) == nil {
		if s.state.DaemonSets.Get(ref.Namespace, ref.Name) != nil {
			b.Kind = "DaemonSet"
		} else if s.Code == event.Refused && s.RefusedAction().OnJob() {
			b.Kind = "Job"
		}
	}
	b.Detail = cmp.Or(quoted(s.Detail), b.Detail)
	return []client.Blocker{b}
}

func (s situation) budgetBlockers() (budgets []client.Blocker) {
	for _, name := range s.PDBNames() {
		b := client.Blocker{Kind: "PodDisruptionBudget", Namespace: s.Object.Namespace, Name: name}
		if budget := s.state.Budgets.Get(b.Namespace, name); budget != nil {
			b.Detail = "allows " + Count(budget.Allowed, "disruption")
		}
		budgets = append(budgets, b)
	}
	return budgets[:min(len(budgets), blockersListed-1)]
}

func (s situation) podBlocker(ref event.Ref) client.Blocker {
	b := client.Blocker{Kind: "Pod", Namespace: ref.Namespace, Name: ref.Name}
	switch pod := s.state.Pods.Get(ref.Namespace, ref.Name); {
	case pod == nil:
	case pod.Terminating:
		b.Detail = "terminating"
	case !pod.Ready:
		b.Detail = "not Ready" + after(": ", quoted(pod.Problem))
	}
	return b
}

// nodeBlocker says what holds the other node up in its turn, which is what the asker wants to know next.
func (s situation) nodeBlocker(name string) client.Blocker {
	b := client.Blocker{Kind: "Node", Name: name}
	if p := s.state.Progress.Get(s.rollout, name); p != nil {
		b.Detail = string(p.Phase) + because(situation{Reason: p.Reason, rollout: s.rollout, node: name, phase: p.Phase, state: s.state})
	}
	return b
}

func (s situation) lastAsked() (text string) {
	verb := event.Pause
	if s.Code == event.RolloutAborted {
		verb = event.Abort
	}
	for _, c := range s.state.Controls.Get("", s.rollout) {
		if c.Request.Verb == verb && !c.Ignored {
			text = ControlText(c)
		}
	}
	return text
}

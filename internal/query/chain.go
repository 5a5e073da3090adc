package query

import (
	"cmp"
	"slices"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/explain"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/state"
)

// RootReason returns the reason at the end of a rollout's chain of waits.
func RootReason(s *state.State, rollout string) event.Code {
	return explain.New(s, rollout).RolloutChain().Root().Reason.Code
}

func (e explainer) waits(links []explain.Link) (waits wording.Chain) {
	for _, l := range links {
		at := wording.Situation{Reason: l.Reason, Rollout: l.Rollout, Node: l.Node, Phase: l.Phase, Pods: l.Pods, Nodes: l.Nodes, State: e.state}
		waits = append(waits, wording.Wait{Situation: at, Replica: l.Replica})
	}
	return waits
}

// told returns the part of a chain that a message tells. While the work behind a wait goes well, that is only the wait itself.
// Otherwise each step of a healthy run would change the status of its rollout, and of all those that wait for it.
func (e explainer) told(c explain.Chain) wording.Chain {
	// A Deferred node is left out, and does not wait.
	if c.UnderWay || c.Links[0].Phase == event.Deferred {
		return e.waits(c.Links[:1])
	}
	return e.waits(c.Links)
}

// describeChain returns the things that a rollout's chain passes through.
func (e explainer) describeChain(c explain.Chain) (links []client.Link) {
	if c.Root().Reason.Code == event.UpToDate {
		return nil
	}
	waits, rollout := e.waits(c.Links), e.name
	for i, w := range waits {
		if c.Links[i].Aside {
			continue
		}
		start, reason := len(links), string(w.Code)
		if status := e.state.RolloutStatus(w.Rollout); status != nil && w.Rollout != rollout && !w.Replica {
			rollout = w.Rollout
			links = append(links, client.Link{Kind: "NodeRollout", Name: rollout, Reason: string(status.Reason.Code), Text: string(status.Phase)})
		}
		if w.Node != "" {
			links = append(links, client.Link{Kind: "Node", Name: w.Node, Reason: reason, Text: string(w.Phase)})
		}
		for _, b := range chainBlockers(w, i == len(waits)-1) {
			links = append(links, client.Link{Kind: b.Kind, Namespace: b.Namespace, Name: b.Name, Reason: reason, Text: b.Detail})
		}
		if len(links) == 0 && i == len(waits)-1 {
			// The cause lies in the rollout itself, as with a spec that is not valid.
			links = append(links, client.Link{Kind: "NodeRollout", Name: rollout, Reason: reason})
		}
		if len(links) > start {
			links[len(links)-1].Text = waits.Clause(i)
		}
	}
	return links
}

// chainBlockers returns the things that one wait names, without those for which the chain has links of their own.
func chainBlockers(w wording.Wait, isRoot bool) []client.Blocker {
	if w.Replica {
		return []client.Blocker{podBlocker(w.Situation, w.Object)}
	}
	named, _ := blockersOf(wording.Situation{Reason: w.Reason, Rollout: w.Rollout, Node: w.Node, Pods: w.Pods[:min(len(w.Pods), 1)], State: w.State})
	if spec := w.Spec(); w.Code.Subject() == event.AboutJob && w.Via != "" && spec.Hook(w.Via).Name != "" {
		named = append([]client.Blocker{{Kind: "Hook", Name: w.Via}}, named...)
	}
	code := cmp.Or(w.Cause, w.Code)
	return slices.DeleteFunc(named, func(b client.Blocker) bool {
		switch b.Kind {
		case "Node":
			return !isRoot || b.Name == w.Node
		case "NodeRollout":
			return !isRoot
		case "Pod":
			// The pod that a budget protects is not what is wrong.
			return !isRoot || code.Subject() == event.AboutPDBs
		}
		return false
	})
}

package notify

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/state"
)

// message is what there is to say about one decision, as plain text.
type message struct {
	Event   event.NotifyEvent `json:"event"`
	Rollout string            `json:"rollout"`
	At      time.Time         `json:"at"`
	// Nodes are the node that failed, or those that a run upgraded.
	Nodes   nodeList `json:"nodes,omitzero"`
	Cause   string   `json:"cause"`
	Command string   `json:"command"`
	// Folded counts the earlier messages that this one stands for, and FoldedNodes has their Nodes.
	Folded      int      `json:"folded,omitzero"`
	FoldedNodes nodeList `json:"foldedNodes,omitzero"`
}

// newMessage words a notification. view is a state from after it. If the rollout has moved on
// or is gone by then, the cause has only what the decision itself says.
func newMessage(n notification, view *state.State) message {
	m := message{Event: n.kind, Rollout: n.rollout, At: n.decision.Time.UTC(), Command: "rollbook status " + n.rollout}
	switch d := n.decision.Body.(type) {
	case *event.RolloutStatus:
		m.Cause = query.Notice(view, d)
	case *event.Progress:
		m.Nodes, m.Command = listOf(d.Node), "rollbook why "+d.Node
		m.Cause = wording.Situation{Reason: d.Reason, Rollout: d.Rollout, Node: d.Node, Phase: d.Phase, State: view}.Message()
	case *event.Run:
		m.Cause = wording.Notice(view, d)
		if n.kind == event.NotifyStarted {
			m.Cause += nodesToDo(view, d)
			break
		}
		m.Nodes, m.Command = listOf(n.upgraded...), fmt.Sprintf("rollbook replay %s --run %d", n.rollout, d.Number)
		m.Cause += nodesDone(d, m.Nodes, n.countIsExact) + nodesLeftOut(view, n.rollout)
	}
	m.Cause = printable.Clip(m.Cause, maxCause)
	return m
}

func nodesToDo(view *state.State, run *event.Run) string {
	if last := view.LastRun(run.Rollout); last == nil || last.Number != run.Number {
		return ""
	}
	var nodes nodeList
	for p := range view.Progress.In(run.Rollout) {
		if p.Phase != event.Current && p.Phase != event.Deferred {
			nodes.add(listOf(p.Node))
		}
	}
	verb := "upgrade"
	if wording.IsHoldTarget(run.Target.Name) {
		verb = "hold"
	}
	return wording.If(nodes.Count > 0, fmt.Sprintf(" It has %s to %s: %s.", wording.Count(nodes.Count, "node"), verb, nodes))
}

func nodesDone(run *event.Run, nodes nodeList, countIsExact bool) string {
	did := " It upgraded "
	if wording.IsHoldTarget(run.Target.Name) {
		did = " It held and returned "
	}
	if nodes.Count == 0 {
		return wording.If(countIsExact, did+"no node.")
	}
	return did + fmt.Sprintf("%s%s: %s.", wording.If(!countIsExact, "at least "), wording.Count(nodes.Count, "node"), nodes)
}

func nodesLeftOut(view *state.State, rollout string) string {
	var nodes nodeList
	for p := range view.Notable(rollout) {
		if p.Phase == event.Deferred || p.Phase == event.Failed {
			nodes.add(listOf(fmt.Sprintf("%s (%s)", p.Node, p.Reason.Code)))
		}
	}
	return wording.If(nodes.Count > 0, fmt.Sprintf(" It left out %s: %s.", wording.Count(nodes.Count, "node"), nodes))
}

const namesKept = 5

// nodeList is a number of nodes, with the names of the first few.
type nodeList struct {
	Names []string `json:"names"`
	Count int      `json:"count"`
}

func listOf(names ...string) nodeList {
	return nodeList{slices.Clone(names[:min(len(names), namesKept)]), len(names)}
}

// add counts a node again only if its name is not among those kept.
func (l *nodeList) add(other nodeList) {
	l.Count += other.Count
	for _, name := range other.Names {
		if slices.Contains(l.Names, name) {
			l.Count--
		} else if len(l.Names) < namesKept {
			l.Names = append(slices.Clip(l.Names), name)
		}
	}
}

func (l nodeList) String() string {
	if more := l.Count - len(l.Names); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(l.Names, ", "), more)
	}
	return wording.Names(l.Names)
}

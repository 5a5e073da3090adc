package audit

import (
	"cmp"
	"fmt"
	"reflect"

	"github.com/rollbook/rollbook/internal/event"
)

// Comparison compares a snapshot, which is the controller's own state, with the state that the audit has rebuilt.
type Comparison struct {
	auditor *Auditor
	seen    inventory
	problem string
}

// inventory counts objects. Its field names are printed in findings.
type inventory struct{ nodes, pods, daemonSets, rollouts, rows, patches, nodeBudgets, freezes, requests int }

// Compare starts a comparison with a snapshot that was taken after the last event applied.
func (a *Auditor) Compare() *Comparison {
	a.commands.endBatch()
	return &Comparison{auditor: a}
}

// Add compares the snapshot's next event.
func (c *Comparison) Add(e event.Event) {
	a := c.auditor
	switch b := e.Body.(type) {
	case *event.Node:
		n := a.findNode(b.Ref)
		c.compare(&c.seen.nodes, n != nil && reflect.DeepEqual(n.Node, b), "node", b.Ref)
	case *event.Pod:
		p := a.pods[b.UID]
		c.compare(&c.seen.pods, p != nil && reflect.DeepEqual(p.Pod, b), "pod", b.Ref)
	case *event.DaemonSet:
		c.compare(&c.seen.daemonSets, reflect.DeepEqual(a.daemonSets[b.UID], b), "DaemonSet", b.Ref)
	case *event.Rollout:
		r := a.rollouts[b.Name]
		c.compare(&c.seen.rollouts, r != nil && reflect.DeepEqual(r.Rollout, b), "rollout", b.Ref)
	case *event.NodeBudget:
		own := a.budgets[b.Name]
		c.compare(&c.seen.nodeBudgets, own != nil && reflect.DeepEqual(own.NodeBudget, b), "NodeBudget", b.Ref)
	case *event.FreezeState:
		c.compare(&c.seen.freezes, a.frozen[b.Budget.Name] == b.Frozen, "the change freeze of NodeBudget", b.Budget)
	case *event.NodeMaintenance:
		c.compare(&c.seen.requests, reflect.DeepEqual(a.requests[b.UID], b), "NodeMaintenance", b.Ref)
	case *event.Progress:
		r := a.rollouts[b.Rollout]
		c.compare(&c.seen.rows, r != nil && r.progress[b.Node] != nil && reflect.DeepEqual(r.progress[b.Node].Progress, b), "the progress of", event.Ref{Name: b.Node})
	case *event.Command:
		if n := a.findNode(b.Node); n != nil && b.Patch != nil {
			c.compare(&c.seen.patches, n.patch != nil && n.patch.ID == b.ID, "the open patch of", b.Node)
		}
	}
}

func (c *Comparison) compare(count *int, same bool, what string, ref event.Ref) {
	*count++
	if !same {
		c.problem = cmp.Or(c.problem, fmt.Sprintf("the snapshot after this event has %s %s otherwise than the events do", what, ref))
	}
}

// End checks that the snapshot lacked nothing, and records the result.
func (c *Comparison) End() {
	a := c.auditor
	own := inventory{pods: len(a.pods), daemonSets: len(a.daemonSets), nodeBudgets: len(a.budgets), freezes: len(a.frozen), requests: len(a.requests)}
	for _, n := range a.nodes {
		own.nodes += oneIf(n.Node != nil)
		own.patches += oneIf(n.patch != nil)
	}
	for _, r := range a.rollouts {
		own.rollouts += oneIf(r.Rollout != nil)
		own.rows += len(r.progress)
	}
	missing := fmt.Sprintf("the snapshot after this event holds %+v, and the events add up to %+v", c.seen, own)
	a.about(nil, "").check(Replay, cmp.Or(c.problem, when(own != c.seen, missing)))
}

package planner

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// Planner remembers which nodes need another visit. All that it holds is derived
// from the state, so a new Planner decides the same, only with more work.
type Planner struct {
	// allDirty is set when a fact may have changed any rollout or any node.
	allDirty bool
	// dirty holds the nodes to visit, each with the sequence of the fact that is the cause.
	dirty map[string]uint64
	// cause is the sequence of the latest fact.
	cause uint64
	// wakes holds when each node has to be visited though no fact has come.
	wakes   map[string]event.Steady
	watches node.Watches
	// rollouts are by name. They were resolved when the state had this hostedVersion.
	rollouts      []*Rollout
	hostedVersion string
	visitCount    uint64
}

// noNode stands for the rollouts as a whole, wherever a node's name is expected.
const noNode = ""

// New returns a planner whose first Decide looks at everything.
func New() *Planner {
	return &Planner{allDirty: true, dirty: map[string]uint64{}, wakes: map[string]event.Steady{}, watches: node.Watches{}}
}

// Visits returns how often the planner has visited a node.
func (p *Planner) Visits() uint64 { return p.visitCount }

// Notice tells the planner of a fact or a result, so that the next Decide visits the nodes that it can affect.
func (p *Planner) Notice(e event.Event) {
	p.cause = e.Sequence
	switch b := e.Body.(type) {
	case *event.Pod:
		p.dirty[b.Node] = e.Sequence
		p.notify(node.Topic{Kind: event.Pods, Namespace: b.Namespace, Name: b.Name})
		if b.Mirror {
			p.notify(node.OtherNodes)
		}
	case *event.Job:
		p.dirty[b.Node.Name] = e.Sequence
	case event.Object:
		p.noticeObject(b.Kind(), b.Identity())
	case *event.Gone:
		if b.Kind == event.Pods || b.Kind == event.Jobs {
			p.dirty[b.Node] = e.Sequence
			p.notify(node.OtherNodes)
		} else {
			p.noticeObject(b.Kind, b.Ref)
		}
	case *event.Result:
		p.dirty[b.Node] = e.Sequence
		p.allDirty = p.allDirty || b.Action == event.CheckJobs
		if b.Action == event.CheckGates {
			p.notify(node.GateResults)
		}
	case *event.TimeReached:
	default:
		p.allDirty = true
	}
}

func (p *Planner) noticeObject(kind event.Kind, ref event.Ref) {
	switch kind {
	case event.Nodes:
		p.dirty[ref.Name] = p.cause
		for _, r := range p.rollouts {
			r.NodeChanged()
		}
		p.notify(node.OtherNodes)
	case event.Budgets, event.CreateFailures, event.ResourceClaims:
		// It may change which node starts next, even if no node watches it.
		p.markDirty(noNode)
		p.notify(node.Topic{Kind: kind, Namespace: ref.Namespace})
		p.notify(node.Topic{Kind: kind, Namespace: ref.Namespace, Name: ref.Name})
	default:
		p.allDirty = true
	}
}

// notify marks the nodes that watch a topic. Each watches it again in its next visit, if it still needs to.
func (p *Planner) notify(t node.Topic) {
	for name := range p.watches[t] {
		p.markDirty(name)
	}
	delete(p.watches, t)
}

func (p *Planner) markDirty(name string) {
	if _, marked := p.dirty[name]; !marked {
		p.dirty[name] = p.cause
	}
}

// wakeAt has the node visited again by then. A time of 0 means never.
func (p *Planner) wakeAt(name string, at event.Steady) {
	if first, set := p.wakes[name]; at != 0 && (!set || at < first) {
		p.wakes[name] = at
	}
}

func (p *Planner) nextWake() (first event.Steady) {
	for _, at := range p.wakes {
		first = min(cmp.Or(first, at), at)
	}
	return first
}

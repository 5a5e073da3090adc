package planner

import (
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// Notice tells the planner of a fact or a result, so that the next Decide visits the nodes that it can affect.
//
// A fact reaches a decision in up to three ways, and its case says which. PodDisruptionBudgets have a fourth, in pdbs.go.
//
//   - It is about one node: visit that node.
//   - A visit to some other node has read it, through one of the view's Watch methods: notify those topics.
//   - A rollout's target, faults or controls are worked out from it: set unresolved. That visits no node unless they change.
//
// The queues and the rollouts' phases are looked at after every fact, so what only they read needs none of these.
// A fact that has no case visits every node. That is always right, and is meant for what is rare and no tenant can cause.
func (p *Planner) Notice(e event.Event) {
	p.cause = e.Sequence
	switch b := e.Body.(type) {
	case *event.TimeReached:
		// Decide finds the timers that are due.
		return
	case *event.Node:
		p.noticeObject(event.Nodes, b.Ref)
		if b.ControlPlane {
			p.notify(node.ControlPlaneNodes)
		}
	case *event.Pod:
		p.noticePod(b.Ref, b.Node, b.Mirror)
		p.disruptions.notice(b.Workload())
		if b.Job != "" {
			p.notify(node.PodsOfJob(b.Job))
		}
		if b.CannotBeScheduled() {
			p.notify(node.UnscheduledIn(b.Namespace))
		}
	case *event.Job:
		p.dirty[b.Node.Name] = p.cause
	case *event.NodeMaintenance:
		p.dirty[b.Node] = p.cause
		p.noticeObject(event.NodeMaintenances, b.Ref)
	case event.Object:
		p.noticeObject(b.Kind(), b.Identity())
	case *event.Gone:
		p.noticeGone(b)
	case *event.Result:
		p.noticeResult(b)
	case *event.GateAnswer:
		p.notify(node.GatesOf(b.Rollout))
	case *event.WindowState:
		p.notify(node.GatesOf(b.Rollout))
	case *event.Rights:
		p.unresolved = true
	case *event.Summary:
		// No decision reads it.
	case *event.Server:
		// Decide compares the hosted version, which also depends on the nodes.
	default:
		p.allDirty = true
	}
	p.markDirty(noNode)
}

// noticeObject handles an object that is new, changed or gone.
func (p *Planner) noticeObject(kind event.Kind, ref event.Ref) {
	switch kind {
	case event.Nodes:
		p.dirty[ref.Name] = p.cause
		for _, r := range p.rollouts {
			r.NodeChanged()
		}
	case event.DaemonSets:
		p.unresolved = true
		p.notify(node.AllDaemonSets)
	case event.Revisions, event.Rollouts:
		p.unresolved = true
	case event.Budgets:
		p.pdbs.changed = append(p.pdbs.changed, ref)
	case event.CreateFailures, event.ResourceClaims, event.NodeMaintenances:
		// Only those who watch them read them.
	default:
		p.allDirty = true
	}
	for _, topic := range node.TopicsOf(kind, ref) {
		p.notify(topic)
	}
}

func (p *Planner) noticePod(pod event.Ref, nodeName string, mayBeMirror bool) {
	p.dirty[nodeName] = p.cause
	p.notify(node.Topic{Kind: event.Pods, Namespace: pod.Namespace, Name: pod.Name})
	if mayBeMirror {
		p.notify(node.Topic{Kind: event.Nodes, Name: nodeName})
	}
}

func (p *Planner) noticeGone(gone *event.Gone) {
	switch gone.Kind {
	case event.Pods:
		p.noticePod(gone.Ref, gone.Node, true)
		p.disruptions.notice(event.Workload{Namespace: gone.Namespace, Owner: gone.Owner})
	case event.Jobs:
		p.dirty[gone.Node] = p.cause
	default:
		p.noticeObject(gone.Kind, gone.Ref)
	}
}

func (p *Planner) noticeResult(result *event.Result) {
	p.dirty[result.Node] = p.cause
	switch result.Action {
	case event.CheckJobs, event.CheckReferences:
		p.unresolved = true
	case event.Evict:
		p.disruptions.evicted = append(p.disruptions.evicted, result.Object)
	case event.CheckGates:
		p.notify(node.GatesOf(result.Object))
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

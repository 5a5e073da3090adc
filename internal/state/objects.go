package state

import (
	"iter"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

// objects is a table of objects of any one kind.
type objects interface {
	get(event.Ref) event.Object
	put(event.Object)
	remove(event.Ref)
	each(yield func(event.Object) bool)
}

type objectTable[T interface {
	comparable
	event.Object
}] struct{ *Table[T] }

func (t objectTable[T]) get(ref event.Ref) event.Object {
	var none T
	if found := t.Get(ref.Namespace, ref.Name); found != none {
		return found
	}
	return nil
}

func (t objectTable[T]) put(o event.Object) {
	if value, ok := o.(T); ok {
		t.Set(o.Identity().Namespace, o.Identity().Name, value)
	}
}

func (t objectTable[T]) remove(ref event.Ref) { t.Delete(ref.Namespace, ref.Name) }

func (t objectTable[T]) each(yield func(event.Object) bool) {
	for o := range t.All() {
		if !yield(o) {
			return
		}
	}
}

func (s *State) table(kind event.Kind) objects {
	switch kind {
	case event.Nodes:
		return objectTable[*event.Node]{&s.Nodes}
	case event.Pods:
		return objectTable[*event.Pod]{&s.Pods}
	case event.DaemonSets:
		return objectTable[*event.DaemonSet]{&s.DaemonSets}
	case event.Revisions:
		return objectTable[*event.Revision]{&s.Revisions}
	case event.Budgets:
		return objectTable[*event.Budget]{&s.Budgets}
	case event.Rollouts:
		return objectTable[*event.Rollout]{&s.Rollouts}
	case event.ResourceClaims:
		return objectTable[*event.ResourceClaim]{&s.ResourceClaims}
	case event.Jobs:
		return objectTable[*event.Job]{&s.Jobs}
	case event.CreateFailures:
		return objectTable[*event.CreateFailure]{&s.CreateFailures}
	case event.NodeBudgets:
		return objectTable[*event.NodeBudget]{&s.NodeBudgets}
	case event.NodeMaintenances:
		return objectTable[*event.NodeMaintenance]{&s.NodeMaintenances}
	}
	return objectTable[*event.Node]{new(Table[*event.Node])}
}

// Named returns the object that has ref's name, whatever its UID, or nil.
func (s *State) Named(kind event.Kind, ref event.Ref) event.Object { return s.table(kind).get(ref) }

// Objects yields every object of a kind, by namespace and name.
func (s *State) Objects(kind event.Kind) iter.Seq[event.Object] { return s.table(kind).each }

// Put stores an object, replacing any other with its name.
func (s *State) Put(o event.Object) {
	if !s.building {
		switch is := o.(type) {
		case *event.Pod:
			s.putPod(is)
			return
		case *event.Node:
			s.reindexNode(is.Name, s.Node(is.Name), is)
		case *event.Rollout:
			s.regroupRollout(is.Name, s.Rollout(is.Name), is)
		case *event.Job:
			s.reindexJob(s.Jobs.Get(is.Namespace, is.Name), is)
		case *event.NodeBudget:
			s.recountBudget(is.Name, is)
		case *event.NodeMaintenance:
			s.reindexRequest(s.NodeMaintenances.Get(is.Namespace, is.Name), is)
		}
	}
	s.table(o.Kind()).put(o)
}

// Remove removes the object, unless a newer object has the same name.
func (s *State) Remove(kind event.Kind, ref event.Ref) {
	stored := s.Named(kind, ref)
	if stored == nil || stored.Identity().UID != ref.UID {
		return
	}
	if !s.building {
		switch was := stored.(type) {
		case *event.Pod:
			s.unindexPod(was)
		case *event.Node:
			s.reindexNode(was.Name, was, nil)
		case *event.Rollout:
			s.regroupRollout(was.Name, was, nil)
		case *event.Job:
			s.reindexJob(was, nil)
		case *event.NodeBudget:
			s.recountBudget(was.Name, nil)
		case *event.NodeMaintenance:
			s.reindexRequest(was, nil)
		}
	}
	s.table(kind).remove(ref)
}

// ControlPlane yields the control-plane nodes by name.
func (s *State) ControlPlane() iter.Seq[*event.Node] { return s.controlPlane.All() }

// HostedVersion returns the API server's version if the control plane has no nodes whose kubelets would show it.
func (s *State) HostedVersion() string {
	if s.controlPlane.Len() > 0 {
		return ""
	}
	return s.Server.Version
}

// reindexNode replaces one node with another in the indexes. Either may be nil.
func (s *State) reindexNode(name string, was, is *event.Node) {
	if is != nil && is.ControlPlane {
		s.controlPlane.Set("", name, is)
	} else if was != nil && was.ControlPlane {
		s.controlPlane.Delete("", name)
	}
	s.regroupNode(name, was, is)
	s.recountNode(name, was, is)
}

// RequestsFor yields the NodeMaintenance objects that name a node, by namespace and name.
func (s *State) RequestsFor(node string) iter.Seq[*event.NodeMaintenance] {
	return s.requestsByNode.In(node)
}

// reindexRequest replaces one NodeMaintenance with another in the index. Either may be nil.
func (s *State) reindexRequest(was, is *event.NodeMaintenance) {
	if was != nil {
		s.requestsByNode.Delete(was.Node, was.String())
	}
	if is != nil {
		s.requestsByNode.Set(is.Node, is.String(), is)
	}
}

// JobsOn returns rollbook's Jobs for a node, by name. The slice is shared.
func (s *State) JobsOn(node string) []*event.Job { return s.jobsByNode.Get("", node) }

// reindexJob replaces one Job with another in the index. Either may be nil.
func (s *State) reindexJob(was, is *event.Job) {
	if was != nil {
		setOrDelete(&s.jobsByNode, was.Node.Name, slices.DeleteFunc(slices.Clone(s.JobsOn(was.Node.Name)), func(j *event.Job) bool { return j == was }))
	}
	if is != nil {
		jobs := append(slices.Clone(s.JobsOn(is.Node.Name)), is)
		slices.SortFunc(jobs, func(a, b *event.Job) int { return strings.Compare(a.String(), b.String()) })
		s.jobsByNode.Set("", is.Node.Name, jobs)
	}
}

// PodsOn returns the pods on a node, by namespace and name. The slice is shared.
func (s *State) PodsOn(node string) []*event.Pod { return s.podsByNode.Get("", node) }

// Unscheduled yields the pods of a namespace that have no node, by name.
func (s *State) Unscheduled(namespace string) iter.Seq[*event.Pod] {
	return s.unscheduled.In(namespace)
}

func (s *State) putPod(pod *event.Pod) {
	old := s.Pods.Get(pod.Namespace, pod.Name)
	s.Pods.Set(pod.Namespace, pod.Name, pod)
	if old != nil && old.Node != pod.Node {
		s.unindexPod(old)
	}
	if pod.Node == "" {
		s.unscheduled.Set(pod.Namespace, pod.Name, pod)
		return
	}
	pods := s.podsByNode.Get("", pod.Node)
	// Compare pointers first, which avoids loading each pod's name from memory.
	at := slices.Index(pods, old)
	rest := at + 1
	if at < 0 {
		at, _ = slices.BinarySearchFunc(pods, pod, byName)
		rest = at
	}
	s.podsByNode.Set("", pod.Node, slices.Concat(pods[:at], []*event.Pod{pod}, pods[rest:]))
}

func byName(a, b *event.Pod) int {
	if order := strings.Compare(a.Namespace, b.Namespace); order != 0 {
		return order
	}
	return strings.Compare(a.Name, b.Name)
}

func (s *State) unindexPod(pod *event.Pod) {
	if pod.Node == "" {
		s.unscheduled.Delete(pod.Namespace, pod.Name)
		return
	}
	setOrDelete(&s.podsByNode, pod.Node,
		slices.DeleteFunc(slices.Clone(s.podsByNode.Get("", pod.Node)), func(p *event.Pod) bool { return p == pod }))
}

func setOrDelete[T any](t *Table[[]T], name string, values []T) {
	if len(values) == 0 {
		t.Delete("", name)
		return
	}
	t.Set("", name, values)
}

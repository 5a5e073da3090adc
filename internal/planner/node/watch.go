package node

import (
	"iter"

	"github.com/rollbook/rollbook/internal/event"
)

// Topic is facts that a node's decision depends on, besides the node's own: all objects of a kind
// in a namespace, one object by its name, or one by its UID alone. A node's topic includes its mirror pods.
type Topic struct {
	Kind            event.Kind
	Namespace, Name string
	UID             event.UID
}

var (
	// OtherNodes is the topic of any node.
	OtherNodes = Topic{Kind: event.Nodes}
	// AllDaemonSets is the topic of any DaemonSet, in any namespace.
	AllDaemonSets = Topic{Kind: "all DaemonSets"}
	// ControlPlaneNodes is the topic of any node that is in the control plane after the change.
	ControlPlaneNodes = Topic{Kind: "control-plane nodes"}
)

// GatesOf returns the topic of a rollout's gates and maintenance windows.
func GatesOf(rollout event.Ref) Topic { return Topic{Kind: "gates", Name: rollout.Name} }

// UnscheduledIn returns the topic of any pod in the namespace for which the scheduler has just found no node.
func UnscheduledIn(namespace string) Topic {
	return Topic{Kind: "unscheduled pods", Namespace: namespace}
}

// PodsOfJob returns the topic of the pods of one of rollbook's Jobs, wherever they are.
func PodsOfJob(job event.UID) Topic { return Topic{Kind: "pods of a Job", UID: job} }

// GangTopic returns the topic of how far the nodes of a gang have got in a rollout.
func GangTopic(rollout string, gang event.Gang) Topic {
	return Topic{Kind: "gang", Namespace: rollout, Name: string(gang)}
}

// TopicsOf returns the topics that an object is part of.
func TopicsOf(kind event.Kind, ref event.Ref) [3]Topic {
	return [...]Topic{{Kind: kind, Namespace: ref.Namespace}, {Kind: kind, Namespace: ref.Namespace, Name: ref.Name}, {Kind: kind, UID: ref.UID}}
}

// Watches holds the names of the nodes to visit again when a topic changes.
// A watch decides nothing, and one too many only costs a visit.
type Watches map[Topic]map[string]struct{}

// Watch has the node visited again when the topic changes.
func (v *View) Watch(t Topic) {
	if v.watches == nil {
		return
	}
	if v.watches[t] == nil {
		v.watches[t] = map[string]struct{}{}
	}
	v.watches[t][v.Node.Name] = struct{}{}
}

// WatchNodes yields every node, and watches them.
func (v *View) WatchNodes() iter.Seq[*event.Node] {
	v.Watch(OtherNodes)
	return v.State.Nodes.All()
}

// WatchControlPlane yields the control-plane nodes, and watches them and their mirror pods.
func (v *View) WatchControlPlane() iter.Seq[*event.Node] {
	v.Watch(ControlPlaneNodes)
	for n := range v.State.ControlPlane() {
		v.Watch(Topic{Kind: event.Nodes, Name: n.Name})
	}
	return v.State.ControlPlane()
}

// WatchDaemonSet returns a DaemonSet or nil, and watches it. Those that the rollout selects are in its target, and need no watch.
func (v *View) WatchDaemonSet(namespace, name string) *event.DaemonSet {
	v.Watch(Topic{Kind: event.DaemonSets, Namespace: namespace, Name: name})
	return v.State.DaemonSets.Get(namespace, name)
}

// WatchDaemonSetOf returns the DaemonSet that owns the pod or nil, and watches it.
func (v *View) WatchDaemonSetOf(pod *event.Pod) *event.DaemonSet {
	if pod.DaemonSet == "" {
		return nil
	}
	v.Watch(Topic{Kind: event.DaemonSets, UID: pod.DaemonSet})
	for ds := range v.State.DaemonSets.In(pod.Namespace) {
		if ds.UID == pod.DaemonSet {
			return ds
		}
	}
	return nil
}

// WatchPodsOfJob returns the pods that are named after a Job, on any node or on none, and watches them.
func (v *View) WatchPodsOfJob(j *event.Job) (pods []*event.Pod) {
	v.Watch(PodsOfJob(j.UID))
	for pod := range v.State.Pods.WithPrefix(j.Namespace, j.Name+"-") {
		// The fact that a pod is gone does not name its Job.
		v.Watch(Topic{Kind: event.Pods, Namespace: pod.Namespace, Name: pod.Name})
		pods = append(pods, pod)
	}
	return pods
}

// WatchCreateFailures yields the failures to create a pod in a namespace, and watches them.
func (v *View) WatchCreateFailures(namespace string) iter.Seq[*event.CreateFailure] {
	v.Watch(Topic{Kind: event.CreateFailures, Namespace: namespace})
	return v.State.CreateFailures.In(namespace)
}

// WatchResourceClaim returns a ResourceClaim or nil, and watches it.
func (v *View) WatchResourceClaim(namespace, name string) *event.ResourceClaim {
	v.Watch(Topic{Kind: event.ResourceClaims, Namespace: namespace, Name: name})
	return v.State.ResourceClaims.Get(namespace, name)
}

// WatchRequests returns the NodeMaintenance objects that name the node, and watches them.
func (v *View) WatchRequests() (requests []*event.NodeMaintenance) {
	for request := range v.State.RequestsFor(v.Node.Name) {
		v.Watch(Topic{Kind: event.NodeMaintenances, UID: request.UID})
		requests = append(requests, request)
	}
	return requests
}

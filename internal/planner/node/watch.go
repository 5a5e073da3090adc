package node

import (
	"iter"

	"github.com/rollbook/rollbook/internal/event"
)

// Topic is facts that a node's decision depends on, besides the node's own:
// all objects of a kind in a namespace or, with a name, one object.
type Topic struct {
	Kind            event.Kind
	Namespace, Name string
}

var (
	// OtherNodes is the topic of any node, and of the pods that show a control-plane node's health.
	OtherNodes = Topic{Kind: event.Nodes}
	// GateResults is the topic of any rollout's gates having passed.
	GateResults = Topic{Kind: event.Rollouts}
)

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

// WatchControlPlane yields the control-plane nodes, and watches them.
func (v *View) WatchControlPlane() iter.Seq[*event.Node] {
	v.Watch(OtherNodes)
	return v.State.ControlPlane()
}

// WatchCreateFailures yields the failures to create a pod in a namespace, and watches them.
func (v *View) WatchCreateFailures(namespace string) iter.Seq[*event.CreateFailure] {
	v.Watch(Topic{Kind: event.CreateFailures, Namespace: namespace})
	return v.State.CreateFailures.In(namespace)
}

// WatchResourceClaim returns a ResourceClaim or nil, and watches it.
func (v *View) WatchResourceClaim(namespace, name string) *event.ResourceClaim {
	v.Watch(Topic{event.ResourceClaims, namespace, name})
	return v.State.ResourceClaims.Get(namespace, name)
}

package hold

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"github.com/rollbook/rollbook/internal/apiserver"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner"
	"github.com/rollbook/rollbook/internal/planner/drain"
	"github.com/rollbook/rollbook/internal/slim"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/projector"
)

// checkOwnPod refuses nodes that would leave rollbook's pod with nowhere to run. The controller refuses those too,
// so a caller who may not look is only told that the check was left out.
func (c *Cluster) checkOwnPod(ctx context.Context, nodes []*event.Node, all rollouts) error {
	s, on, err := c.stateAroundOwnPod(ctx, nodes)
	switch {
	case apierrors.IsForbidden(err) || apierrors.IsNotFound(err):
		c.warn("cannot check that rollbook's own pod can leave, and the controller will not hold a node that it cannot leave: " + err.Error())
		return nil
	case err != nil:
		return c.explain("find out where rollbook's own pod can run", err)
	case s == nil:
		return nil
	}
	r := all.of(on)
	s.Put(r.Rollout)
	var cause, next string
	switch ownPodOutcome(s, on) {
	case drain.OwnPodMoves:
		return nil
	case drain.OwnPodNotDrained:
		cause, next = "spec.drain of rollout "+r.Name+" would not evict it", "let the drain take it"
	case drain.OwnPodNotMovable:
		cause, next = s.OwnPlacement.Problem, "install rollbook with a volume that can move"
	case drain.OwnPodFitsNowhere:
		cause, next = "it and its volume fit no node that stays in service", "let them fit another node"
	}
	return fmt.Errorf("rollbook's own pod %s cannot leave node %s, because %s. Nothing could release the node once it was powered off, so nothing was changed; %s, or drain this one by hand: kubectl drain %[2]s --ignore-daemonsets",
		s.Process.Self, on.Name, cause, next)
}

// stateAroundOwnPod returns a state with rollbook's pod, the one of the held nodes that it is on, and the nodes that
// stay in service. It returns nil if the pod is on none of them.
func (c *Cluster) stateAroundOwnPod(ctx context.Context, held []*event.Node) (*state.State, *event.Node, error) {
	core := c.client.CoreV1()
	pods, err := core.Pods("").List(ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=rollbook"})
	if err != nil {
		return nil, nil, err
	}
	find := func(name string) int {
		return slices.IndexFunc(held, func(n *event.Node) bool { return n.Name == name })
	}
	for i := range pods.Items {
		own := slim.Pod(&pods.Items[i])
		at := find(own.Node)
		if at < 0 || own.Controller != "StatefulSet" || isSafe(held[at]) {
			continue
		}
		s := state.New()
		s.Process.Self = event.Ref{Namespace: own.Namespace, Name: own.Name}
		if s.OwnPlacement, err = apiserver.ReadPlacement(ctx, c.client, s.Process.Self); err != nil {
			return nil, nil, err
		}
		s.Put(own)
		s.Put(held[at])
		list := pager.New(func(ctx context.Context, page metav1.ListOptions) (runtime.Object, error) {
			return core.Nodes().List(ctx, page)
		})
		return s, held[at], list.EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
			if n := slim.Node(object.(*corev1.Node)); n.Marks.Hold == "" && find(n.Name) < 0 {
				s.Put(n)
			}
			return nil
		})
	}
	return nil, nil, nil
}

// ownPodOutcome asks the planner what the state's only rollout would do with rollbook's pod if it held the node.
// A rollout that cannot assess the node has no objection yet.
func ownPodOutcome(s *state.State, on *event.Node) drain.OwnPod {
	wanted := *on
	wanted.Marks.Hold = "asked"
	s.Put(&wanted)
	s.Leading = true
	for i, kind := range event.Kinds {
		s.Views[i] = event.View{Kind: kind, Synced: true}
	}
	record := func(cause uint64, b event.Body) {
		projector.Apply(s, event.Event{Sequence: s.Sequence + 1, Time: s.Time, Cause: cause, Body: b})
	}
	for _, a := range planner.Assess(s, record) {
		for _, d := range a.Nodes {
			if d.View.Node.Name == on.Name && a.Invalid == "" {
				return drain.OwnPodOutcome(d.View)
			}
		}
	}
	return drain.OwnPodMoves
}

package hold

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/slim"
)

// rollout is a NodeRollout that has spec.maintenance.
type rollout struct {
	*event.Rollout
	status v1alpha1.NodeRolloutStatus
}

// rollouts is what the cluster has.
type rollouts struct {
	maintenance []*rollout
	// names are those of all rollouts, of any kind.
	names    []string
	lacksCRD bool
}

func (c *Cluster) rollouts(ctx context.Context) (all rollouts, err error) {
	list, err := c.client.Rollouts.List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return rollouts{lacksCRD: true}, nil
	} else if err != nil {
		return all, c.explain("list the rollouts", err)
	}
	for i := range list.Items {
		object := &list.Items[i]
		all.names = append(all.names, object.GetName())
		if _, holds, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "maintenance"); !holds {
			continue
		}
		r, err := readRollout(object)
		if err != nil {
			return all, fmt.Errorf("cannot read rollout %s: %w", object.GetName(), err)
		}
		all.maintenance = append(all.maintenance, r)
	}
	return all, nil
}

func readRollout(object *unstructured.Unstructured) (*rollout, error) {
	var typed struct {
		Spec struct {
			NodeSelector *v1alpha1.Selector `json:"nodeSelector"`
		} `json:"spec"`
		Status v1alpha1.NodeRolloutStatus `json:"status"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed); err != nil {
		return nil, err
	}
	// The selector is read on its own, because a spec that is not valid is otherwise empty.
	// One that is not valid itself selects every node here, and the rollout's stall then says what is wrong.
	spec, _ := slim.Spec(v1alpha1.NodeRolloutSpec{Maintenance: &v1alpha1.Maintenance{}, NodeSelector: typed.Spec.NodeSelector}, "")
	r := &rollout{slim.Rollout(object), typed.Status}
	r.Spec.NodeSelector = spec.NodeSelector
	return r, nil
}

// of returns the rollout that deals with the node's holds, or nil.
func (all rollouts) of(n *event.Node) *rollout {
	var facts []*event.Rollout
	for _, r := range all.maintenance {
		facts = append(facts, r.Rollout)
	}
	if at := slices.Index(facts, event.ServingRollout(n, facts)); at >= 0 {
		return all.maintenance[at]
	}
	return nil
}

// holder returns the entry in the node's claim of a maintenance rollout, live or deleted, or nil.
func (all rollouts) holder(n *event.Node) *event.Holder {
	for _, h := range n.Marks.Claim.AllHolders() {
		if h.Hold != nil || slices.ContainsFunc(all.maintenance, func(r *rollout) bool { return r.UID == h.UID }) {
			return &h
		}
	}
	return nil
}

// stopped says why the rollout starts no node until a person acts, or returns nothing.
func (r *rollout) stopped() string {
	switch phase := event.RolloutPhase(r.status.Phase); {
	case r.Invalid != "":
		return fmt.Sprintf("rollout %s is not valid, so it starts no node: %s", r.Name, r.Invalid)
	case r.Spec.Paused:
		return fmt.Sprintf("rollout %s is paused, so no node is drained until: rollbook resume %[1]s", r.Name)
	case r.Controls.Abort.Stamp != "":
		// Between two runs the status says Complete, although the abort still applies.
		return fmt.Sprintf("rollout %s is aborted, so no node is drained until: rollbook resume %[1]s", r.Name)
	case phase == event.Halted || phase == event.Stalled:
		return r.describeStatus()
	}
	return ""
}

func (r *rollout) describeStatus() string {
	return fmt.Sprintf("rollout %s is %s (%s): %s", r.Name, r.status.Phase, r.status.Reason, r.status.Message)
}

// describeNode returns what the status says of a node that is blocked or has failed, or nothing.
func (r *rollout) describeNode(name string) string {
	for _, n := range slices.Concat(r.status.Failed, r.status.Blocked) {
		if n.Name == name && n.Reason != string(event.OnHold) {
			return fmt.Sprintf("%s (%s): %s", n.Phase, n.Reason, n.Message)
		}
	}
	return ""
}

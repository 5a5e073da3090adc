package contexts

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/cmd/rollbook/internal/live"
	"github.com/rollbook/rollbook/internal/event"
)

// Rollout is the status that rollbook last wrote to a NodeRollout.
type Rollout struct {
	client.Rollout
	// Behind is set if the status does not describe the present spec, and says what rollbook has yet to see.
	Behind string `json:"behind,omitempty"`
}

// List returns the status of each rollout in a cluster.
func List(ctx context.Context, from dynamic.ResourceInterface) ([]Rollout, error) {
	list, err := from.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var rollouts []Rollout
	for _, item := range list.Items {
		// The spec is dropped, so that the status is shown even if the spec does not decode.
		_, upgradesNodes, _ := unstructured.NestedFieldNoCopy(item.Object, "spec", "nodeVersion")
		delete(item.Object, "spec")
		var r v1alpha1.NodeRollout
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &r); err != nil {
			return rollouts, fmt.Errorf("rollout %s: %w", item.GetName(), err)
		}
		rollouts = append(rollouts, Rollout{live.Rollout(&r, nil), behind(r, upgradesNodes)})
	}
	return rollouts, nil
}

func behind(r v1alpha1.NodeRollout, upgradesNodes bool) string {
	switch {
	case r.Status.ObservedGeneration < r.Generation:
		return fmt.Sprintf("rollbook has not yet seen generation %d of the spec", r.Generation)
	case upgradesNodes && r.Status.Phase == string(event.Complete):
		// A version can also be asked for in an annotation, which has no generation.
		r.Spec.NodeVersion = &v1alpha1.NodeVersion{}
		return live.Behind(&r, nil)
	}
	return ""
}

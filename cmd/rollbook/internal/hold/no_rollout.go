package hold

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/wording"
)

// NoRolloutError is the error for nodes that no maintenance rollout selects.
type NoRolloutError struct {
	error
	// Manifest is a rollout that would select them.
	Manifest Manifest
}

// Manifest is a NodeRollout with only the fields that a person would write.
type Manifest struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Spec struct {
		Maintenance    v1alpha1.Maintenance `json:"maintenance"`
		NodeSelector   *v1alpha1.Selector   `json:"nodeSelector,omitempty"`
		MaxUnavailable string               `json:"maxUnavailable,omitempty"`
	} `json:"spec"`
}

func noRollout(nodes []*event.Node, all rollouts) error {
	cause := "no rollout with spec.maintenance selects " + namesOf(nodes) + ", so nothing was changed"
	m := Manifest{TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "NodeRollout"}}
	// Under a name that is taken, the manifest would replace another rollout.
	m.Metadata.Name = "maintenance"
	for i := 2; slices.Contains(all.names, m.Metadata.Name); i++ {
		m.Metadata.Name = fmt.Sprint("maintenance-", i)
	}
	var others []string
	for _, r := range all.maintenance {
		if !r.Deleting {
			others = append(others, r.Name)
		}
	}
	const apply = "apply the manifest that was printed, and run this again"
	switch {
	case all.lacksCRD:
		return NoRolloutError{fmt.Errorf("%s; the cluster lacks the CRD %s, so install rollbook, %s", cause, v1alpha1.Resource.GroupResource(), apply), m}
	case len(others) == 0:
		return NoRolloutError{fmt.Errorf("%s; %s", cause, apply), m}
	}
	// Two maintenance rollouts must not share a node, so this one selects only those that were named.
	widen := fmt.Sprintf("%s; widen spec.nodeSelector of %s", cause, wording.Plural(len(others), "rollout ", "one of the rollouts ")+wording.Names(others))
	hosts := v1alpha1.Requirement{Key: corev1.LabelHostname, Operator: metav1.LabelSelectorOpIn}
	for _, n := range nodes {
		host, labelled := n.Labels.Lookup(corev1.LabelHostname)
		if !labelled {
			return fmt.Errorf("%s, and run this again", widen)
		}
		hosts.Values = append(hosts.Values, v1alpha1.LabelValue(host))
	}
	m.Spec.NodeSelector, m.Spec.MaxUnavailable = &v1alpha1.Selector{MatchExpressions: []v1alpha1.Requirement{hosts}}, "100%"
	return NoRolloutError{fmt.Errorf("%s, or %s", widen, apply), m}
}

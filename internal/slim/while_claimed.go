package slim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

// maxWhileClaimedValue keeps a claim small. It is written several times for each node, and each time enters the journal.
const maxWhileClaimedValue = 1024

// whileClaimed needs the rest of the spec, to refuse a label that would move a claimed node out of the rollout, its wave or its domain.
func (r *specReader) whileClaimed(typed *v1alpha1.WhileClaimed, spec *event.Spec) *event.WhileClaimed {
	if typed == nil || len(typed.Labels)+len(typed.Annotations) == 0 {
		return nil
	}
	w := &event.WhileClaimed{Labels: labels(typed.Labels), Annotations: labels(typed.Annotations)}
	if err := checkWhileClaimed(w); err != nil {
		r.problem("whileClaimed", err)
	}
	for _, label := range w.Labels {
		if field := spec.FieldThatReads(label.Key); field != "" {
			r.problem("whileClaimed.labels", fmt.Errorf("cannot have %s, because spec.%s uses that label", label.Key, field))
		}
	}
	return w
}

// checkWhileClaimed returns why rollbook cannot write these to a node. w may be nil.
func checkWhileClaimed(w *event.WhileClaimed) error {
	w = cmp.Or(w, &event.WhileClaimed{})
	var problems []error
	for _, label := range w.Labels {
		problems = append(problems, checkKey("label", label.Key))
		if wrong := validation.IsValidLabelValue(label.Value); len(wrong) > 0 {
			problems = append(problems, fmt.Errorf("the label %s cannot have the value %q: %s", label.Key, label.Value, wrong[0]))
		}
	}
	for _, annotation := range w.Annotations {
		problems = append(problems, checkKey("annotation", annotation.Key))
		if len(annotation.Value) > maxWhileClaimedValue {
			problems = append(problems, errors.New("the annotation "+annotation.Key+" is past the limit of 1,024 bytes"))
		}
	}
	return cmp.Or(problems...)
}

func checkKey(kind, key string) error {
	if wrong := validation.IsQualifiedName(key); len(wrong) > 0 {
		return fmt.Errorf("%q is not a valid %s key: %s", key, kind, wrong[0])
	}
	if key == clusterAutoscalerKey || key == karpenterKey {
		return fmt.Errorf("take the %s %s out: rollbook protects each claimed node from the autoscalers by itself", kind, key)
	}
	// A kubelet can write the claim and the record of old values, and must not get rollbook to write a label that it may not.
	if domain, _, _ := strings.Cut(key, "/"); strings.HasSuffix("."+domain, "."+corev1.LabelNamespaceNodeRestriction) {
		return fmt.Errorf("cannot have the %s %s, because rollbook does not write the keys that isolate nodes", kind, key)
	}
	prefixes := []string{"rollbook.dev/", nvidiaKey(event.NvidiaGPU, ""), nvidiaKey(event.NvidiaOFED, "")}
	if slices.Contains(controlPlaneLabels, key) || slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
		return fmt.Errorf("cannot have the %s %s, because rollbook acts on that key itself", kind, key)
	}
	return nil
}

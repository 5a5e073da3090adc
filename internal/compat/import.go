package compat

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/manifest"
)

// Result is what one policy became.
type Result struct {
	// Rollout is nil if the policy upgrades nothing.
	Rollout  *v1alpha1.NodeRollout
	Warnings []string
}

// Import converts an object, or returns nil for one of another kind. namespace
// is where NVIDIA's operator runs, or empty to take it from the object or the operator's default.
func Import(o manifest.Object, namespace string) (*Result, error) {
	for _, source := range []struct {
		kind    schema.GroupVersionKind
		convert func(*conversion, manifest.Object) error
	}{
		{schema.GroupVersionKind{Group: "nvidia.com", Version: "v1", Kind: "ClusterPolicy"}, (*conversion).clusterPolicy},
		{schema.GroupVersionKind{Group: "mellanox.com", Version: "v1alpha1", Kind: "NicClusterPolicy"}, (*conversion).nicClusterPolicy},
		{schema.GroupVersionKind{Group: "upgrade.cattle.io", Version: "v1", Kind: "Plan"}, (*conversion).plan},
	} {
		if is, err := o.Is(source.kind); err != nil {
			return nil, err
		} else if !is {
			continue
		}
		// All three tools upgrade a node that someone has cordoned.
		c := &conversion{namespace: namespace, spec: v1alpha1.NodeRolloutSpec{CordonedNodes: v1alpha1.CordonedUpgrade}}
		if err := source.convert(c, o); err != nil {
			return nil, o.Wrap(err)
		}
		result := &Result{Warnings: c.warnings}
		if c.name != "" {
			result.Rollout = &v1alpha1.NodeRollout{ObjectMeta: metav1.ObjectMeta{Name: c.name}, Spec: c.spec}
			result.Rollout.SetGroupVersionKind(manifest.RolloutKind)
		}
		return result, nil
	}
	return nil, nil
}

// conversion collects the spec and the warnings for one policy. name stays empty if the policy gives no rollout.
type conversion struct {
	namespace string
	name      string
	spec      v1alpha1.NodeRolloutSpec
	warnings  []string
}

func (c *conversion) warn(format string, args ...any) {
	c.warnings = append(c.warnings, fmt.Sprintf(format, args...))
}

// pause pauses the rollout. Use it when the other tool would upgrade nothing, because a rollout would start at once.
func (c *conversion) pause(cause string) {
	c.spec.Paused = true
	c.warn("%s, so the rollout is paused; take spec.paused out to let it run", cause)
}

// maxTimeout replaces an unlimited timeout, which a rollout cannot have.
const maxTimeout = 365 * 24 * time.Hour

// timeout converts a timeout for which 0 means no limit.
func (c *conversion) timeout(field string, d time.Duration) *metav1.Duration {
	if d <= 0 || d > maxTimeout {
		c.warn("%s sets no limit, which a rollout must have; it is a year", field)
		d = maxTimeout
	}
	return &metav1.Duration{Duration: d.Round(time.Millisecond)}
}

func seconds(n int64) time.Duration { return time.Duration(min(n, 1<<32)) * time.Second }

func allNodes() *intstr.IntOrString { return new(intstr.FromString("100%")) }

var operators = map[selection.Operator]metav1.LabelSelectorOperator{
	selection.In: metav1.LabelSelectorOpIn, selection.Equals: metav1.LabelSelectorOpIn, selection.DoubleEquals: metav1.LabelSelectorOpIn,
	selection.NotIn: metav1.LabelSelectorOpNotIn, selection.NotEquals: metav1.LabelSelectorOpNotIn,
	selection.Exists: metav1.LabelSelectorOpExists, selection.DoesNotExist: metav1.LabelSelectorOpDoesNotExist,
}

// parseSelector reads a selector as kubectl's -l takes it. It returns nil for an empty one.
func parseSelector(field, text string) (*v1alpha1.Selector, error) {
	requirements, err := labels.ParseToRequirements(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; write it as for kubectl get -l", field, err)
	}
	if len(requirements) == 0 {
		return nil, nil
	}
	s := &v1alpha1.Selector{MatchLabels: map[string]v1alpha1.LabelValue{}}
	for _, r := range requirements {
		converted := v1alpha1.Requirement{Key: r.Key(), Operator: operators[r.Operator()]}
		for _, value := range r.Values().List() {
			converted.Values = append(converted.Values, v1alpha1.LabelValue(value))
		}
		switch _, taken := s.MatchLabels[r.Key()]; {
		case converted.Operator == "":
			return nil, fmt.Errorf("%s: a NodeRollout cannot compare with < or >; list the values with in (...)", field)
		case converted.Operator == metav1.LabelSelectorOpIn && len(converted.Values) == 1 && !taken:
			s.MatchLabels[r.Key()] = converted.Values[0]
		default:
			s.MatchExpressions = append(s.MatchExpressions, converted)
		}
	}
	return s, nil
}

func labelled(key string, value v1alpha1.LabelValue) *v1alpha1.Selector {
	return &v1alpha1.Selector{MatchLabels: map[string]v1alpha1.LabelValue{key: value}}
}

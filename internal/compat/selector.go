package compat

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/rollbook/rollbook/api/v1alpha1"
)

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

func usesLabel(s *v1alpha1.Selector, key string) bool {
	if s == nil {
		return false
	}
	_, found := s.MatchLabels[key]
	return found || slices.ContainsFunc(s.MatchExpressions, func(r v1alpha1.Requirement) bool { return r.Key == key })
}

// mergeAlternatives shortens a list of selectors of which any may match. Those that only list values of the same label become one.
func mergeAlternatives(selectors []*v1alpha1.Selector) (merged []*v1alpha1.Selector) {
	positions := map[string]int{}
	for _, s := range selectors {
		key, values := onlyValues(s)
		at, seen := positions[key]
		if key == "" || !seen {
			positions[key] = len(merged)
			merged = append(merged, s)
			continue
		}
		_, earlier := onlyValues(merged[at])
		merged[at] = &v1alpha1.Selector{MatchExpressions: []v1alpha1.Requirement{{Key: key, Operator: metav1.LabelSelectorOpIn, Values: append(earlier, values...)}}}
	}
	return merged
}

// onlyValues returns the label and its values, if the selector asks for nothing else.
func onlyValues(s *v1alpha1.Selector) (key string, values []v1alpha1.LabelValue) {
	if len(s.MatchLabels)+len(s.MatchExpressions) != 1 {
		return "", nil
	}
	for key, value := range s.MatchLabels {
		return key, []v1alpha1.LabelValue{value}
	}
	if r := s.MatchExpressions[0]; r.Operator == metav1.LabelSelectorOpIn {
		return r.Key, r.Values
	}
	return "", nil
}

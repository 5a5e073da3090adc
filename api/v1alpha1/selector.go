package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Selector is a label selector. It has the same fields as metav1.LabelSelector, with size limits
// that let the API server validate it.
//
// +structType=atomic
type Selector struct {
	// MatchLabels are labels that must all be present, with these values.
	// +kubebuilder:validation:MaxProperties=64
	MatchLabels map[string]LabelValue `json:"matchLabels,omitempty"`

	// MatchExpressions are conditions that must all be true.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	MatchExpressions []Requirement `json:"matchExpressions,omitempty"`
}

// LabelValue is the value of a label.
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$`
type LabelValue string

// Requirement is one condition on a label.
//
// +kubebuilder:validation:XValidation:rule="(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",message="must be given for In and NotIn, and only for those",fieldPath=".values"
type Requirement struct {
	// Key is the label's key.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	Key string `json:"key"`

	// Operator is In, NotIn, Exists or DoesNotExist.
	// +kubebuilder:validation:Enum=In;NotIn;Exists;DoesNotExist
	Operator metav1.LabelSelectorOperator `json:"operator"`

	// Values are the values for In and NotIn.
	// +kubebuilder:validation:MaxItems=5000
	// +listType=atomic
	Values []LabelValue `json:"values,omitempty"`
}

// LabelSelector converts s to the standard Kubernetes type.
func (s *Selector) LabelSelector() *metav1.LabelSelector {
	standard := &metav1.LabelSelector{MatchLabels: make(map[string]string, len(s.MatchLabels))}
	for key, value := range s.MatchLabels {
		standard.MatchLabels[key] = string(value)
	}
	for _, r := range s.MatchExpressions {
		requirement := metav1.LabelSelectorRequirement{Key: r.Key, Operator: r.Operator}
		for _, value := range r.Values {
			requirement.Values = append(requirement.Values, string(value))
		}
		standard.MatchExpressions = append(standard.MatchExpressions, requirement)
	}
	return standard
}

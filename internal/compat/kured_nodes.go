package compat

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
)

const controlPlaneRole = "node-role.kubernetes.io/control-plane"

// kuredNodes selects the nodes on which kured's pod runs, as far as labels can say.
func (c *conversion) kuredNodes(pod *corev1.PodSpec) {
	nodes := &v1alpha1.Selector{MatchLabels: map[string]v1alpha1.LabelValue{}}
	for key, value := range pod.NodeSelector {
		nodes.MatchLabels[key] = v1alpha1.LabelValue(value)
	}
	required, fits := requiredAffinity(pod.Affinity)
	if nodes.MatchExpressions = required; !fits {
		c.pause("spec.nodeSelector cannot say what the node affinity does, and selects more nodes than kured runs on until you narrow it")
	}
	if !tolerates(pod.Tolerations, controlPlaneRole, corev1.TaintEffectNoSchedule) {
		nodes.MatchExpressions = append(nodes.MatchExpressions, v1alpha1.Requirement{Key: controlPlaneRole, Operator: metav1.LabelSelectorOpDoesNotExist})
		c.warn("the tolerations lack the control plane's taint, so spec.nodeSelector excludes the control plane; take that out if yours has no taint, as in k3s")
	}
	if !tolerates(pod.Tolerations, "", corev1.TaintEffectNoSchedule) || !tolerates(pod.Tolerations, "", corev1.TaintEffectNoExecute) {
		c.warn("kured leaves out the nodes with a taint that it does not tolerate, and a rollout does not look at taints; to leave them out still, copy kured's tolerations to the chart's sentinel.tolerations")
	}
	if len(nodes.MatchLabels)+len(nodes.MatchExpressions) > 0 {
		c.spec.NodeSelector = nodes
	}
}

// tolerates is for a taint without a value. The empty key asks for all taints.
func tolerates(tolerations []corev1.Toleration, key string, effect corev1.TaintEffect) bool {
	return slices.ContainsFunc(tolerations, func(t corev1.Toleration) bool {
		return (t.Key == "" && t.Operator == corev1.TolerationOpExists || key != "" && t.Key == key && t.Value == "") && (t.Effect == "" || t.Effect == effect)
	})
}

// requiredAffinity converts a pod's required node affinity, unless one label selector cannot say the same.
func requiredAffinity(affinity *corev1.Affinity) (_ []v1alpha1.Requirement, fits bool) {
	if affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return nil, true
	}
	var terms []*v1alpha1.Selector
	for _, term := range affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		// A term without expressions matches no node.
		if len(term.MatchFields) > 0 || len(term.MatchExpressions) == 0 {
			return nil, false
		}
		selector := &v1alpha1.Selector{}
		for _, r := range term.MatchExpressions {
			if r.Operator == corev1.NodeSelectorOpGt || r.Operator == corev1.NodeSelectorOpLt {
				return nil, false
			}
			converted := v1alpha1.Requirement{Key: r.Key, Operator: metav1.LabelSelectorOperator(r.Operator)}
			for _, value := range r.Values {
				converted.Values = append(converted.Values, v1alpha1.LabelValue(value))
			}
			selector.MatchExpressions = append(selector.MatchExpressions, converted)
		}
		terms = append(terms, selector)
	}
	if terms = mergeAlternatives(terms); len(terms) != 1 {
		return nil, false
	}
	return terms[0].MatchExpressions, true
}

// kuredLabels comes after kuredNodes, because a rollout refuses to set a label that it selects nodes by.
func (c *conversion) kuredLabels(flags *kuredFlags) error {
	const flag = "--pre-reboot-node-labels"
	labels := map[string]string{}
	for _, label := range flags.preRebootLabels {
		key, value, found := strings.Cut(label, "=")
		if !found {
			return badValue(flag, label, "a label such as key=value")
		}
		if c.carryVariables(flag, label); usesLabel(c.spec.NodeSelector, key) {
			c.warn("the label %s of %s is dropped, because spec.nodeSelector uses it", key, flag)
		} else {
			labels[key] = value
		}
	}
	if len(labels) > 0 {
		c.spec.WhileClaimed = &v1alpha1.WhileClaimed{Labels: labels}
	}
	return nil
}

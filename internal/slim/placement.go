package slim

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/internal/event"
)

func placement(spec *corev1.PodSpec) event.Placement {
	p := selection(spec)
	p.Tolerations = append(tolerations(spec.Tolerations), daemonTolerations(spec.HostNetwork)...)
	return p
}

// selection returns a placement without tolerations.
func selection(spec *corev1.PodSpec) event.Placement {
	common := event.Term{Labels: event.Selector{Requirements: matchLabels(spec.NodeSelector)}}
	if spec.NodeName != "" {
		common.Name = []event.Requirement{{Key: metav1.ObjectNameField, Operator: event.In, Values: []string{spec.NodeName}}}
	}
	required := requiredTerms(spec.Affinity)
	if len(required) == 0 {
		return event.Placement{Terms: []event.Term{common}}
	}
	var terms []event.Term
	for _, term := range required {
		// In Kubernetes an empty term matches no node.
		if len(term.MatchExpressions)+len(term.MatchFields) > 0 {
			terms = append(terms, event.Term{Labels: event.Selector{Requirements: requirements(term.MatchExpressions)}, Name: requirements(term.MatchFields)})
		}
	}
	return event.Placement{Terms: terms, Common: common}
}

func requiredTerms(a *corev1.Affinity) []corev1.NodeSelectorTerm {
	if a == nil || a.NodeAffinity == nil || a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return nil
	}
	return a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
}

func requirements(list []corev1.NodeSelectorRequirement) []event.Requirement {
	var converted []event.Requirement
	for _, r := range list {
		converted = append(converted, event.Requirement{Key: r.Key, Operator: event.Operator(r.Operator), Values: orNil(r.Values)})
	}
	return converted
}

// tolerations drops those with an unknown operator. If in doubt, rollbook then assumes that no new
// pod would be scheduled, and does not delete the old one.
func tolerations(list []corev1.Toleration) []event.Toleration {
	var converted []event.Toleration
	for _, t := range list {
		if t.Operator == "" || t.Operator == corev1.TolerationOpEqual || t.Operator == corev1.TolerationOpExists {
			converted = append(converted, event.Toleration{
				Key: t.Key, Value: t.Value, AnyValue: t.Operator == corev1.TolerationOpExists, Effect: string(t.Effect),
			})
		}
	}
	return converted
}

// daemonTolerations are those that the DaemonSet controller adds to each pod.
func daemonTolerations(hostNetwork bool) []event.Toleration {
	var list []event.Toleration
	add := func(effect corev1.TaintEffect, keys ...string) {
		for _, key := range keys {
			list = append(list, event.Toleration{Key: key, AnyValue: true, Effect: string(effect)})
		}
	}
	add(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	add(corev1.TaintEffectNoSchedule,
		corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
	if hostNetwork {
		add(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
	return list
}

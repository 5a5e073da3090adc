package slim

import (
	"encoding/json"
	"maps"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

// entries are labels or annotations in a JSON merge patch, where nil removes one.
type entries map[string]*string

func (e entries) put(key, from, to string) {
	switch {
	case from == to:
	case to == "":
		e[key] = nil
	default:
		e[key] = &to
	}
}

func (e entries) flag(key string, from, to bool) { e.put(key, trueOr(from, ""), trueOr(to, "")) }

func trueOr(on bool, otherwise string) string {
	if on {
		return "true"
	}
	return otherwise
}

type nodePatch struct {
	Metadata struct {
		UID             event.UID `json:"uid"`
		ResourceVersion string    `json:"resourceVersion"`
		Labels          entries   `json:"labels,omitempty"`
		Annotations     entries   `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Unschedulable *bool          `json:"unschedulable,omitempty"`
		Taints        []corev1.Taint `json:"taints,omitzero"`
	} `json:"spec,omitzero"`
}

// NodePatch returns the JSON merge patch that changes the node's marks to the given ones. The patch carries the copy's
// resourceVersion. That also keeps it from erasing taints that others have added since, as it replaces the whole list.
//
// whole is the node that the copy was made from. It is needed only if WhileClaimed changes, because a fact lacks the values to put back.
func NodePatch(node event.NodeCopy, to event.Marks, whole *corev1.Node) ([]byte, error) {
	from := node.Node.Marks
	var p nodePatch
	p.Metadata.UID, p.Metadata.ResourceVersion = node.Node.UID, strconv.FormatUint(node.Version, 10)
	p.Metadata.Labels = entries{}
	p.Metadata.Labels.put(v1alpha1.State, string(from.State), string(to.State))

	annotations := entries{}
	p.Metadata.Annotations = annotations
	annotations.put(event.FenceKey, string(from.Fence), string(to.Fence))
	annotations.put(v1alpha1.UpgradeRequested, string(from.Requested), string(to.Requested))
	annotations.put(v1alpha1.Installed, string(from.Installed), string(to.Installed))
	annotations.put(v1alpha1.UpgradeTo, from.Agent.To, to.Agent.To)
	annotations.put(v1alpha1.UpgradeStatus, string(from.Agent.Status), string(to.Agent.Status))
	annotations.put(v1alpha1.UpgradeRelease, from.Agent.Release, to.Agent.Release)
	annotations.put(clusterAutoscalerKey,
		trueOr(from.ScaleDownGuards.ClusterAutoscaler, from.ScaleDownValues.ClusterAutoscaler), trueOr(to.ScaleDownGuards.ClusterAutoscaler, to.ScaleDownValues.ClusterAutoscaler))
	annotations.put(karpenterKey, trueOr(from.ScaleDownGuards.Karpenter, from.ScaleDownValues.Karpenter), trueOr(to.ScaleDownGuards.Karpenter, to.ScaleDownValues.Karpenter))
	for i := range to.Nvidia {
		annotations.flag(nvidiaKey(event.NvidiaDriver(i), nvidiaRequested), from.Nvidia[i].Requested, to.Nvidia[i].Requested)
		annotations.flag(nvidiaKey(event.NvidiaDriver(i), nvidiaSafeLoad), from.Nvidia[i].SafeLoad, to.Nvidia[i].SafeLoad)
	}
	if !from.Claim.Equal(to.Claim) || from.Unreadable && !to.Unreadable {
		annotations[v1alpha1.Claim] = nil
		if to.Claim != nil {
			text, err := json.Marshal(to.Claim)
			if err != nil {
				return nil, err
			}
			annotations[v1alpha1.Claim] = new(string(text))
		}
	}

	if !from.WhileClaimed.Equal(to.WhileClaimed) {
		labelEdits, annotationEdits := WhileClaimedEdits(whole, to.WhileClaimed)
		maps.Copy(p.Metadata.Labels, labelEdits)
		maps.Copy(annotations, annotationEdits)
	}

	if from.Cordoned != to.Cordoned {
		p.Spec.Unschedulable = &to.Cordoned
	}
	if from.Outdated != to.Outdated || from.KeepOff != to.KeepOff {
		p.Spec.Taints = taints(node.Node.Taints, to)
	}
	return json.Marshal(p)
}

func taints(others []event.Taint, m event.Marks) []corev1.Taint {
	list := []corev1.Taint{}
	for _, t := range others {
		taint := corev1.Taint{Key: t.Key, Value: t.Value, Effect: corev1.TaintEffect(t.Effect)}
		if t.Added != 0 {
			taint.TimeAdded = new(metav1.NewTime(t.Added.UTC()))
		}
		list = append(list, taint)
	}
	if m.KeepOff {
		list = append(list, corev1.Taint{Key: event.KeepOffKey, Effect: corev1.TaintEffectNoSchedule})
	}
	if m.Outdated {
		list = append(list, corev1.Taint{Key: v1alpha1.Outdated, Effect: corev1.TaintEffectPreferNoSchedule})
	}
	return list
}

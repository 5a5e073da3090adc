package model

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/slim"
)

// SetAnnotation sets an annotation or, with no value, removes it.
func (n *Node) SetAnnotation(key, value string) { n.Annotations = withLabel(n.Annotations, key, value) }

// setWhileClaimed applies the edits that the executor would send, and reads the mark back as the informer would.
func (n *Node) setWhileClaimed(wanted *event.WhileClaimed) {
	labels, annotations := slim.WhileClaimedEdits(n.metadata(), wanted)
	n.Labels, n.Annotations = edited(n.Labels, labels), edited(n.Annotations, annotations)
	n.Marks.WhileClaimed = slim.Node(n.metadata()).Marks.WhileClaimed
}

func (n *Node) metadata() *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: byKey(n.Labels), Annotations: byKey(n.Annotations)}}
}

func byKey(labels event.Labels) map[string]string {
	all := map[string]string{}
	for _, l := range labels {
		all[l.Key] = l.Value
	}
	return all
}

func edited(labels event.Labels, edits map[string]*string) event.Labels {
	for key, value := range edits {
		if labels = withLabel(labels, key, ""); value != nil {
			labels = withLabel(labels, key, *value)
		}
	}
	return labels
}

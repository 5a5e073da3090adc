package sentinel

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
)

// annotation is rollbook.dev/reboot-required as a Node has it.
type annotation struct {
	value string
	// written is the verdict that the sentinel wrote. It is zero if someone else wrote the value.
	written verdict
	// byOthers is also set if they share the value with the sentinel.
	byOthers bool
}

func readAnnotation(node *corev1.Node) annotation {
	a := annotation{value: node.Annotations[v1alpha1.RebootRequired]}
	for _, entry := range node.ManagedFields {
		if !ownsAnnotation(entry) {
			continue
		}
		if written, ours := parseVerdict(entry.Manager, a.value); ours {
			a.written = written
		} else {
			a.byOthers = true
		}
	}
	a.byOthers = a.byOthers || a.written == verdict{}
	return a
}

func ownsAnnotation(entry metav1.ManagedFieldsEntry) bool {
	var fields struct {
		Metadata struct {
			Annotations map[string]struct{} `json:"f:annotations"`
		} `json:"f:metadata"`
	}
	if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
		return false
	}
	_, owns := fields.Metadata.Annotations["f:"+v1alpha1.RebootRequired]
	return owns
}

// asksIn reads the value as the controller does.
func (a annotation) asksIn(bootID string) bool {
	return bootID != "" && strings.EqualFold(strings.TrimSpace(a.value), bootID)
}

// The writes name the version of the Node that was read, so they cannot replace a request that came since.

// writeAnnotation uses server-side apply, which records its manager even on a Node whose managedFields were cleared.
func writeAnnotation(ctx context.Context, nodes coreclient.NodeInterface, node *corev1.Node, v verdict) error {
	change := applycorev1.Node(node.Name).WithResourceVersion(node.ResourceVersion).
		WithAnnotations(map[string]string{v1alpha1.RebootRequired: v.value})
	_, err := nodes.Apply(ctx, change, metav1.ApplyOptions{FieldManager: v.fieldManager(), Force: true})
	return err
}

func removeAnnotation(ctx context.Context, nodes coreclient.NodeInterface, node *corev1.Node) error {
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q,"annotations":{%q:null}}}`, node.ResourceVersion, v1alpha1.RebootRequired)
	_, err := nodes.Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: manager})
	return err
}

package plan

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rollbook/rollbook/internal/apiserver"
	"github.com/rollbook/rollbook/internal/event"
)

// storedTemplates returns the templates of a DaemonSet's revisions, newest first. The state has only their digests.
func storedTemplates(ctx context.Context, client *apiserver.Client, ds event.Ref) (templates []corev1.PodTemplateSpec, err error) {
	ctx, cancel := context.WithTimeout(ctx, apiserver.RequestTimeout)
	defer cancel()
	list, err := client.AppsV1().ControllerRevisions(ds.Namespace).List(ctx, metav1.ListOptions{LabelSelector: appsv1.DefaultDaemonSetUniqueLabelKey})
	if err != nil {
		return nil, fmt.Errorf("read the revisions of DaemonSet %s: %w", ds, apiserver.Explain(client.Config.Host, err))
	}
	slices.SortFunc(list.Items, func(a, b appsv1.ControllerRevision) int { return cmp.Compare(b.Revision, a.Revision) })
	for _, rev := range list.Items {
		var data appsv1.DaemonSet
		if owner := metav1.GetControllerOf(&rev); owner != nil && event.UID(owner.UID) == ds.UID && json.Unmarshal(rev.Data.Raw, &data) == nil {
			templates = append(templates, data.Spec.Template)
		}
	}
	return templates, nil
}

// storedAs reports whether the API server would turn the written template into the stored one by filling in
// defaults. Labels are ignored. A dry run would give a certain answer, but needs permission to write.
func storedAs(written, stored corev1.PodTemplateSpec) bool {
	written.Labels, stored.Labels = nil, nil
	written.Spec.ServiceAccountName = cmp.Or(written.Spec.ServiceAccountName, written.Spec.DeprecatedServiceAccount)
	written.Spec.DeprecatedServiceAccount, stored.Spec.DeprecatedServiceAccount = "", ""
	// kubectl rollout restart adds this annotation, and kubectl apply does not remove it.
	const restarted = "kubectl.kubernetes.io/restartedAt"
	if _, given := written.Annotations[restarted]; !given {
		stored.Annotations = maps.Clone(stored.Annotations)
		delete(stored.Annotations, restarted)
	}
	a, errA := runtime.DefaultUnstructuredConverter.ToUnstructured(&written)
	b, errB := runtime.DefaultUnstructuredConverter.ToUnstructured(&stored)
	return errA == nil && errB == nil && defaultsTo(a, b)
}

// podDefaults are the values that the API server gives the fields of a pod template, by the field's name.
var podDefaults = map[string]string{
	"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler", "terminationGracePeriodSeconds": "30",
	"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File", "protocol": "TCP", "apiVersion": "v1",
	"defaultMode": "420", "type": "", "expirationSeconds": "3600", "volumeMode": "Filesystem", "securityContext": "map[]", "emptyDir": "map[]",
	"scheme": "HTTP", "path": "/", "service": "", "timeoutSeconds": "1", "periodSeconds": "10", "successThreshold": "1", "failureThreshold": "3",
}

// defaultsTo compares two JSON values, of which the second may have defaults filled in.
func defaultsTo(written, stored any) bool {
	switch w := written.(type) {
	case map[string]any:
		fields, _ := stored.(map[string]any)
		for name, value := range fields {
			usual, has := podDefaults[name]
			// The pull policy's default depends on the image that the DaemonSet was first given.
			if _, given := w[name]; !given && name != "imagePullPolicy" && (!has || fmt.Sprint(value) != usual) {
				return false
			}
		}
		for name, value := range w {
			if !defaultsTo(value, fields[name]) {
				return false
			}
		}
		return fields != nil
	case []any:
		items, _ := stored.([]any)
		return slices.EqualFunc(w, items, defaultsTo)
	}
	return written == stored
}

package control

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ownerOf names the operator or tool that would write the DaemonSet's template again, and says what
// to revert there. Both are empty if there is none. The order of the tests matters: an operator can
// copy a GitOps tool's labels, and a GitOps tool can run Helm.
func ownerOf(set *appsv1.DaemonSet) (who, revert string) {
	labels, annotations := set.Labels, set.Annotations
	if len(set.OwnerReferences) > 0 {
		owner := cmp.Or(metav1.GetControllerOf(set), &set.OwnerReferences[0])
		return "the operator of " + owner.Kind + " " + owner.Name, "revert the change in that " + owner.Kind
	}
	for _, flux := range []struct{ kind, group string }{{"HelmRelease", "helm"}, {"Kustomization", "kustomize"}} {
		prefix := flux.group + ".toolkit.fluxcd.io/"
		if name := labels[prefix+"name"]; name != "" {
			return fmt.Sprintf("Flux's %s %s", flux.kind, strings.TrimPrefix(labels[prefix+"namespace"]+"/"+name, "/")), "revert the change in its source"
		}
	}
	if application := argoApplication(set); application != "" {
		return application, "revert the change in its source"
	}
	if release := annotations["meta.helm.sh/release-name"]; release != "" {
		return "the Helm release " + release, "revert it with helm rollback " + release + " -n " + cmp.Or(annotations["meta.helm.sh/release-namespace"], set.Namespace)
	}
	if labels["app.kubernetes.io/managed-by"] == "Helm" {
		return "a Helm chart", "revert the change in the chart or its values"
	}
	return "", ""
}

func argoApplication(set *appsv1.DaemonSet) string {
	name, _, _ := strings.Cut(set.Annotations["argocd.argoproj.io/tracking-id"], ":")
	name = cmp.Or(name, set.Labels["argocd.argoproj.io/instance"])
	// Argo CD's older tracking method uses a label that many charts also set. In
	// that case only the field manager shows that it is Argo CD.
	if name == "" && !slices.ContainsFunc(set.ManagedFields, func(e metav1.ManagedFieldsEntry) bool { return strings.HasPrefix(e.Manager, "argocd-") }) {
		return ""
	}
	return strings.TrimSpace("Argo CD's Application " + cmp.Or(name, set.Labels["app.kubernetes.io/instance"]))
}

package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PullCommand is the command by which stages-pull.yaml recognises one of rollbook's pull pods.
const PullCommand = "/proc/rollbook-pull"

const pulledAnnotation = "lab/pulled"

// SlowImage returns a variant of a tagged image, which takes a pull pod that long to pull. Other pods are not slowed.
func SlowImage(image string, pull time.Duration) string {
	return fmt.Sprintf("%s-pull-%dms", image, pull.Milliseconds())
}

// ImageMissingOn returns a variant of a tagged image, which a pull pod cannot pull on the node until [Lab.FinishPull].
// Other pods can.
func ImageMissingOn(image, node string) string { return image + "-missing-on-" + node }

// PullPods returns rollbook's pull pods, in every namespace.
func (l *Lab) PullPods(ctx context.Context) ([]corev1.Pod, error) {
	pods, err := l.listPods(ctx, metav1.NamespaceAll, metav1.ListOptions{})
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !IsPullPod(&pod) }), err
}

// IsPullPod reports whether the pod is one of rollbook's pull pods.
func IsPullPod(pod *corev1.Pod) bool {
	return slices.Contains(pod.Spec.Containers[0].Command, PullCommand)
}

// FinishPull makes a pull pod's slow or failing pulls succeed now.
func (l *Lab) FinishPull(ctx context.Context, namespace, name string) error {
	return l.EditPod(ctx, namespace, name, func(pod *corev1.Pod) { pod.Annotations[pulledAnnotation] = "true" })
}

// AllowPullPods lets [Rollbook] create pods in the namespace until the next Reset. It is the Role of the chart's prepare.namespaces, without the admission policy.
func (l *Lab) AllowPullPods(ctx context.Context, namespace string) error {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: "lab-pull-pods"}
	role := &rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"create"}}}}
	binding := &rbacv1.RoleBinding{
		ObjectMeta: meta,
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: role.Name},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: string(Rollbook)}},
	}
	rbac := l.Client.RbacV1()
	if err := errors.Join(create(ctx, l, rbac.Roles(namespace).Create, role), create(ctx, l, rbac.RoleBindings(namespace).Create, binding)); err != nil {
		return err
	}
	return l.waitBinding(ctx, Rollbook, roleBinding{namespace: namespace, name: binding.Name, role: binding.RoleRef, rules: role.Rules})
}

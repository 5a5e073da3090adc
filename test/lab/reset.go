package lab

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// These are rollbook's resources and the requests of NVIDIA's operators, for [Lab.Dynamic].
var (
	NodeRollouts     = schema.GroupVersionResource{Group: "rollbook.dev", Version: "v1alpha1", Resource: "noderollouts"}
	NodeBudgets      = schema.GroupVersionResource{Group: "rollbook.dev", Version: "v1alpha1", Resource: "nodebudgets"}
	NodeMaintenances = schema.GroupVersionResource{Group: "maintenance.nvidia.com", Version: "v1alpha1", Resource: "nodemaintenances"}
)

// admission lists the resources that Reset removes first, because they could deny the other deletions.
var admission = []schema.GroupVersionResource{
	{Group: "admissionregistration.k8s.io", Version: "v1", Resource: "validatingadmissionpolicybindings"},
	{Group: "admissionregistration.k8s.io", Version: "v1", Resource: "validatingadmissionpolicies"},
	{Group: "admissionregistration.k8s.io", Version: "v1", Resource: "validatingwebhookconfigurations"},
	{Group: "admissionregistration.k8s.io", Version: "v1", Resource: "mutatingwebhookconfigurations"},
}

// workloads lists owners before their dependents, which they would otherwise recreate.
var workloads = []schema.GroupVersionResource{
	appsv1.SchemeGroupVersion.WithResource("deployments"),
	appsv1.SchemeGroupVersion.WithResource("daemonsets"),
	appsv1.SchemeGroupVersion.WithResource("statefulsets"),
	appsv1.SchemeGroupVersion.WithResource("replicasets"),
	batchv1.SchemeGroupVersion.WithResource("jobs"),
	appsv1.SchemeGroupVersion.WithResource("controllerrevisions"),
	corev1.SchemeGroupVersion.WithResource("pods"),
}

// otherResources are not recreated after deletion. Events can be, but a late one does no harm.
var otherResources = []schema.GroupVersionResource{
	NodeRollouts,
	NodeBudgets,
	NodeMaintenances,
	policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets"),
	corev1.SchemeGroupVersion.WithResource("nodes"),
	corev1.SchemeGroupVersion.WithResource("events"),
	corev1.SchemeGroupVersion.WithResource("configmaps"),
	corev1.SchemeGroupVersion.WithResource("secrets"),
	corev1.SchemeGroupVersion.WithResource("services"),
	corev1.SchemeGroupVersion.WithResource("serviceaccounts"),
	corev1.SchemeGroupVersion.WithResource("persistentvolumeclaims"),
	corev1.SchemeGroupVersion.WithResource("persistentvolumes"),
	corev1.SchemeGroupVersion.WithResource("resourcequotas"),
	corev1.SchemeGroupVersion.WithResource("limitranges"),
	{Group: "coordination.k8s.io", Version: "v1", Resource: "leases"},
	{Group: "node.k8s.io", Version: "v1", Resource: "runtimeclasses"},
	{Group: "scheduling.k8s.io", Version: "v1", Resource: "priorityclasses"},
	{Group: "storage.k8s.io", Version: "v1", Resource: "storageclasses"},
	{Group: "resource.k8s.io", Version: "v1", Resource: "resourceclaims"},
	rbacv1.SchemeGroupVersion.WithResource("rolebindings"),
	rbacv1.SchemeGroupVersion.WithResource("roles"),
	rbacv1.SchemeGroupVersion.WithResource("clusterrolebindings"),
	rbacv1.SchemeGroupVersion.WithResource("clusterroles"),
}

// Reset prepares the lab for the next test. It stops child processes and proxies, restarts a stopped API server,
// removes objects regardless of finalizers, restores the users' rights and forgets the audited requests. It keeps
// CRDs and namespaces, because removing one takes seconds. It also keeps what [Lab.UseServiceAccount] created.
func (l *Lab) Reset(ctx context.Context) error {
	l.mu.Lock()
	l.endChildren()
	l.mu.Unlock()
	if err := l.StartAPIServer(ctx); err != nil {
		return err
	}
	if err := l.checkServersRunning(); err != nil {
		return err
	}
	if err := l.removeObjects(ctx); err != nil {
		return fmt.Errorf("reset the lab: %w", err)
	}
	if err := l.restoreRights(ctx); err != nil {
		return err
	}
	return l.audit.forget()
}

func (l *Lab) removeObjects(ctx context.Context) error {
	if _, err := l.removeResources(ctx, admission); err != nil {
		return err
	}
	// Repeat until nothing is left: a controller that has not yet seen a deletion may still create pods.
	err := Wait(ctx, func(ctx context.Context) error {
		found, err := l.removeResources(ctx, workloads)
		if err == nil && len(found) > 0 {
			return fmt.Errorf("there are still %v", found)
		}
		return err
	})
	if err != nil {
		return err
	}
	_, err = l.removeResources(ctx, otherResources)
	return err
}

// removeResources removes the objects of each resource, and returns the names of the resources that had any.
func (l *Lab) removeResources(ctx context.Context, resources []schema.GroupVersionResource) ([]string, error) {
	var names []string
	for _, resource := range resources {
		found, err := l.removeResource(ctx, resource)
		if err != nil {
			return nil, fmt.Errorf("remove %s: %w", resource.Resource, err)
		}
		if found {
			names = append(names, resource.Resource)
		}
	}
	return names, nil
}

func (l *Lab) removeResource(ctx context.Context, resource schema.GroupVersionResource) (found bool, err error) {
	client := l.metadata.Resource(resource)
	list, err := client.List(ctx, metav1.ListOptions{})
	if err != nil {
		return false, ignoreNotFound(err)
	}
	now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	shared := slices.ContainsFunc(list.Items, survivesReset)
	namespaces := map[string]bool{}
	for _, object := range slices.DeleteFunc(list.Items, survivesReset) {
		namespaces[object.Namespace] = true
		scoped := client.Namespace(object.Namespace)
		if len(object.Finalizers) > 0 {
			_, err := scoped.Patch(ctx, object.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
			if ignoreNotFound(err) != nil {
				return true, err
			}
		}
		if shared {
			if err := scoped.Delete(ctx, object.Name, now); ignoreNotFound(err) != nil {
				return true, err
			}
		}
	}
	if !shared {
		for namespace := range namespaces {
			if err := client.Namespace(namespace).DeleteCollection(ctx, now, metav1.ListOptions{}); err != nil {
				return true, err
			}
		}
	}
	return len(namespaces) > 0, nil
}

// survivesReset reports whether the API server or UseServiceAccount created the object. Status writes are ignored,
// because in an eviction the API server updates the status of the PDB and the pod.
func survivesReset(object metav1.PartialObjectMetadata) bool {
	return slices.ContainsFunc(object.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return (entry.Manager == apiServer || entry.Manager == keepManager) && entry.Subresource == ""
	})
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

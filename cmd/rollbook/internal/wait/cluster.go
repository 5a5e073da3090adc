package wait

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/cmd/rollbook/internal/live"
	"github.com/rollbook/rollbook/internal/apiserver"
	"github.com/rollbook/rollbook/internal/query/wording"
)

const requestTimeout = 15 * time.Second

// permanentError is an error that a retry would not fix.
type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// cluster makes the reads of a wait, with the caller's own rights.
type cluster struct {
	*apiserver.Client
	host  string
	names metadata.Interface
}

func newCluster(cfg *rest.Config) (*cluster, error) {
	cfg = rest.CopyConfig(cfg)
	cfg.QPS, cfg.Burst = 50, 100
	cfg.Timeout = cmp.Or(cfg.Timeout, requestTimeout)
	client, clientErr := apiserver.NewClient(cfg)
	names, namesErr := metadata.NewForConfig(cfg)
	if err := cmp.Or(clientErr, namesErr); err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	return &cluster{host: cfg.Host, Client: client, names: names}, nil
}

// rollout returns nil if there is none of this name.
func (c *cluster) rollout(ctx context.Context, name string) (*v1alpha1.NodeRollout, error) {
	object, err := c.Rollouts.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, c.failed("rollout "+name, err)
	}
	var r v1alpha1.NodeRollout
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &r); err != nil {
		return nil, permanentError{fmt.Errorf("cannot read rollout %s: %w", name, err)}
	}
	return &r, nil
}

// noSuchRollout returns the error for a 404, which can mean that the rollout or the CRD is missing.
func (c *cluster) noSuchRollout(ctx context.Context, name string) error {
	bare := "To follow a DaemonSet without a NodeRollout: rollbook wait daemonset/" + name + " -n NAMESPACE"
	list, err := c.Rollouts.List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("there is no rollout %q, because the cluster lacks the CRD %s; install it with kubectl apply -f deploy/crd. %s",
			name, v1alpha1.Resource.GroupResource(), bare)
	}
	var others []string
	if err == nil {
		for _, item := range list.Items {
			others = append(others, item.GetName())
		}
	}
	return errors.New(wording.NoSuchRollout(name, others) + ". " + bare)
}

func (c *cluster) daemonSets(ctx context.Context, groups []v1alpha1.DaemonSetGroup) ([]appsv1.DaemonSet, error) {
	found, err := live.DaemonSets(ctx, c.AppsV1(), groups)
	if unread, ok := errors.AsType[*live.ReadError](err); ok {
		return nil, c.failed(unread.What, unread.Err)
	}
	if err != nil {
		return nil, permanentError{err}
	}
	return found, nil
}

func (c *cluster) failed(what string, err error) error {
	switch _, answered := errors.AsType[*apierrors.StatusError](err); {
	case apierrors.IsForbidden(err):
		return fmt.Errorf("cannot read %s: %w; the wait needs get on noderollouts, and get and list on their DaemonSets", what, err)
	case answered:
		return fmt.Errorf("cannot read %s: %w", what, err)
	}
	return fmt.Errorf("cannot reach the cluster at %s: %w; check --kubeconfig and --context", c.host, err)
}

// hostsOf returns the nodes that run pods of these DaemonSets. A status does not list its nodes,
// so this is the only way to name one that is deleted during the wait. The result is only
// printed, so it is simply empty for a caller who may not list pods.
func (c *cluster) hostsOf(ctx context.Context, daemonSets []appsv1.DaemonSet) sets.Set[string] {
	hosts := sets.New[string]()
	for _, set := range daemonSets {
		pods := pager.New(func(ctx context.Context, page metav1.ListOptions) (runtime.Object, error) {
			return c.CoreV1().Pods(set.Namespace).List(ctx, page)
		})
		_ = pods.EachListItem(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(set.Spec.Selector)}, func(pod runtime.Object) error {
			hosts.Insert(pod.(*corev1.Pod).Spec.NodeName)
			return nil
		})
	}
	return hosts.Delete("")
}

// vanished returns the hosts whose Node has been deleted, or nothing if the caller may not list nodes.
func (c *cluster) vanished(ctx context.Context, hosts sets.Set[string]) []string {
	if len(hosts) == 0 {
		return nil
	}
	nodes, err := c.names.Resource(corev1.SchemeGroupVersion.WithResource("nodes")).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil
	}
	gone := hosts.Clone()
	for _, node := range nodes.Items {
		gone.Delete(node.Name)
	}
	return sets.List(gone)
}

package executor

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	batchclient "k8s.io/client-go/kubernetes/typed/batch/v1"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
	"github.com/rollbook/rollbook/internal/lean"
	"github.com/rollbook/rollbook/internal/slim"
)

const fieldManager = "rollbook"

// cluster implements guard.Cluster, guard.Jobs and guard.Pulls with requests to the API server.
type cluster struct {
	// namespace is where Jobs are created.
	namespace         string
	core, apps, batch rest.Interface
	rollouts          dynamic.ResourceInterface
	// mayWrite is set in each command's own copy.
	mayWrite func() bool
}

func newCluster(config *rest.Config, namespace string) (cluster, error) {
	core, coreErr := lean.Core(config)
	apps, appsErr := appsclient.NewForConfig(config)
	batch, batchErr := batchclient.NewForConfig(config)
	untyped, untypedErr := dynamic.NewForConfig(config)
	if err := errors.Join(coreErr, appsErr, batchErr, untypedErr); err != nil {
		return cluster{}, err
	}
	return cluster{
		namespace: namespace, core: core.RESTClient(), apps: apps.RESTClient(), batch: batch.RESTClient(), rollouts: untyped.Resource(v1alpha1.Resource),
	}, nil
}

// do sends a request exactly once. By default client-go retries after a 429, which would hide a
// refused eviction and could send a request after its preconditions have gone stale.
func do(ctx context.Context, request *rest.Request, into runtime.Object) error {
	result := request.MaxRetries(0).Do(ctx)
	if into == nil {
		return guardError(result.Error())
	}
	return guardError(result.Into(into))
}

func (c cluster) write(ctx context.Context, request *rest.Request, into runtime.Object) error {
	if !c.mayWrite() {
		return guard.ErrUnsent
	}
	return do(ctx, request, into)
}

// guardError converts an error status from the API server to the type that package guard expects.
func guardError(err error) error {
	if err == nil {
		return nil
	}
	statusErr, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered {
		return errors.New(slim.Text(err.Error()))
	}
	a := &guard.StatusError{Status: int(statusErr.ErrStatus.Code), Message: statusErr.Error()}
	if cause, found := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); found {
		a.ByPDB, a.Message = true, cause.Message
	}
	a.Message = slim.Text(a.Message)
	return a
}

func nodeCopy(node *corev1.Node, err error) (event.NodeCopy, error) {
	if err != nil {
		return event.NodeCopy{}, err
	}
	return event.NodeCopy{Node: slim.Node(node), Version: slim.Version(node)}, nil
}

func (c cluster) Node(ctx context.Context, name string) (event.NodeCopy, error) {
	node := &corev1.Node{}
	return nodeCopy(node, do(ctx, c.core.Get().Resource("nodes").Name(name), node))
}

func (c cluster) PatchNode(ctx context.Context, from event.NodeCopy, to event.Marks) (event.NodeCopy, error) {
	return c.patchNode(ctx, c.core.Patch(types.MergePatchType), from, to)
}

func (c cluster) DryRunPatch(ctx context.Context, from event.NodeCopy, to event.Marks) (event.Marks, error) {
	patched, err := c.patchNode(ctx, c.core.Patch(types.MergePatchType).Param("dryRun", metav1.DryRunAll), from, to)
	if err != nil {
		return event.Marks{}, err
	}
	return patched.Node.Marks, nil
}

func (c cluster) patchNode(ctx context.Context, request *rest.Request, from event.NodeCopy, to event.Marks) (event.NodeCopy, error) {
	// The API server treats resourceVersion 0 as no precondition at all.
	if from.Version == 0 {
		return event.NodeCopy{}, errors.New("the node's resourceVersion is not a number, so no patch can be guarded")
	}
	whole := &corev1.Node{}
	if !from.Node.Marks.WhileClaimed.Equal(to.WhileClaimed) {
		// If this is a later version than the copy, the patch gets a conflict, as it would have anyway.
		if err := do(ctx, c.core.Get().Resource("nodes").Name(from.Node.Name), whole); err != nil {
			return event.NodeCopy{}, err
		}
	}
	patch, err := slim.NodePatch(from, to, whole)
	if err != nil {
		return event.NodeCopy{}, err
	}
	node := &corev1.Node{}
	request = request.Resource("nodes").Name(from.Node.Name).Param("fieldManager", fieldManager)
	return nodeCopy(node, c.write(ctx, request.Body(patch), node))
}

func (c cluster) Pod(ctx context.Context, ref event.Ref) (*event.Pod, error) {
	pod := &corev1.Pod{}
	if err := do(ctx, c.core.Get().Namespace(ref.Namespace).Resource("pods").Name(ref.Name), pod); err != nil {
		return nil, err
	}
	return slim.Pod(pod), nil
}

func (c cluster) PodsOn(ctx context.Context, node string) ([]*event.Pod, error) {
	list := &corev1.PodList{}
	request := c.core.Get().Resource("pods").Param("fieldSelector", fields.OneTermEqualSelector("spec.nodeName", node).String())
	if err := do(ctx, request, list); err != nil {
		return nil, err
	}
	pods := make([]*event.Pod, len(list.Items))
	for i := range list.Items {
		pods[i] = slim.Pod(&list.Items[i])
	}
	return pods, nil
}

func (c cluster) DaemonSet(ctx context.Context, ref event.Ref) (*event.DaemonSet, error) {
	ds, err := c.daemonSet(ctx, ref)
	if err != nil {
		return nil, err
	}
	return slim.DaemonSet(ds), nil
}

func (c cluster) VolumeOf(ctx context.Context, ref event.Ref) (name string, known bool, err error) {
	claim, volume := &corev1.PersistentVolumeClaim{}, &corev1.PersistentVolume{}
	if err := do(ctx, c.core.Get().Namespace(ref.Namespace).Resource("persistentvolumeclaims").Name(ref.Name), claim); err != nil {
		return "", false, err
	}
	if claim.Spec.VolumeName == "" {
		return "", true, nil
	}
	if err := do(ctx, c.core.Get().Resource("persistentvolumes").Name(claim.Spec.VolumeName), volume); err != nil {
		return "", false, err
	}
	name, known = slim.VolumeName(volume)
	return name, known, nil
}

func uidPrecondition(ref event.Ref) *metav1.DeleteOptions {
	return &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(ref.UID))}
}

func (c cluster) Evict(ctx context.Context, pod event.Ref) error {
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, DeleteOptions: uidPrecondition(pod)}
	return c.write(ctx, c.core.Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").Body(eviction), nil)
}

func (c cluster) DeletePod(ctx context.Context, pod event.Ref) error {
	return c.write(ctx, c.core.Delete().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).Body(uidPrecondition(pod)), nil)
}

func rolloutCopy(u *unstructured.Unstructured, err error) (guard.RolloutCopy, error) {
	if err != nil {
		return guard.RolloutCopy{}, guardError(err)
	}
	whole, err := u.MarshalJSON()
	return guard.RolloutCopy{Rollout: slim.Rollout(u), Version: slim.Version(u), Finalizers: u.GetFinalizers(), JSON: whole}, err
}

func (c cluster) Rollout(ctx context.Context, name string) (guard.RolloutCopy, error) {
	return rolloutCopy(c.rollouts.Get(ctx, name, metav1.GetOptions{}))
}

func (c cluster) SetFinalizer(ctx context.Context, r guard.RolloutCopy, present bool) (guard.RolloutCopy, error) {
	var patch struct {
		Metadata struct {
			ResourceVersion string   `json:"resourceVersion"`
			Finalizers      []string `json:"finalizers"`
		} `json:"metadata"`
	}
	patch.Metadata.ResourceVersion = strconv.FormatUint(r.Version, 10)
	patch.Metadata.Finalizers = slices.DeleteFunc(slices.Clone(r.Finalizers), func(f string) bool { return f == v1alpha1.Finalizer })
	if present {
		patch.Metadata.Finalizers = append(patch.Metadata.Finalizers, v1alpha1.Finalizer)
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return guard.RolloutCopy{}, err
	}
	if !c.mayWrite() {
		return guard.RolloutCopy{}, guard.ErrUnsent
	}
	return rolloutCopy(c.rollouts.Patch(ctx, r.Rollout.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: fieldManager}))
}

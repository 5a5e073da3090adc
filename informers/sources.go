package informers

import (
	"context"
	"errors"
	"net/http"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/lean"
	"github.com/rollbook/rollbook/internal/slim"
)

// source is how one kind is listed, watched and turned into facts.
type source struct {
	kind   event.Kind
	fields string
	labels string
	list   func(context.Context, metav1.ListOptions) (runtime.Object, error)
	watch  func(context.Context, metav1.ListOptions) (watch.Interface, error)
	// fact returns nil for an object that rollbook ignores.
	fact func(runtime.Object) event.Object
}

type client[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

type objectFact interface {
	comparable
	event.Object
}

func newSource[List, Item runtime.Object, Fact objectFact](c client[List], toFact func(Item) Fact) source {
	var none Fact
	return source{
		kind:  none.Kind(),
		list:  func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return c.List(ctx, o) },
		watch: c.Watch,
		fact:  factOf(toFact),
	}
}

func factOf[Item runtime.Object, Fact objectFact](toFact func(Item) Fact) func(runtime.Object) event.Object {
	return func(o runtime.Object) event.Object {
		var none Fact
		if item, ok := o.(Item); ok {
			if fact := toFact(item); fact != none {
				return fact
			}
		}
		return nil
	}
}

func sources(config *rest.Config, o Options) ([]source, error) {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return watchTransport{next} })
	typed, typedErr := kubernetes.NewForConfig(config)
	untyped, untypedErr := dynamic.NewForConfig(config)
	core, coreErr := lean.Core(config)
	if err := errors.Join(typedErr, untypedErr, coreErr); err != nil {
		return nil, err
	}
	failures := newSource[*corev1.EventList](core.Events(o.Namespace), slim.CreateFailure)
	failures.fields = "reason=FailedCreate"
	jobs := newSource[*batchv1.JobList](typed.BatchV1().Jobs(o.JobNamespace), slim.Job)
	jobs.labels = v1alpha1.RolloutLabel
	all := []source{
		newSource[*corev1.NodeList](core.Nodes(), slim.Node),
		newSource[*corev1.PodList](core.Pods(o.Namespace), slim.Pod),
		newSource[*appsv1.DaemonSetList](typed.AppsV1().DaemonSets(o.Namespace), slim.DaemonSet),
		newSource[*appsv1.ControllerRevisionList](typed.AppsV1().ControllerRevisions(o.Namespace), slim.Revision),
		newSource[*policyv1.PodDisruptionBudgetList](typed.PolicyV1().PodDisruptionBudgets(o.Namespace), slim.Budget),
		newSource[*resourcev1.ResourceClaimList](typed.ResourceV1().ResourceClaims(o.Namespace), slim.ResourceClaim),
		newSource[*unstructured.UnstructuredList](untyped.Resource(v1alpha1.Resource), slim.Rollout),
		newSource[*unstructured.UnstructuredList](untyped.Resource(slim.NodeBudgetResource), slim.NodeBudget),
		newSource[*unstructured.UnstructuredList](untyped.Resource(slim.NodeMaintenanceResource), slim.NodeMaintenance),
		failures, jobs,
	}
	return slices.DeleteFunc(all, func(s source) bool { return slices.Contains(o.Without, s.kind) }), nil
}

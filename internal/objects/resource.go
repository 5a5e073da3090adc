package objects

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/api/v1alpha1"
)

// Problem is why a gate's objects cannot be listed until someone acts. Any other error of this package may pass by itself.
type Problem struct {
	// Field is the field of the gate's objects that it is about, such as kind.
	Field string
	// Text has the cause and the next step.
	Text string
}

func (p *Problem) Error() string { return p.Text }

// Client reads objects of any kind.
type Client struct{ rest rest.Interface }

// NewClient sends no request.
func NewClient(config *rest.Config) (Client, error) {
	config = rest.CopyConfig(config)
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	// A deprecated version would otherwise be logged in every round.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return Client{}, err
	}
	return Client{client.RESTClient()}, nil
}

// Resource is a gate's objects, with the name under which the API server has them.
type Resource struct {
	schema.GroupVersionResource
	Gate v1alpha1.ObjectsGate
}

// Find looks the gate's kind up.
func (c Client) Find(ctx context.Context, gate v1alpha1.ObjectsGate) (Resource, error) {
	version, err := schema.ParseGroupVersion(gate.APIVersion)
	if err != nil {
		return Resource{}, &Problem{"apiVersion", err.Error()}
	}
	var served metav1.APIResourceList
	switch err := c.rest.Get().AbsPath(pathOf(version)).Do(ctx).Into(&served); {
	case apierrors.IsNotFound(err):
		return Resource{}, &Problem{"apiVersion", fmt.Sprintf("the cluster does not serve %s; install the CRD of %s, or see: kubectl api-versions", version, gate.Kind)}
	case apierrors.IsServiceUnavailable(err) && version.Group != "":
		return Resource{}, &Problem{"apiVersion", fmt.Sprintf("the server of %s is not available; see: kubectl get apiservice %s.%s", version, version.Version, version.Group)}
	case err != nil:
		return Resource{}, err
	}
	// A subresource, such as pods/status, repeats the kind of its resource.
	all := slices.DeleteFunc(served.APIResources, func(r metav1.APIResource) bool { return strings.Contains(r.Name, "/") })
	at := slices.IndexFunc(all, func(r metav1.APIResource) bool { return r.Kind == gate.Kind })
	switch {
	case at < 0:
		return Resource{}, unknownKind(version, gate.Kind, all)
	case version.Group == "" && all[at].Name == "secrets":
		return Resource{}, &Problem{"kind", "a gate cannot read Secrets; use another kind"}
	case !slices.Contains(all[at].Verbs, "list"):
		return Resource{}, &Problem{"kind", fmt.Sprintf("the cluster cannot list objects of kind %s; use another kind", gate.Kind)}
	case gate.Namespace != "" && !all[at].Namespaced:
		return Resource{}, &Problem{"namespace", fmt.Sprintf("the kind %s is cluster-scoped; take the gate's namespace out", gate.Kind)}
	}
	return Resource{version.WithResource(all[at].Name), gate}, nil
}

func pathOf(version schema.GroupVersion) string {
	if version.Group == "" {
		return "/api/" + version.Version
	}
	return "/apis/" + version.String()
}

func unknownKind(version schema.GroupVersion, kind string, served []metav1.APIResource) *Problem {
	next := fmt.Sprintf("install its CRD, or see: kubectl api-resources --api-group=%s", version.Group)
	for _, r := range served {
		if strings.EqualFold(kind, r.Kind) || strings.EqualFold(kind, r.Name) {
			next = "write it as " + r.Kind
		}
	}
	return &Problem{"kind", fmt.Sprintf("the cluster has no kind %s in %s; %s", kind, version, next)}
}

// Forbidden is the problem that rollbook lacks the right to list the resource.
func (r Resource) Forbidden() *Problem {
	group, where := r.Group, ""
	if group == "" {
		group = `""`
	}
	if r.Gate.Namespace != "" {
		where = " in namespace " + r.Gate.Namespace
	}
	return &Problem{"kind", fmt.Sprintf("rollbook may not list %s%s; grant that with the chart's value gates.read: [{apiGroups: [%s], resources: [%s]}]",
		r.GroupResource(), where, group, r.Resource)}
}

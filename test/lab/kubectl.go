package lab

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/rollbook/rollbook/test/host"
)

// Kubectl runs kubectl as [Admin] and returns its standard output. If kubectl
// fails, the error holds what it wrote to stderr.
func (l *Lab) Kubectl(ctx context.Context, args ...string) (string, error) {
	return l.kubectl(ctx, nil, args...)
}

func (l *Lab) kubectl(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	ctx, cancel := host.WithDefaultTimeout(ctx)
	defer cancel()
	cmd := exec.Command(l.programs[kubectl], args...)
	cmd.Env = host.IsolatedEnv(l.Dir, l.Kubeconfig(Admin))
	cmd.Stdin = stdin
	return host.Output(ctx, cmd)
}

// Shell runs a line as a person would paste it, with the lab's kubectl as [Admin].
func (l *Lab) Shell(ctx context.Context, line string) (string, error) {
	ctx, cancel := host.WithDefaultTimeout(ctx)
	defer cancel()
	cmd := exec.Command("sh", "-c", `kubectl() { "$0" "$@"; }; `+line, l.programs[kubectl])
	cmd.Env = host.IsolatedEnv(l.Dir, l.Kubeconfig(Admin))
	return host.Output(ctx, cmd)
}

// Apply applies YAML documents, and waits until any CRD among them is served.
func (l *Lab) Apply(ctx context.Context, manifest []byte) error {
	return l.apply(ctx, bytes.NewReader(manifest), "-")
}

// ApplyFiles applies files or folders in order, each as [Lab.Apply] does.
func (l *Lab) ApplyFiles(ctx context.Context, paths ...string) error {
	for _, path := range paths {
		if err := l.apply(ctx, nil, path); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lab) apply(ctx context.Context, stdin io.Reader, path string) error {
	// Server-side, because a CRD that embeds a pod template is too large for the
	// annotation in which a client-side apply keeps its copy.
	applied, err := l.kubectl(ctx, stdin, "apply", "--server-side", "--force-conflicts", "--output=name", "--filename="+path)
	if err != nil {
		return err
	}
	for object := range strings.FieldsSeq(applied) {
		if name, ok := strings.CutPrefix(object, "customresourcedefinition.apiextensions.k8s.io/"); ok {
			if err := Wait(ctx, func(ctx context.Context) error { return l.checkCRDServed(ctx, name) }); err != nil {
				return fmt.Errorf("CRD %s: %w", name, err)
			}
		}
	}
	return nil
}

// RemoveCRD deletes the resource's CRD with all its objects, and waits until it is gone.
func (l *Lab) RemoveCRD(ctx context.Context, resource schema.GroupVersionResource) error {
	_, err := l.Kubectl(ctx, "delete", crds.Resource, resource.GroupResource().String())
	return err
}

var crds = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

type crd struct {
	Spec struct {
		Group    string
		Names    struct{ Plural string }
		Versions []struct {
			Name    string
			Storage bool
		}
	}
	Status struct{ Conditions []metav1.Condition }
}

func (l *Lab) crd(ctx context.Context, name string) (crd, error) {
	var definition crd
	data, err := l.Client.Discovery().RESTClient().Get().AbsPath("apis", crds.Group, crds.Version, crds.Resource, name).DoRaw(ctx)
	if err != nil {
		return definition, err
	}
	return definition, json.Unmarshal(data, &definition)
}

func (c crd) resource() schema.GroupVersionResource {
	resource := schema.GroupVersionResource{Group: c.Spec.Group, Resource: c.Spec.Names.Plural}
	for _, version := range c.Spec.Versions {
		if version.Storage {
			resource.Version = version.Name
		}
	}
	return resource
}

// checkCRDServed returns an error unless the CRD is established and listed in discovery. Discovery lags behind the
// condition, and kubectl relies on it.
func (l *Lab) checkCRDServed(ctx context.Context, name string) error {
	definition, err := l.crd(ctx, name)
	if err != nil {
		return err
	}
	if !meta.IsStatusConditionTrue(definition.Status.Conditions, "Established") {
		return errors.New("not established")
	}
	resource := definition.resource()
	listed, err := l.Client.Discovery().ServerResourcesForGroupVersion(resource.GroupVersion().String())
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(listed.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Resource }) {
		return errors.New("not in discovery")
	}
	return nil
}

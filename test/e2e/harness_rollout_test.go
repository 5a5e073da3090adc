package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
)

// rollout is a handle to a NodeRollout in the test's cluster.
type rollout struct {
	c    *cluster
	name string
}

// applyDriverRollout applies the rollout of gpu/driver. The rest of its spec is given in
// YAML's flow style, without the outer braces: "maxParallel: 2, drain: {force: true}".
func (c *cluster) applyDriverRollout(fields string) rollout {
	c.t.Helper()
	return c.applyRollout(driver, driverSpec(fields))
}

func driverSpec(fields string) string {
	return "{daemonSets: [{namespace: gpu, names: [driver]}], " + fields + "}"
}

// applyRollout creates a rollout, or replaces its spec, from YAML in either style.
func (c *cluster) applyRollout(name, spec string) rollout {
	c.t.Helper()
	c.must(c.tryApplyRollout(name, spec))
	return rollout{c, name}
}

func (c *cluster) tryApplyRollout(name, spec string) error {
	return c.tryApply(lab.NodeRollouts, "NodeRollout", name, spec)
}

// tryApply applies an object of one of rollbook's kinds.
func (c *cluster) tryApply(resource schema.GroupVersionResource, kind, name, spec string) error {
	// yaml.ToJSON cannot be used: it assumes that text starting with a brace is JSON already.
	var fields json.RawMessage
	if err := yaml.Unmarshal([]byte(spec), &fields); err != nil {
		return err
	}
	manifest := fmt.Appendf(nil, `{"apiVersion": "rollbook.dev/v1alpha1", "kind": %q, "metadata": {"name": %q}, "spec": %s}`, kind, name, fields)
	options := metav1.PatchOptions{FieldManager: "e2e", Force: new(true), FieldValidation: metav1.FieldValidationStrict}
	_, err := c.Dynamic.Resource(resource).Patch(c.ctx, name, types.ApplyPatchType, manifest, options)
	return err
}

// applyExample applies a file of deploy/examples as it is. Its rollout has the file's name.
func (c *cluster) applyExample(name string) rollout {
	c.t.Helper()
	c.must(c.ApplyFiles(c.ctx, "../../deploy/examples/"+name+".yaml"))
	return rollout{c, name}
}

// object returns the NodeRollout as the API server has it.
func (r rollout) object(ctx context.Context) (*v1alpha1.NodeRollout, error) {
	data, err := r.c.Client.Discovery().RESTClient().Get().
		AbsPath("apis", lab.NodeRollouts.Group, lab.NodeRollouts.Version, lab.NodeRollouts.Resource, r.name).DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	var object v1alpha1.NodeRollout
	return &object, json.Unmarshal(data, &object)
}

// remove deletes the NodeRollout, and does not wait for its finalizer.
func (r rollout) remove() {
	r.c.t.Helper()
	r.c.must(r.c.Dynamic.Resource(lab.NodeRollouts).Delete(r.c.ctx, r.name, metav1.DeleteOptions{}))
}

func (r rollout) waitRemoved() {
	r.c.t.Helper()
	r.c.eventually(func(ctx context.Context) error {
		_, err := r.object(ctx)
		if apierrors.IsNotFound(err) {
			return nil
		}
		return errors.Join(errors.New("the rollout is still there"), err)
	})
}

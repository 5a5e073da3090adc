//go:build nodes

package nodes_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
)

// mustExit runs a rollbook command, requires the exit code, and returns its stdout and stderr.
func (c *cluster) mustExit(code int, args ...string) string {
	c.t.Helper()
	result, err := c.Rollbook(c.ctxWithTimeout(runTimeout), args...)
	output := result.Stdout + result.Stderr
	require.NoError(c.t, err, output)
	require.Equal(c.t, code, result.Code, "rollbook %v:\n%s", args, output)
	return output
}

func (c *cluster) mustRun(args ...string) string {
	c.t.Helper()
	return c.mustExit(0, args...)
}

// stdout is mustRun without the notes on stderr.
func (c *cluster) stdout(args ...string) string {
	c.t.Helper()
	result, err := c.Rollbook(c.ctx(), args...)
	c.must(err)
	require.Zero(c.t, result.Code, "rollbook %v: %s", args, result.Stderr)
	return result.Stdout
}

// why returns what "rollbook why" prints on one line, so that a phrase is found wherever the lines break.
func (c *cluster) why(subject string) string {
	c.t.Helper()
	return strings.Join(strings.Fields(c.mustRun("why", subject)), " ")
}

// applyExample applies a shipped example, with a merge patch, which may be "{}".
func (c *cluster) applyExample(name, patch string) {
	c.t.Helper()
	c.must(c.Apply(c.ctx(), c.kubectl("patch", "--local", "--filename=deploy/examples/"+name+".yaml", "--type=merge", "--patch="+patch, "--output=yaml")))
}

func (c *cluster) status(ctx context.Context, name string) (v1alpha1.NodeRolloutStatus, error) {
	var rollout v1alpha1.NodeRollout
	object, err := c.Dynamic.Resource(lab.NodeRollouts).Get(ctx, name, metav1.GetOptions{})
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &rollout)
	}
	return rollout.Status, err
}

// waitStatus waits until the rollout has the phase or the reason.
func (c *cluster) waitStatus(name, want string) (status v1alpha1.NodeRolloutStatus) {
	c.t.Helper()
	c.eventually(func(ctx context.Context) (err error) {
		if status, err = c.status(ctx, name); err == nil && status.Phase != want && status.Reason != want {
			return fmt.Errorf("rollout %s is not %s: %+v", name, want, status)
		}
		return err
	})
	return status
}

// rollbookNode returns the node of rollbook's pod.
func (c *cluster) rollbookNode() string {
	c.t.Helper()
	return c.kubectl("--namespace=rollbook", "get", "pod/rollbook-0", "--output=jsonpath={.spec.nodeName}")
}

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/test/lab"
)

func TestWaitFailsAtOnceOnAMissingObjectOrPermission(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.applyDriverRollout("")
	alice := c.Kubeconfig(lab.Alice)
	c.must(c.Grant(c.ctx, lab.Alice, policyRule("apps", "daemonsets", "get", "list", "watch")))

	for _, test := range []struct {
		args []string
		want []string
	}{
		{[]string{"daemonset/drivr", "-n", gpu}, []string{`no DaemonSet "drivr" in namespace "gpu"`}},
		{[]string{"daemonset/driver", "-n", "gpuz"}, []string{`no namespace "gpuz"`}},
		{[]string{"drivr"}, []string{`"drivr"`, driver}},
		{[]string{"daemonset/driver", "-n", "gpuz", "--kubeconfig", alice}, []string{`namespace "gpuz"`}},
		{[]string{"daemonset/driver", "-n", gpu, "--kubeconfig", alice}, []string{"forbidden", "needs list and watch"}},
		{[]string{driver, "--kubeconfig", alice}, []string{"forbidden", "needs get on noderollouts"}},
	} {
		// With no timeout, the command exits only if it detects the mistake.
		result := c.cli(append([]string{"wait", "--timeout", "0"}, test.args...)...)
		assert.Equal(t, 1, result.Code, test.args)
		assert.Empty(t, result.Stdout, test.args)
		for _, text := range test.want {
			assert.Contains(t, result.Stderr, text, test.args)
		}
	}
}

func TestWaitExitsWith2OnWrongUsage(t *testing.T) {
	c := newCluster(t)
	for want, args := range map[string][]string{
		"name one rollout":      {},
		`"deployment/web"`:      {"deployment/web"},
		"--timeout":             {driver, "--timeout", "soon"},
		"--image is empty":      {driver, "--image", ""},
		"unknown flag: --watch": {driver, "--watch"},
	} {
		result := c.cli(append([]string{"wait"}, args...)...)
		assert.Equal(t, 2, result.Code, args)
		assert.Contains(t, result.Stderr, want)
		assert.Empty(t, result.Stdout, args)
	}
}

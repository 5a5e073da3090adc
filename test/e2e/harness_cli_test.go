package e2e

import (
	"context"
	"fmt"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
)

// cli runs one command of the binary, as the cluster's administrator.
func (c *cluster) cli(args ...string) lab.Result {
	c.t.Helper()
	result, err := c.RunRollbook(c.ctx, args...)
	c.must(err)
	return result
}

// succeeds is cli for a command that must exit 0.
func (c *cluster) succeeds(args ...string) lab.Result {
	c.t.Helper()
	result := c.cli(args...)
	require.Zero(c.t, result.Code, "rollbook %v: %s", args, result.Stderr)
	return result
}

// control runs a control that must succeed, and returns all that it printed.
func (r rollout) control(verb string, flags ...string) string {
	r.c.t.Helper()
	result := r.c.succeeds(append([]string{verb, r.name}, flags...)...)
	r.c.t.Logf("%s: %s", verb, result.Stderr+result.Stdout)
	return result.Stderr + result.Stdout
}

// refuses runs a control that must exit 1, and returns its error.
func (r rollout) refuses(verb string, flags ...string) string {
	r.c.t.Helper()
	result := r.c.cli(append([]string{verb, r.name}, flags...)...)
	require.Equal(r.c.t, 1, result.Code, result.Stdout+result.Stderr)
	assert.Empty(r.c.t, result.Stdout)
	r.c.t.Logf("%s: %s", verb, result.Stderr)
	return result.Stderr
}

// waitHeard waits until the status acknowledges the control, and checks that the journal's last one is the same.
func (r rollout) waitHeard(action, manager, claimedBy string) (heard v1alpha1.ControlStatus) {
	r.c.t.Helper()
	r.c.until(func(ctx context.Context) error {
		object, err := r.object(ctx)
		if err != nil {
			return err
		}
		if object.Status.LastControl != nil {
			heard = *object.Status.LastControl
		}
		if heard.Action != action || heard.Manager != manager || heard.ClaimedBy != claimedBy {
			return fmt.Errorf("the status acknowledges %+v, want %s by %q through %q", heard, action, claimedBy, manager)
		}
		return nil
	})
	controls := r.c.journalled("decision.control")
	require.NotEmpty(r.c.t, controls)
	last := controls[len(controls)-1].summary
	assert.Contains(r.c.t, last, action)
	assert.Contains(r.c.t, last, manager)
	assert.Equal(r.c.t, claimedBy != "", strings.Contains(last, "by "+claimedBy+" (as claimed)"), last)
	return heard
}

// follow runs the kubectl command that ends a message.
func (c *cluster) follow(message string) {
	c.t.Helper()
	at := strings.LastIndex(message, ": kubectl ")
	require.GreaterOrEqual(c.t, at, 0, "there is no command in %q", message)
	_, err := c.Shell(c.ctx, message[at+len(": "):])
	c.must(err)
}

// pipeline is a "rollbook wait" in the background, whose output is not a terminal.
type pipeline struct {
	*lab.Process
	c *cluster
}

// startWait runs the command as Alice, who has only the rights that the test gave her.
func (c *cluster) startWait(args ...string) pipeline {
	c.t.Helper()
	process, err := c.StartRollbook(c.ctx, append([]string{"wait", "--kubeconfig", c.Kubeconfig(lab.Alice)}, args...)...)
	c.must(err)
	return pipeline{process, c}
}

func (p pipeline) says(text string) {
	p.c.t.Helper()
	p.c.waitLogged(p.Process, text)
}

// exits waits for the exit code, and returns the output.
func (p pipeline) exits(want int) string {
	p.c.t.Helper()
	code, err := p.Wait(p.c.ctx)
	p.c.must(err)
	require.Equal(p.c.t, want, code, "the exit code, after:\n%s", p.Log())
	assert.NotRegexp(p.c.t, "[\x1b\r]", p.Log(), "a pipeline gets plain lines")
	return p.Log()
}

func may(group, resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}
}

// letAliceFollowRollouts gives her the rights that the manual lists for "wait ROLLOUT".
func (c *cluster) letAliceFollowRollouts() {
	c.t.Helper()
	c.must(c.Grant(c.ctx, lab.Alice,
		may("rollbook.dev", "noderollouts", "get"), may("apps", "daemonsets", "get"),
		may("", "pods", "list"), may("", "nodes", "list")))
}

func (c *cluster) why(node string) string {
	c.t.Helper()
	return c.succeeds("why", node, "--server", c.rollbook.server).Stdout
}

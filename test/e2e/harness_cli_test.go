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

// cli runs one rollbook command as the cluster's administrator. It checks a report's width, and unwraps it.
func (c *cluster) cli(args ...string) lab.Result {
	c.t.Helper()
	result, err := c.RunRollbook(c.ctx, args...)
	c.must(err)
	if printsReport(args) {
		result.Stdout = c.unwrapped(result.Stdout)
	}
	return result
}

// mustRun is like cli, but fails the test unless the command exits with 0.
func (c *cluster) mustRun(args ...string) lab.Result {
	c.t.Helper()
	result := c.cli(args...)
	require.Zero(c.t, result.Code, "rollbook %v: %s", args, result.Stderr)
	return result
}

// control runs a command such as pause or abort on the rollout, requires it to succeed, and returns
// its stderr and stdout.
func (r rollout) control(verb string, flags ...string) string {
	r.c.t.Helper()
	result := r.c.mustRun(append([]string{verb, r.name}, flags...)...)
	r.c.t.Logf("%s: %s", verb, result.Stderr+result.Stdout)
	return result.Stderr + result.Stdout
}

// controlFails is like control, but requires exit code 1, and returns stderr.
func (r rollout) controlFails(verb string, flags ...string) string {
	r.c.t.Helper()
	result := r.c.cli(append([]string{verb, r.name}, flags...)...)
	require.Equal(r.c.t, 1, result.Code, result.Stdout+result.Stderr)
	assert.Empty(r.c.t, result.Stdout)
	r.c.t.Logf("%s: %s", verb, result.Stderr)
	return result.Stderr
}

// waitAcknowledged waits until status.lastControl has the action, the field manager and the user name. It then
// checks that the last control in the journal agrees.
func (r rollout) waitAcknowledged(action, manager, claimedBy string) (acknowledged v1alpha1.ControlStatus) {
	r.c.t.Helper()
	r.c.eventually(func(ctx context.Context) error {
		object, err := r.object(ctx)
		if err != nil {
			return err
		}
		if object.Status.LastControl != nil {
			acknowledged = *object.Status.LastControl
		}
		if acknowledged.Action != action || acknowledged.Manager != manager || acknowledged.ClaimedBy != claimedBy {
			return fmt.Errorf("the status acknowledges %+v, want %s by %q through %q", acknowledged, action, claimedBy, manager)
		}
		return nil
	})
	controls := r.c.journalEvents("decision.control")
	require.NotEmpty(r.c.t, controls)
	last := controls[len(controls)-1].summary
	assert.Contains(r.c.t, last, action)
	assert.Contains(r.c.t, last, manager)
	assert.Equal(r.c.t, claimedBy != "", strings.Contains(last, "by "+claimedBy+" (as claimed)"), last)
	return acknowledged
}

// runSuggestedCommand runs the kubectl command at the end of one of rollbook's messages, as a user would paste it.
func (c *cluster) runSuggestedCommand(message string) {
	c.t.Helper()
	at := strings.LastIndex(message, ": kubectl ")
	require.GreaterOrEqual(c.t, at, 0, "there is no command in %q", message)
	_, err := c.Shell(c.ctx, message[at+len(": "):])
	c.must(err)
}

// waitCommand is a "rollbook wait" that runs in the background. As in a CI pipeline, its output is not a terminal.
type waitCommand struct {
	*lab.Process
	c *cluster
}

// startWait starts "rollbook wait" as Alice, who has only the rights that the test gave her.
func (c *cluster) startWait(args ...string) waitCommand {
	c.t.Helper()
	process, err := c.StartRollbook(c.ctx, append([]string{"wait", "--kubeconfig", c.Kubeconfig(lab.Alice)}, args...)...)
	c.must(err)
	return waitCommand{process, c}
}

func (p waitCommand) waitOutput(text string) {
	p.c.t.Helper()
	p.c.waitLogged(p.Process, text)
}

// waitExit waits for the command to exit with the given code, and returns its output.
func (p waitCommand) waitExit(want int) string {
	p.c.t.Helper()
	code, err := p.Wait(p.c.ctx)
	p.c.must(err)
	require.Equal(p.c.t, want, code, "the exit code, after:\n%s", p.Log())
	assert.NotRegexp(p.c.t, "[\x1b\r]", p.Log(), "a pipeline gets plain lines")
	return p.Log()
}

func policyRule(group, resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}
}

// grantAliceWaitRights gives Alice the rights that the manual lists for "rollbook wait ROLLOUT".
func (c *cluster) grantAliceWaitRights() {
	c.t.Helper()
	c.must(c.Grant(c.ctx, lab.Alice,
		policyRule("rollbook.dev", "noderollouts", "get"), policyRule("apps", "daemonsets", "get"),
		policyRule("", "pods", "list"), policyRule("", "nodes", "list")))
}

func (c *cluster) why(node string) string {
	c.t.Helper()
	return c.mustRun("why", node, "--server", c.rollbook.server).Stdout
}

func (c *cluster) status() string {
	c.t.Helper()
	return c.mustRun("status", "--server", c.rollbook.server).Stdout
}

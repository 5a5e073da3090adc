package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/test/lab"
)

// controller is a "rollbook run" process and its journal. It can be restarted any number of times. Changes to
// journal, kubeconfig, flags, env and launcher take effect at the next start.
type controller struct {
	journal, kubeconfig string
	// flags and env are appended to those of the shipped StatefulSet, so they can override them.
	flags, env []string
	// launcher is an optional wrapper, such as a shell that sets a ulimit and then executes its arguments.
	launcher []string

	*lab.Process
	c           *cluster
	server, ops string
	api         *client.Client
	// lastReadyJournal is the last journal on which the process became ready.
	lastReadyJournal string
}

// newController returns a controller with a journal of its own, not yet started.
func (c *cluster) newController() *controller {
	r := &controller{c: c, journal: filepath.Join(c.t.TempDir(), "journal"), kubeconfig: c.Kubeconfig(lab.Rollbook)}
	c.t.Cleanup(r.cleanUp)
	return r
}

// start runs the controller and waits until it is ready.
func (r *controller) start() {
	r.c.t.Helper()
	r.startNoWait()
	r.waitReady()
}

// startNoWait runs the controller and does not wait.
func (r *controller) startNoWait() {
	c := r.c
	c.t.Helper()
	binary, err := c.RollbookBinary(c.ctx)
	c.must(err)
	listen, err := lab.FreeAddress()
	c.must(err)
	ops := listen
	for ops == listen {
		ops, err = lab.FreeAddress()
		c.must(err)
	}
	r.server, r.ops = "http://"+listen, "http://"+ops
	r.api, err = client.New(r.server, nil)
	c.must(err)

	run, env, err := shippedManifest.Command(map[string]string{"--journal": r.journal, "--listen": listen, "--ops-listen": ops})
	c.must(err)
	if slices.ContainsFunc(r.flags, func(flag string) bool { return strings.HasPrefix(flag, "--tls-cert") }) {
		// With TLS, rollbook must be allowed to review tokens. The chart grants that too; package
		// install tests its rules.
		c.must(c.AddRole(c.ctx, lab.Rollbook, "system:auth-delegator"))
	}
	args := slices.Concat(r.launcher, []string{binary}, run, []string{"--kubeconfig", r.kubeconfig}, r.flags)
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = append(env, r.env...)
	r.Process, err = c.StartProcess(cmd)
	c.must(err)
}

func (r *controller) waitReady() {
	r.c.t.Helper()
	r.c.must(r.WaitUntil(r.c.ctx, r.ready))
	r.lastReadyJournal = r.journal
}

// restart sends SIGKILL and starts again on the same journal.
func (r *controller) restart() {
	r.c.t.Helper()
	r.Kill()
	r.start()
}

// startWithoutJournal starts a controller that has been killed, and has lost its journal.
func (r *controller) startWithoutJournal() {
	c := r.c
	c.t.Helper()
	// Without its journal, the next process would wait for the Lease to expire.
	c.must(c.Client.CoordinationV1().Leases(metav1.NamespaceSystem).Delete(c.ctx, c.lease().Name, metav1.DeleteOptions{}))
	c.must(os.RemoveAll(r.journal))
	r.start()
}

// stop sends SIGTERM, which must end in exit code 0.
func (r *controller) stop() {
	r.c.t.Helper()
	code, err := r.Terminate(r.c.ctx)
	r.c.must(err)
	require.Zero(r.c.t, code, "the exit code after SIGTERM")
}

// cleanUp kills the controller, and verifies and audits its journal. If the test failed, it logs the final status
// and the last events.
func (r *controller) cleanUp() {
	if r.Process == nil {
		return
	}
	t, ctx := r.c.t, context.WithoutCancel(r.c.ctx)
	r.Kill()
	assert.NotContains(t, r.Log(), "goroutine ", "the log holds a stack trace")
	if r.lastReadyJournal != r.journal {
		return
	}
	for _, check := range [][]string{{"journal", "verify"}, {"audit"}} {
		checked, err := r.c.RunRollbook(ctx, append(check, "--journal", r.journal)...)
		if assert.NoError(t, err) {
			assert.Zero(t, checked.Code, "%v: %s%s", check, checked.Stdout, checked.Stderr)
			if printsReport(check) {
				r.c.unwrapped(checked.Stdout)
			}
		}
	}
	if !t.Failed() {
		return
	}
	const keep = 150
	for _, command := range []string{"status", "events"} {
		if shown, err := r.c.RunRollbook(ctx, command, "--journal", r.journal); assert.NoError(t, err) {
			lines := strings.Split(shown.Stdout+shown.Stderr, "\n")
			t.Logf("rollbook %s ends:\n%s", command, strings.Join(lines[max(0, len(lines)-keep):], "\n"))
		}
	}
}

// startExpectingFailure starts the controller, requires it to log a single line and exit with 1,
// and returns that line.
func (r *controller) startExpectingFailure() string {
	r.c.t.Helper()
	r.startNoWait()
	line := r.waitFailure()
	assert.Equal(r.c.t, line, strings.TrimSpace(r.Log()), "nothing else is written")
	return line
}

// waitFailure waits for the controller to exit with 1, and returns the last line of its log.
func (r *controller) waitFailure() string {
	r.c.t.Helper()
	code, err := r.Wait(r.c.ctx)
	r.c.must(err)
	require.Equal(r.c.t, 1, code, "the exit code")
	log := strings.TrimSpace(r.Log())
	return log[strings.LastIndex(log, "\n")+1:]
}

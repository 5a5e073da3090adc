package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/test/lab"
)

var askAgain = respondWith(http.StatusAccepted, "")

// assertSecretKept checks that hookSecret is in nothing that rollbook has written. It is in the rollout's spec.
func (r rollout) assertSecretKept() {
	c := r.c
	c.t.Helper()
	for _, e := range c.journalEvents("") {
		assert.NotContains(c.t, string(e.data)+e.summary, hookSecret)
	}
	written, err := c.Kubectl(c.ctx, "get", "events,nodes", "--all-namespaces", "-o", "json")
	c.must(err)
	object, err := r.object(c.ctx)
	c.must(err)
	assert.NotContains(c.t, written+fmt.Sprintf("%+v", object.Status)+c.status()+c.rollbook.Log(), hookSecret)
}

func TestNothingIsEvictedWhileABeforeAnswers202(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web"})
	web := c.onlyPod("web")
	const token = hookSecret + "-token"
	credentials := t.TempDir()
	c.rollbook.flags = []string{"--credentials", credentials}
	hooks := c.serveHooks()
	hooks.answer("before slurm node-01", askAgain)
	hooks.answer("after slurm node-01", askAgain)
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	call := fmt.Sprintf("{http: {url: %q, credentials: slurm}}", hooks.url)
	c.must(os.Mkdir(filepath.Join(credentials, "slurm"), 0o700))
	c.must(os.WriteFile(filepath.Join(credentials, "slurm", "token"), []byte(token+"\n"), 0o600))
	r := c.applyDriverRollout("hooks: [" + hooks.hook("lb") + ", {name: slurm, before: " + call + ", after: " + call + "}]")

	calls := hooks.waitCalls("before slurm node-01", 2)
	assert.Contains(t, r.waitNode("node-01", "Waiting", "BeforeHook").Message, "Hook slurm (before)")
	c.assertUntouched(web)
	first := calls[0]
	require.NotEmpty(t, first.ID)
	assert.JSONEq(t, `{"id": "`+first.ID+`", "rollout": "driver", "run": 1, "node": "node-01", "hook": "slurm", "stage": "before", "outcome": ""}`, first.body)
	assert.Equal(t, first.body, calls[1].body, "a repeat")
	assert.Equal(t, http.MethodPost, first.request.Method)
	assert.Equal(t, hooks.url, "http://"+first.request.Host+first.request.RequestURI)
	assert.Equal(t, "application/json", first.request.Header.Get("Content-Type"))
	assert.Equal(t, "Bearer "+token, first.request.Header.Get("Authorization"))
	assert.Empty(t, hooks.waitCalls("before lb node-01", 1)[0].request.Header.Get("Authorization"), "the other hook has no credentials")

	hooks.answer("before slurm node-01", respondWith(http.StatusNoContent, ""))
	after := hooks.waitCalls("after slurm node-01 Upgraded", 1)[0]
	assert.JSONEq(t, `{"id": "`+after.ID+`", "rollout": "driver", "run": 1, "node": "node-01", "hook": "slurm", "stage": "after", "outcome": "Upgraded"}`, after.body)
	r.waitNode("node-01", "Waiting", "AfterHook")
	hooks.answer("after slurm node-01", nil)

	r.waitUpgraded("node-01")
	hooks.assertCalls("node-01", "before lb", "before slurm", "after slurm Upgraded", "after lb Upgraded")
	assert.Equal(t, []string{web.Name}, c.evictedPods())
	r.assertSecretKept()
}

func TestThreeFailedBeforesStallTheRolloutUntilARetry(t *testing.T) {
	c := newCluster(t)
	c.addDriver(4)
	elsewhere := c.serveGate(respondWith(http.StatusOK, ""))
	hooks := c.serveHooks()
	hooks.answer("before lb node-01", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.URL+"/"+hookSecret, http.StatusTemporaryRedirect)
	})
	hooks.answer("before lb node-02", respondWith(http.StatusOK, strings.Repeat("x", 1<<20+1)))
	hooks.answer("before lb node-03", respondWith(http.StatusInternalServerError, "no such key: "+hookSecret))
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("maxParallel: 1, hooks: [" + hooks.hook("lb") + "]")

	// A reply that is not read says nothing about the hook, so the request is repeated.
	r.waitNodeMessage("node-02", "its reply is larger than the limit of 1 MiB")
	hooks.answer("before lb node-02", respondWith(http.StatusConflict, ""))
	assert.Contains(t, r.waitPhase("Stalled", "BeforeHookFailing").Message, "rollbook retry driver")
	for node, says := range map[string]string{"node-01": "HTTP 307 Temporary Redirect, and redirects are not followed", "node-02": "HTTP 409", "node-03": "HTTP 500"} {
		assert.Contains(t, r.waitNode(node, "Pending", "BeforeHookFailed").Message, says)
		c.waitEvent("Node", node, "BeforeHookFailed")
		hooks.assertCalls(node, "before lb", "after lb Released")
		hooks.answer("before lb "+node, nil)
	}
	r.waitStatusReason("Stalled", "BeforeHookFailing")
	c.barrier()
	assert.Equal(t, nodeNames(3), c.witnessReport().Started)
	assert.Empty(t, c.witnessReport().Deleted)
	assert.Zero(t, elsewhere.requests.Load(), "requests that followed the redirect")
	r.assertSecretKept()

	r.control("retry")
	r.waitUpgraded(nodeNames(4)...)
	hooks.assertCalls("node-01", "before lb", "after lb Released", "before lb", "after lb Upgraded")
}

func TestTwoRolloutsThatShareADrainEachRunTheirHooksOnce(t *testing.T) {
	c := newCluster(t)
	const nic = "nic"
	c.addDriver(1)
	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: nic}, 1)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web"})
	web := c.onlyPod("web")
	hooks := c.serveHooks()
	c.rollbook.start()
	// A rollout's DaemonSet, its hook and one of its labels all have its name.
	for _, name := range []string{driver, nic} {
		hooks.answer("before "+name+" node-01", askAgain)
		hooks.answer("after "+name+" node-01", askAgain)
		c.must(c.SetImage(c.ctx, gpu, name, name+":v2"))
		spec := fmt.Sprintf("{daemonSets: [{namespace: gpu, names: [%s]}], hooks: [%s], whileClaimed: {labels: {shared: 'true', %[1]s: down}}}", name, hooks.hook(name))
		c.applyRollout(name, spec).waitNode("node-01", "Waiting", "BeforeHook")
	}

	hooks.answer("before driver node-01", nil)
	assert.Contains(t, rollout{c, driver}.waitNode("node-01", "Waiting", "AnotherHook").Message, nic)
	c.assertUntouched(web)
	hooks.answer("before nic node-01", nil)

	// Either may be the first to leave the claim.
	first, last := driver, nic
	c.eventually(func(context.Context) error {
		calls := hooks.callsFor("node-01")
		i := slices.IndexFunc(calls, func(call hookCall) bool { return call.Stage == "after" })
		if i < 0 {
			return errors.New("no after has been called")
		}
		if calls[i].Rollout == nic {
			first, last = nic, driver
		}
		return nil
	})
	hooks.answer("after "+first+" node-01", nil)
	rollout{c, first}.waitComplete()
	labels := c.node("node-01").Labels
	assert.Subset(t, labels, map[string]string{"shared": "true", last: "down"})
	assert.NotContains(t, labels, first)

	hooks.answer("after "+last+" node-01", nil)
	rollout{c, last}.waitUpgraded("node-01", "node-01")
	assert.NotContains(t, c.node("node-01").Labels, "shared")
	assert.Equal(t, countsOf("node-01"), c.witnessReport().Cordons)
	byID := map[string]string{}
	for _, call := range hooks.callsFor("node-01") {
		byID[call.ID] = call.String()
	}
	assert.ElementsMatch(t, []string{
		"before driver node-01", "after driver node-01 Upgraded", "before nic node-01", "after nic node-01 Upgraded",
	}, slices.Collect(maps.Values(byID)))
}

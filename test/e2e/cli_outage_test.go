package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/test/lab"
)

func TestWaitSurvivesAnAPIServerRestartAndTemporary403s(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	letAliceRead := func() { c.must(c.Grant(c.ctx, lab.Alice, policyRule("*", "*", "get", "list", "watch"))) }
	letAliceRead()
	c.setDriverImage("driver:v2")
	c.applyDriverRollout("")
	onRollout, onDaemonSet := c.startWait(driver), c.startWait("daemonset/driver", "-n", gpu)
	onRollout.waitOutput("check that the controller runs")
	onDaemonSet.waitOutput("0/1 Current")

	// A starting API server answers 403 only briefly. Take Alice's rights away so that the
	// waits are sure to see it.
	c.must(c.Grant(c.ctx, lab.Alice))
	c.must(c.RestartAPIServer(c.ctx))
	onRollout.waitOutput("still trying: cannot read rollout driver")
	onDaemonSet.waitOutput("the view of the cluster is lost")
	c.eventually(func(ctx context.Context) error {
		requests, err := c.Requests(ctx, lab.Alice)
		if err == nil && len(requests.Where(func(r lab.Request) bool { return r.Resource == "nodes" && r.Code == http.StatusForbidden })) < 3 {
			return errors.New("the wait for the DaemonSet has not tried again after a refusal")
		}
		return err
	})

	letAliceRead()
	c.rollbook.start()
	onRollout.waitExit(0)
	onDaemonSet.waitExit(0)
}

func TestStatusShowsTheLastStatusAndTheClaimsWhileRollbookIsDown(t *testing.T) {
	const noHolder = "no running rollbook holds the Lease"
	c := newCluster(t)
	c.addDriver(2)
	c.setDriverImage(stuckImage)
	c.rollbook.start()
	r := c.applyDriverRollout("")
	c.eventually(func(ctx context.Context) error {
		object, err := r.object(ctx)
		if err == nil && object.Status.Counts["Verifying"] != 1 {
			return errors.New("the status shows no node in Verifying")
		}
		return err
	})
	shows := func(why string, args ...string) {
		t.Helper()
		got := c.cli(append([]string{"status"}, args...)...)
		assert.Equal(t, 1, got.Code, args)
		assert.Contains(t, got.Stderr, why, args)
		assert.Contains(t, got.Stdout, "driver: Progressing, run 1", args)
		assert.Contains(t, got.Stdout, "0/2 Current", args)
		assert.Regexp(t, `node-01 +Ready, cordoned +driver +changed`, got.Stdout, args)
		assert.NotContains(t, got.Stdout, "node-02", args)
	}

	// A killed controller cannot release its Lease. Check the status while the Lease is still valid,
	// and after it expires.
	c.rollbook.Kill()
	shows("the Lease names the pod")
	lease := c.lease()
	lease.Spec.RenewTime = &metav1.MicroTime{Time: time.Now().Add(-time.Minute)}
	_, err := c.Client.CoordinationV1().Leases(lease.Namespace).Update(c.ctx, lease, metav1.UpdateOptions{})
	c.must(err)
	shows(noHolder)

	c.rollbook.start()
	c.rollbook.stop()
	shows(noHolder)
	shows(noHolder, driver, "--watch")
	for _, args := range [][]string{{"status", "another"}, {"status", "--at", "1m"}, {"status", "--server", c.rollbook.server}} {
		got := c.cli(args...)
		assert.Equal(t, 1, got.Code, args)
		assert.Empty(t, got.Stdout, args)
	}

	var status struct {
		client.List[client.Rollout]
		Claims json.RawMessage
	}
	c.must(json.Unmarshal([]byte(c.cli("status", "-o", "json").Stdout), &status))
	assert.False(t, status.Synced)
	assert.Contains(t, status.Warning, "does not answer")
	require.Len(t, status.Items, 1)
	assert.Equal(t, 2, status.Items[0].Nodes)
	assert.JSONEq(t, `[{"node": "node-01", "ready": true, "cordoned": true, "rollout": "driver", "state": "changed"}]`, string(status.Claims))

	c.must(c.Grant(c.ctx, lab.Alice, findControllerRules[0], policyRule("rollbook.dev", "noderollouts", "list")))
	viewer := c.cliAs(lab.Alice, "status")
	assert.Contains(t, viewer.Stdout, "driver: Progressing")
	assert.Contains(t, viewer.Stderr, "cannot show the claims on the nodes")
}

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/test/lab"
)

// newRollingCluster returns a cluster where gpu/driver uses RollingUpdate and replaces all its pods at once. No
// controller runs. Alice may read nodes, and the workloads in the namespace gpu.
func newRollingCluster(t *testing.T, nodes int) *cluster {
	t.Helper()
	c := newCluster(t)
	c.addDriver(nodes)
	c.useRollingUpdate("100%")
	_, err := c.Shell(c.ctx, "kubectl -n gpu create role reader --verb=get,list,watch --resource=pods,daemonsets,controllerrevisions && "+
		"kubectl -n gpu create rolebinding reader --role=reader --user=alice")
	c.must(err)
	// Grant comes last, because it waits until RBAC changes have taken effect.
	c.must(c.Grant(c.ctx, lab.Alice, policyRule("", "nodes", "list", "watch")))
	return c
}

func (c *cluster) startDaemonSetWait(flags ...string) waitCommand {
	c.t.Helper()
	return c.startWait(append([]string{"daemonset/driver", "-n", gpu}, flags...)...)
}

// blockNewRevisions sets a quota that forbids new ControllerRevisions in the namespace gpu. Kubernetes cannot act
// on a new template until release is called.
func (c *cluster) blockNewRevisions() (release func()) {
	c.t.Helper()
	none := corev1.ResourceList{"count/controllerrevisions.apps": resource.MustParse("0")}
	quotas := c.Client.CoreV1().ResourceQuotas(gpu)
	quota, err := quotas.Create(c.ctx, &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "no-revisions"}, Spec: corev1.ResourceQuotaSpec{Hard: none}}, metav1.CreateOptions{})
	c.must(err)
	// The lab runs no quota controller, so write the status here.
	quota.Status = corev1.ResourceQuotaStatus{Hard: none, Used: none}
	_, err = quotas.UpdateStatus(c.ctx, quota, metav1.UpdateOptions{})
	c.must(err)
	c.must(lab.Wait(c.ctx, func(ctx context.Context) error {
		probe := &appsv1.ControllerRevision{ObjectMeta: metav1.ObjectMeta{Name: "probe"}, Data: runtime.RawExtension{Raw: []byte("{}")}}
		_, err := c.Client.AppsV1().ControllerRevisions(gpu).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if apierrors.IsForbidden(err) {
			return nil
		}
		return errors.Join(errors.New("the quota is not in force"), err)
	}))
	return func() {
		c.t.Helper()
		c.must(quotas.Delete(c.ctx, quota.Name, metav1.DeleteOptions{}))
	}
}

func TestWaitSkipsDeletedNodesAndUnlessStrictAlsoDeferredNodes(t *testing.T) {
	c := newRollingCluster(t, 4)
	c.setDriverImage(stuckImage)
	normal, strict := c.startDaemonSetWait(), c.startDaemonSetWait("--strict")
	normal.waitOutput("4 Verifying")
	strict.waitOutput("4 Verifying")

	c.must(c.DeleteNode(c.ctx, "node-02"))
	c.must(c.Cordon(c.ctx, "node-03"))
	c.must(c.SetNodeReady(c.ctx, "node-04", false))
	c.must(c.AddNodes(c.ctx, lab.Node{Name: "node-05"}))
	normal.waitOutput("node-05: Deferred (JoinedLate)")
	c.makeDriverReady("node-01", stuckImage)

	output := normal.waitExit(0)
	assert.Contains(t, output, "node-03 (Cordoned), node-04 (NodeNotReady)")
	assert.Contains(t, output, "node-05 (JoinedLate)")
	assert.Contains(t, output, "Vanished during the wait: node-02\n")

	strict.waitOutput("--strict waits for 3 Deferred nodes")
	c.makeDriverReady("node-03", stuckImage)
	c.must(c.SetNodeReady(c.ctx, "node-04", true))
	c.makeDriverReady("node-04", stuckImage)
	strict.waitOutput("--strict waits for 1 Deferred node")
	c.makeDriverReady("node-05", stuckImage)
	output = strict.waitExit(0)
	assert.Contains(t, output, "All 4 nodes are on the target")
	assert.Contains(t, output, "Vanished during the wait: node-02\n")

	requests, err := c.Requests(c.ctx, lab.Alice)
	c.must(err)
	assert.Empty(t, requests.Where(func(r lab.Request) bool { return writesObject(r.Call) }))
}

func TestWaitCountsANodeWithoutAReadyConditionAsReady(t *testing.T) {
	c := newRollingCluster(t, 1)
	c.setDriverImage(stuckImage)
	c.waitDriverPod("node-01", stuckImage)
	c.must(c.EditNodeStatus(c.ctx, "node-01", func(status *corev1.NodeStatus) { status.Conditions = nil }))

	wait := c.startDaemonSetWait()
	wait.waitOutput("1 Verifying")
	c.makeDriverReady("node-01", stuckImage)
	assert.NotContains(t, wait.waitExit(0), "Deferred")
}

func TestWaitJustAfterAnApplyNeverSucceedsOnThePreviousRevision(t *testing.T) {
	c := newRollingCluster(t, 2)
	release := c.blockNewRevisions()
	c.must(c.Apply(c.ctx, fmt.Appendf(nil, `{"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"namespace": "gpu", "name": "driver"},
		"spec": {"template": {"spec": {"containers": [{"name": "main", "image": %q}]}}}}`, stuckImage)))

	// Every pod is Ready, and the DaemonSet's status says that all are up to date.
	wait := c.startDaemonSetWait()
	wait.waitOutput("TargetUnknown")
	release()
	wait.waitOutput("2 Verifying")
	c.makeDriverReady("node-01", stuckImage)
	wait.waitOutput("1/2 Current")
	c.makeDriverReady("node-02", stuckImage)
	assert.Contains(t, wait.waitExit(0), "daemonset/driver is complete. All 2 nodes are on the target.\n")
}

func TestWaitWithAnImageWaitsForThatTemplateAndTimesOutWith70(t *testing.T) {
	c := newRollingCluster(t, 2)
	wait := c.startDaemonSetWait("--image", "driver:v2")
	wait.waitOutput("no live template holds image driver:v2, only driver:v1")

	assert.Contains(t, c.startDaemonSetWait("--image", "driver:v2", "--timeout", "1s").waitExit(70), "timed out after 1s waiting for daemonset/driver")

	c.setDriverImage("driver:v2")
	wait.waitExit(0)
	for _, node := range nodeNames(2) {
		assert.Equal(t, "driver:v2", c.podOf(gpu, driver, node).Spec.Containers[0].Image)
	}
}

func TestWaitOnADaemonSetThatSelectsNoNodeSucceedsAndSaysSo(t *testing.T) {
	c := newRollingCluster(t, 0)
	assert.Contains(t, c.startDaemonSetWait().waitExit(0), "No node is selected")
}

func TestWaitExitsWith1AndTheContainersReasonWhenNewPodsCrashLoop(t *testing.T) {
	c := newRollingCluster(t, 2)
	c.useRollingUpdate("1")
	c.setDriverImage("driver:crash")

	result := c.cli("wait", "daemonset/driver", "-n", gpu, "--timeout", "0", "-o", "json", "--kubeconfig", c.Kubeconfig(lab.Alice))
	assert.Equal(t, 1, result.Code)
	assert.Contains(t, result.Stderr, "CrashLoopBackOff")
	var printed struct {
		Outcome string
		Rollout client.Rollout
	}
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &printed), "progress does not go to stdout")
	assert.Equal(t, "Halted", printed.Outcome)
	require.Len(t, printed.Rollout.Failed, 1)
	assert.Equal(t, "CrashLoop", printed.Rollout.Failed[0].Reason)
}

func TestWaitExitsWith1WhenEveryNodeIsDeferred(t *testing.T) {
	c := newRollingCluster(t, 1)
	c.must(c.Cordon(c.ctx, "node-01"))
	c.setDriverImage(stuckImage)

	output := c.startDaemonSetWait().waitExit(1)
	assert.Contains(t, output, "reached no node")
	assert.Contains(t, output, "node-01 (Cordoned)")
}

func TestWaitOnADaemonSetThatRollbookRollsWaitsForTheClaimedNodeAndThenEnds(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.must(c.Grant(c.ctx, lab.Alice, policyRule("*", "*", "get", "list", "watch")))
	release := c.blockDrain("node-02")
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitNode("node-02", "Draining", "Evicting")

	waiting := c.startDaemonSetWait()
	waiting.waitOutput("1/2 Current, 1 Pending")
	release()
	assert.Contains(t, waiting.waitExit(0), "All 2 nodes are on the target")
	r.waitUpgraded("node-01", "node-02")
}

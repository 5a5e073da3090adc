package e2e

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollbook/rollbook/test/lab"
)

func TestABlockingPDBIsReportedAndTheEvictionIsRetriedWhenItChanges(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.addPodWithBlockingPDB("db", "node-01")
	db := c.onlyPod("db")
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("drain: {force: true}")

	blocked := r.waitNode("node-01", "Draining", "DisruptionBudget")
	assert.Contains(t, blocked.Message, "budget db")
	assert.Contains(t, blocked.Message, "apps/"+db.Name)
	assert.True(t, blocked.Blocked)
	c.barrier()
	c.assertUntouched(db)
	refused := len(c.journalEvents("command.evict"))

	c.must(c.SetPDB(c.ctx, lab.PDB{Namespace: apps, App: "db", MinAvailable: "0"}))
	r.waitUpgraded("node-01")
	assert.Greater(t, len(c.journalEvents("command.evict")), refused, "changing the PDB retries the eviction without waiting for the backoff")
	assert.Len(t, c.requests(lab.Request.DeletesPod), 1, "only the driver is deleted")
}

func TestANodeWithABlockingPDBGoesLastAndIsNotDrainedAgainAfterATimeout(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.addPodWithBlockingPDB("db", "node-01")
	c.addDeployment(lab.Workload{Namespace: apps, Name: "neighbour", NodeSelector: pinnedTo("node-01")})
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web", Replicas: 3, NodeSelector: pinnedTo("node-02")})
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitNode("node-01", "Draining", "DisruptionBudget")
	assert.Equal(t, []string{"node-02", "node-01"}, c.witnessReport().Started, "though node-02 has more to evict")

	c.applyDriverRollout("drain: {timeout: 1s}")
	assert.Contains(t, r.waitNode("node-01", "Pending", "DrainTimeout").Message, "budget db")
	r.waitPhase("Stalled", "NodesBlocked")
	c.waitEvent("Node", "node-01", "DrainTimeout")
	c.must(c.WaitReady(c.ctx, apps, "neighbour", 1))
	c.barrier()
	assert.Equal(t, "DrainTimeout", r.node("node-01").Reason)
	assert.Equal(t, 1, c.witnessReport().Cordons["node-01"], "the neighbour is not evicted round after round")

	c.must(c.Client.PolicyV1().PodDisruptionBudgets(apps).Delete(c.ctx, "db", metav1.DeleteOptions{}))
	c.waitStarts(3)
	c.applyDriverRollout("")
	r.waitUpgraded("node-01", "node-02")
}

func TestADrainTimeoutFailsTheNodeWithOnTimeoutFail(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.addPodWithBlockingPDB("db", "node-01")
	db := c.onlyPod("db")
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitNode("node-01", "Draining", "DisruptionBudget")

	c.applyDriverRollout("drain: {timeout: 1s, onTimeout: Fail}")
	assert.Contains(t, r.waitNode("node-01", "Failed", "DrainTimeout").Message, "budget db")
	r.waitPhase("Halted", "MaxFailed")
	assert.True(t, c.waitStateLabel("node-01", "failed").Spec.Unschedulable)
	c.assertUntouched(db)
	assert.Empty(t, c.witnessReport().Deleted)
}

func TestTwoPDBsOnOnePodAreReportedAndEvictionsBackOff(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web"})
	for _, name := range []string{"ours", "theirs"} {
		c.must(c.SetPDB(c.ctx, lab.PDB{Namespace: apps, Name: name, App: "web", MinAvailable: "0", Owned: true}))
	}
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("")

	assert.Contains(t, r.waitNode("node-01", "Draining", "MultipleBudgets").Message, "ours, theirs")
	c.waitLeaseRenewal()
	c.waitLeaseRenewal()
	evictions := c.requests(lab.Request.Evicts)
	require.NotEmpty(t, evictions)
	assert.Equal(t, 500, evictions[0].Code)
	// The backoff doubles from seconds, so even a stalled machine sees only a few.
	assert.LessOrEqual(t, len(evictions), 4)
	assert.Len(t, c.journalEvents("result.evict"), 1, "a repeated answer is journalled once")

	c.must(c.Client.PolicyV1().PodDisruptionBudgets(apps).Delete(c.ctx, "theirs", metav1.DeleteOptions{}))
	r.waitUpgraded("node-01")
}

func TestAPDBBlocksOnlyThePodsThatTheEvictionAPIWouldRefuse(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	for _, app := range []string{"pending", "unready"} {
		c.must(c.AddDeployment(c.ctx, lab.Workload{Namespace: apps, Name: app, Manual: true}))
		c.must(c.SetPDB(c.ctx, lab.PDB{Namespace: apps, App: app, MinAvailable: "1"}))
	}
	c.eventually(func(ctx context.Context) error {
		pods, err := c.PodsOn(ctx, "node-01")
		if err == nil && len(pods) < 3 {
			return fmt.Errorf("%d pods are bound", len(pods))
		}
		return err
	})
	c.must(c.SetPodState(c.ctx, apps, c.podOf(apps, "unready", "node-01").Name, lab.PodState{}))
	c.setDriverImage("driver:v2")
	planned := rolloutYAML(driver, driverSpec(""))
	assert.Equal(t, []string{"Blocks DisruptionBudget node-01", "Warns NoRoom node-01"}, c.runPlan(planned, 1).findings())

	c.rollbook.start()
	r := c.applyDriverRollout("paused: false")
	assert.Contains(t, r.waitNode("node-01", "Pending", "AwaitingBudget").Message, "budget unready")
	for app, refused := range map[string]bool{"pending": false, "unready": true} {
		err := c.Client.CoreV1().Pods(apps).EvictV1(c.ctx, &policyv1.Eviction{
			ObjectMeta: metav1.ObjectMeta{Name: c.onlyPod(app).Name}, DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}},
		})
		assert.Equal(t, refused, apierrors.IsTooManyRequests(err), "the Eviction API's answer for %s: %v", app, err)
	}
	c.applyDriverRollout("paused: true")
	r.waitPhase("Paused", "")

	policy := []byte(`{"spec":{"unhealthyPodEvictionPolicy":"AlwaysAllow"}}`)
	_, err := c.Client.PolicyV1().PodDisruptionBudgets(apps).Patch(c.ctx, "unready", types.MergePatchType, policy, metav1.PatchOptions{})
	c.must(err)
	assert.Equal(t, []string{"Warns NoRoom node-01"}, c.runPlan(planned, 0).findings())
	c.applyDriverRollout("paused: false")
	r.waitUpgraded("node-01")
}

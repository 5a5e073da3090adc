//go:build long

package e2e

import (
	"context"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/rollbook/rollbook/test/lab"
)

func TestManyKillsOnManyBadNetworksBreakNoPromise(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed+2), func(t *testing.T) { testKillsOnBadNetwork(t, badNetwork, 3, seed+2) })
	}
}

func TestAfterACrashThatLosesTheJournalRollbookWaitsForTheLeaseAndAdoptsTheClaims(t *testing.T) {
	testLostVolume(t, (*controller).Kill)
}

func TestAControllerFrozenUntilItsLeaseExpiresWritesNothingAndExits(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	release := c.blockDrain("node-01")
	c.setDriverImage("driver:v2")
	frozen := c.rollbook
	frozen.start()
	r := c.applyDriverRollout("")
	r.waitNode("node-01", "Draining", "")

	c.must(frozen.Signal(syscall.SIGSTOP))
	c.rollbook = c.newController()
	c.rollbook.start()
	release()
	r.waitUpgraded("node-01")
	sent := len(c.nodeAndPodWrites())

	c.must(frozen.Signal(syscall.SIGCONT))
	assert.Contains(t, frozen.waitFailure(), *c.lease().Spec.HolderIdentity)
	assert.Len(t, c.nodeAndPodWrites(), sent)
	assert.NoError(t, c.rollbook.ready(c.ctx))
}

func TestAnOutageLongerThanTheLeaseAndTheTimeoutFailsNoNode(t *testing.T) {
	c := newClusterWithWitness(t, longLag)
	c.addDriver(2)
	c.setDriverImage(stuckImage)
	proxy := c.useProxy()
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitNodeMessage("node-01", "ImagePullBackOff")
	c.applyDriverRollout("readyTimeout: 10s")
	r.waitStatus("Progressing")

	proxy.Set(lab.Faults{Throttle: 1})
	proxy.CutWatches()
	c.makeDriverReady("node-01", stuckImage)
	c.waitJournalEvents("fact.lease", 2)
	proxy.Set(lab.Faults{})

	c.rollbook.waitReady()
	c.makeDriverReady("node-02", stuckImage)
	r.waitUpgraded("node-01", "node-02")
	for _, e := range c.journalEvents("decision.progress") {
		assert.NotContains(t, e.summary, "Failed")
	}
}

func TestRetainAgeDropsOldEventsOfAnIdleController(t *testing.T) {
	testRetainAge(t, func(*cluster) {})
}

func TestAMissingImageFailsOneNodeAfterTwoMinutesUntilThePullSucceeds(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.setDriverImage(stuckImage)
	c.rollbook.start()
	began := time.Now()
	r := c.applyDriverRollout("maxUnavailable: 2")

	ctx, cancel := context.WithTimeout(c.ctx, 4*time.Minute)
	defer cancel()
	c.must(c.rollbook.WaitUntil(ctx, func(ctx context.Context) error {
		node, err := r.nodeFromAPI(ctx, "node-01")
		if err == nil && node.Reason != "ImagePullFailed" {
			return fmt.Errorf("node-01 is %s (%s)", node.Phase, node.Reason)
		}
		return err
	}))
	assert.GreaterOrEqual(t, time.Since(began), 2*time.Minute)
	r.waitPhase("Halted", "MaxFailed")
	assert.Equal(t, []string{"node-01"}, c.witnessReport().Started)

	c.makeDriverReady("node-01", stuckImage)
	c.makeDriverReady("node-02", stuckImage)
	r.waitUpgraded("node-01", "node-02")
}

// This takes the 30 s after which rollbook no longer expects the missing replica.
func TestAWorkloadThatIsScaledDownHoldsNothingUp(t *testing.T) {
	c, r := newClusterWithAReplicaOut(t)

	c.must(c.EditDeployment(c.ctx, apps, "web", func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(1)) }))
	r.waitUpgraded("node-01", "node-02")
}

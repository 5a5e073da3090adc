package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/test/lab"
)

func TestRestartsFromBeforeTheRunDoNotMakeACrashLoop(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.blockDrain("node-02")
	c.setDriverImage("driver:v2")
	c.waitRevisions(driver, 2)
	c.must(c.RemovePod(c.ctx, gpu, c.driverPod("node-01").Name))
	restartedPod := c.waitDriverPod("node-01", "driver:v2").Name
	c.must(c.SetPodState(c.ctx, gpu, restartedPod, lab.PodState{Ready: true, Restarts: 5}))
	c.rollbook.start()
	r := c.applyDriverRollout("maxRestarts: 2")
	r.waitNode("node-02", "Draining", "")

	c.must(c.SetPodState(c.ctx, gpu, restartedPod, lab.PodState{Restarts: 6}))
	c.barrier()
	assert.Equal(t, "PodNotReady", r.node("node-01").Reason)

	c.must(c.SetPodState(c.ctx, gpu, restartedPod, lab.PodState{Restarts: 7, Waiting: "CrashLoopBackOff"}))
	r.waitNode("node-01", "Failed", "CrashLoop")
}

func TestAnInvalidImageNameFailsOneNodeAtOnceAndRollbackRepairsIt(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.rollbook.start()
	r := c.applyDriverRollout("maxUnavailable: 2")
	r.waitComplete()

	c.setDriverImage("Driver:v2")
	assert.Contains(t, r.waitNode("node-01", "Failed", "ImagePullFailed").Message, "InvalidImageName")
	r.waitStatusReason("Halted", "MaxFailed")

	r.control("rollback")
	r.waitUpgraded("node-01", "node-01")
}

func TestAPodRejectedByTheKubeletShowsTheKubeletsReason(t *testing.T) {
	c := newCluster(t)
	c.must(c.AddNodes(c.ctx, lab.Nodes(1, lab.Node{})...))
	// Bind the pods directly, because the scheduler would never place a pod that is too large.
	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: driver, Node: "node-01"}, 1)
	c.requestCPUs("1000")
	c.rollbook.start()
	r := c.applyDriverRollout("")

	r.waitNodeMessage("node-01", "OutOfcpu: Pod was rejected")
	assert.True(t, c.node("node-01").Spec.Unschedulable)

	c.requestCPUs("1")
	r.waitComplete()
	c.waitUnmarked()
	assert.Equal(t, countsOf("node-01"), c.witnessReport().Cordons)
}

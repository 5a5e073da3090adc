package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/test/lab"
)

func TestRestartsFromBeforeTheRunDoNotMakeACrashLoop(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.holdDrain("node-02")
	c.setDriver("driver:v2")
	c.waitRevisions(driver, 2)
	c.must(c.RemovePod(c.ctx, gpu, c.driverOn("node-01").Name))
	veteran := c.waitDriver("node-01", "driver:v2").Name
	c.must(c.SetPodState(c.ctx, gpu, veteran, lab.PodState{Ready: true, Restarts: 5}))
	c.rollbook.start()
	r := c.rollDriver("maxRestarts: 2")
	r.waitNode("node-02", "Draining", "")

	c.must(c.SetPodState(c.ctx, gpu, veteran, lab.PodState{Restarts: 6}))
	c.barrier()
	assert.Equal(t, "PodNotReady", r.node("node-01").Reason)

	c.must(c.SetPodState(c.ctx, gpu, veteran, lab.PodState{Restarts: 7, Waiting: "CrashLoopBackOff"}))
	r.waitNode("node-01", "Failed", "CrashLoop")
}

func TestAnInvalidImageNameFailsOneNodeAtOnceAndRollbackRepairsIt(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.rollbook.start()
	r := c.rollDriver("maxUnavailable: 2")
	r.waitComplete()

	c.setDriver("Driver:v2")
	assert.Contains(t, r.waitNode("node-01", "Failed", "ImagePullFailed").Message, "InvalidImageName")
	r.waitStatusReason("Halted", "MaxFailed")

	r.control("rollback")
	r.waitUpgraded("node-01", "node-01")
}

func TestAPodThatTheKubeletRefusesShowsTheKubeletsReason(t *testing.T) {
	c := newCluster(t)
	c.must(c.AddNodes(c.ctx, lab.Nodes(1, lab.Node{})...))
	// The scheduler would not send a kubelet a pod that is too large.
	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: driver, Node: "node-01"}, 1)
	c.requestCPUs("1000")
	c.rollbook.start()
	r := c.rollDriver("")

	r.waitSays("node-01", "OutOfcpu: Pod was rejected")
	assert.True(t, c.node("node-01").Spec.Unschedulable)

	c.requestCPUs("1")
	r.waitComplete()
	c.waitUnmarked()
	assert.Equal(t, onceEach("node-01"), c.report().Cordons)
}

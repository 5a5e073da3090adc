package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/witness"
)

const (
	ownApp     = "rollbook"
	ownPodName = "rollbook-0"
)

var journalVolume = lab.Volume{Namespace: ownNamespace, Name: "journal"}

// newClusterWithOwnPod returns a cluster of two nodes with an outdated driver, and a pod on node-01 that stands
// for rollbook's own. The pod has the shipped tolerations. Its volume can be mounted only on volumeNodes, or
// anywhere if none is given.
func newClusterWithOwnPod(t *testing.T, volumeNodes ...string) (*cluster, corev1.Pod) {
	t.Helper()
	c := newClusterWithWitness(t, witness.Options{OwnPod: ownNamespace + "/" + ownPodName})
	c.addDriver(1)
	volume := journalVolume
	volume.Nodes = volumeNodes
	c.must(c.AddVolume(c.ctx, volume))
	c.must(c.AddStatefulSet(c.ctx, lab.Workload{
		Namespace: ownNamespace, Name: ownApp, PVC: volume.Name, Tolerations: shippedManifest.StatefulSet.Spec.Template.Spec.Tolerations,
	}))
	c.must(c.WaitReady(c.ctx, ownNamespace, ownApp, 1))
	c.must(c.WaitInUse(c.ctx, volume, "node-01"))
	c.must(c.AddNodes(c.ctx, lab.Node{Name: "node-02"}))
	c.must(c.WaitReady(c.ctx, gpu, driver, 2))
	c.setDriverImage("driver:v2")
	return c, c.podOf(ownNamespace, ownApp, "node-01")
}

func hasKeepOffTaint(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == "rollbook.dev/keep-off" })
}

// moveOwnPod simulates rollbook's pod moving to node-02. It waits for the pod's eviction, stops the controller,
// calls release to let the pod go, and starts the controller again once its volume is on node-02.
func (c *cluster) moveOwnPod(release func()) {
	c.t.Helper()
	c.eventually(func(ctx context.Context) error {
		pod, err := c.PodOn(ctx, ownNamespace, ownApp, "node-01")
		if err == nil && pod.DeletionTimestamp == nil {
			return fmt.Errorf("pod %s has not been evicted", pod.Name)
		}
		return err
	})
	assert.True(c.t, hasKeepOffTaint(c.node("node-01")), "nothing keeps the pod from coming back")
	c.rollbook.stop()
	release()
	c.must(c.WaitInUse(c.ctx, journalVolume, "node-02"))
	c.rollbook.start()
}

func TestRollbookEvictsItselfLastAndContinuesOnAnotherNode(t *testing.T) {
	c, own := newClusterWithOwnPod(t, "node-01", "node-02")
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web", NodeSelector: pinnedTo("node-01")})
	web, oldDriver := c.onlyPod("web"), c.driverPod("node-01")
	letWebGo, letOwnPodGo, unmount := c.blockPodStop(web), c.blockPodStop(own), c.KeepVolumeInUse(journalVolume)
	c.rollbook.start()
	r := c.applyDriverRollout("")

	r.waitNode("node-01", "Draining", "Evicting")
	c.barrier()
	c.assertUntouched(own)
	assert.Contains(t, c.why("node-01"), "has to leave the node before its upgrade")

	letWebGo()
	c.moveOwnPod(letOwnPodGo)
	assert.Contains(t, r.waitNode("node-01", "Draining", "VolumeInUse").Message, journalVolume.InUseName())
	c.assertUntouched(*oldDriver)

	unmount()
	r.waitUpgraded("node-01", "node-02")
	assert.Equal(t, []string{"node-02", "node-01"}, c.witnessReport().Started)
	assert.Equal(t, []string{ownPodName, web.Name}, c.evictedPods())
}

func TestWhenDrainedKeepsRollbookOffACordonedNodeAndWaitsUntilSomeoneElseEvictsIt(t *testing.T) {
	c, own := newClusterWithOwnPod(t)
	letOwnPodGo, oldDriver := c.blockPodStop(own), c.driverPod("node-01")
	c.rollbook.start()
	r := c.applyDriverRollout("mode: WhenDrained")
	r.waitNode("node-02", "Current", "")

	c.must(c.Cordon(c.ctx, "node-01"))
	c.eventually(func(context.Context) error {
		if node := c.node("node-01"); !hasKeepOffTaint(node) {
			return fmt.Errorf("node-01 has the taints %v", node.Spec.Taints)
		}
		return nil
	})
	c.barrier()
	assert.Contains(t, r.waitNode("node-01", "Pending", "NotDrained").Message, ownPodName)
	c.assertUntouched(*oldDriver)

	_, err := c.Kubectl(c.ctx, "delete", "pod", "--namespace", ownNamespace, ownPodName, "--wait=false")
	c.must(err)
	c.moveOwnPod(letOwnPodGo)
	r.waitUpgraded("node-01", "node-02")
	assert.Empty(t, c.evictedPods())
}

func TestRollbookStaysOnItsNodeUnlessItIsKnownToFitAnother(t *testing.T) {
	stays := func(c *cluster, own corev1.Pod, cause string) {
		release := c.blockDrain("node-01")
		c.rollbook.start()
		r := c.applyDriverRollout("")
		r.waitNode("node-01", "Draining", "")
		assert.Contains(c.t, c.why("node-01"), "rollbook's own pod rollbook/rollbook-0 stays on the node through its upgrade: "+cause)

		release()
		r.waitUpgraded("node-01", "node-02")
		c.assertUntouched(own)
		assert.False(c.t, slices.ContainsFunc(c.witnessHistory().Nodes, func(v witness.Version[*corev1.Node]) bool { return hasKeepOffTaint(v.Object) }))
	}
	t.Run("its volume is local", func(t *testing.T) {
		c, own := newClusterWithOwnPod(t, "node-01")
		stays(c, own, "it and its volume fit no other node")
	})
	t.Run("it may not read volumes", func(t *testing.T) {
		c, own := newClusterWithOwnPod(t)
		c.revokeVolumeRights()
		stays(c, own, "it is not known where else it could run")
	})
}

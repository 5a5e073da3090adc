package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/rollbook/rollbook/test/lab"
)

// addDaemonSetVolume mounts a volume on the node through a DaemonSet's pod, so that it stays in use after a drain.
func (c *cluster) addDaemonSetVolume(node string) {
	c.t.Helper()
	logs := lab.Volume{Namespace: apps, Name: "logs"}
	c.must(c.AddVolume(c.ctx, logs))
	c.addDaemonSet(lab.Workload{Namespace: apps, Name: "logs", PVC: logs.Name, NodeSelector: pinnedTo(node)}, 1)
	c.must(c.WaitInUse(c.ctx, logs, node))
}

var dataVolume = lab.Volume{Namespace: apps, Name: "data"}

// addDatabase adds the Deployment db on node-01, which mounts dataVolume. The node reports the volume in use, even
// after the pod is gone, until unmount is called.
func (c *cluster) addDatabase(w lab.Workload) (unmount func()) {
	c.t.Helper()
	w.Namespace, w.Name, w.PVC, w.NodeSelector = apps, "db", dataVolume.Name, pinnedTo("node-01")
	c.must(c.AddVolume(c.ctx, dataVolume))
	c.addDeployment(w)
	c.must(c.WaitInUse(c.ctx, dataVolume, "node-01"))
	return c.KeepVolumeInUse(dataVolume)
}

// revokeVolumeRights takes away rollbook's right to read PVCs and PersistentVolumes, which an older
// install does not grant.
func (c *cluster) revokeVolumeRights() {
	c.t.Helper()
	var rules []rbacv1.PolicyRule
	for _, role := range shippedManifest.ClusterRoles {
		rules = append(rules, role.Rules...)
	}
	for _, role := range shippedManifest.Roles {
		rules = append(rules, role.Rules...)
	}
	c.must(c.Grant(c.ctx, lab.Rollbook, slices.DeleteFunc(rules, func(rule rbacv1.PolicyRule) bool {
		return slices.Contains(rule.Resources, "persistentvolumes")
	})...))
}

func TestADrainWaitsForAnEvictedPodAndItsVolumeButNotForADaemonSetsVolume(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.addDaemonSetVolume("node-01")
	unmount := c.addDatabase(lab.Workload{UnmountDelay: forever})
	db, old := c.onlyPod("db"), c.driverPod("node-01")
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("")

	c.eventually(func(context.Context) error {
		if phase := c.podOf(apps, "db", "node-01").Status.Phase; phase != corev1.PodSucceeded {
			return fmt.Errorf("pod %s is %s", db.Name, phase)
		}
		return nil
	})
	c.barrier()
	assert.Contains(t, r.waitNode("node-01", "Draining", "Evicting").Message, db.Name)

	c.must(c.RemovePod(c.ctx, apps, db.Name))
	assert.Contains(t, r.waitNode("node-01", "Draining", "VolumeInUse").Message, dataVolume.InUseName())
	c.assertUntouched(*old)

	unmount()
	r.waitUpgraded("node-01")
}

func TestWithoutVolumeRightsADrainWaitsForVolumesIfNoRemainingPodHasAPVC(t *testing.T) {
	c := newCluster(t)
	c.revokeVolumeRights()
	c.addDriver(1)
	c.addDatabase(lab.Workload{})
	c.setDriverImage("driver:v2")
	c.rollbook.start()
	r := c.applyDriverRollout("")
	r.waitNode("node-01", "Draining", "VolumeInUse")

	c.applyDriverRollout("drain: {timeout: 1s, onTimeout: Fail}")
	assert.Contains(t, r.waitNode("node-01", "Failed", "DrainTimeout").Message, dataVolume.InUseName())
	assert.Empty(t, c.witnessReport().Deleted)
}

func TestWithoutVolumeRightsADrainIgnoresVolumesIfARemainingPodHasAPVC(t *testing.T) {
	c := newCluster(t)
	c.revokeVolumeRights()
	c.addDriver(1)
	c.addDaemonSetVolume("node-01")
	c.addDatabase(lab.Workload{})
	c.setDriverImage("driver:v2")
	c.rollbook.start()

	c.applyDriverRollout("").waitUpgraded("node-01")
	assert.NotEmpty(t, c.requests(func(r lab.Request) bool { return isForbidden(r) && r.Resource == "persistentvolumeclaims" }))
}

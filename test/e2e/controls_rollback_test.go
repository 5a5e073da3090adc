package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/test/lab"
)

func (c *cluster) liveTemplate(name string) corev1.PodTemplateSpec {
	c.t.Helper()
	set, err := c.Client.AppsV1().DaemonSets(gpu).Get(c.ctx, name, metav1.GetOptions{})
	c.must(err)
	return set.Spec.Template
}

func TestRollbackSkipsAChartBumpAndNeedsForceForAHelmManagedDaemonSet(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	r, first := c.applyDriverRollout(""), c.liveTemplate(driver)
	edit := func(revisions int, change func(*appsv1.DaemonSet)) {
		c.must(c.EditDaemonSet(c.ctx, gpu, driver, change))
		c.waitRevisions(driver, revisions)
	}
	assert.Contains(t, r.controlFails("rollback"), "no earlier revision of DaemonSet gpu/driver")

	edit(2, func(set *appsv1.DaemonSet) {
		set.Spec.Template.Spec.Containers[0].Image = "driver:v2"
		set.Spec.Template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "ADDED"}}
	})
	edit(3, func(set *appsv1.DaemonSet) {
		set.Spec.Template.Labels["helm.sh/chart"] = "driver-2"
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, "meta.helm.sh/release-name", "gpu-stack")
	})
	last := c.liveTemplate(driver)
	assert.Contains(t, r.controlFails("rollback"), "helm rollback gpu-stack -n gpu")
	assert.Contains(t, r.control("rollback", "--force", "--dry-run"), "would roll back")
	assert.Equal(t, last, c.liveTemplate(driver))

	assert.Contains(t, r.control("rollback", "--force"), "may undo this")
	assert.Equal(t, first, c.liveTemplate(driver))
	r.control("rollback", "--force")
	assert.Equal(t, last, c.liveTemplate(driver))
}

func TestRollbackReturnsToTheLastRevisionThatTheFleetRanAlsoWithANewJournal(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.rollbook.start()
	r := c.applyDriverRollout("")
	first := r.waitStatus("Complete").Target
	c.setDriverImage("driver:v2")
	good := r.waitStatus("Complete").Target
	c.setDriverImage("driver:crash")
	crashing := r.waitStatus("Halted").Target
	c.setDriverImage(stuckImage)
	r.waitNode("node-01", "Verifying", "")
	r.waitStatus("Progressing")

	c.rollbook.Kill()
	c.rollbook.startWithoutJournal()
	r.control("pause")
	assert.Equal(t, []string{good, first}, r.waitStatus("Paused").DaemonSets[0].GoodRevisions)
	r.control("resume")
	for _, number := range []string{"-1", "0", "4", "5"} {
		assert.Contains(t, r.controlFails("rollback", "--to-revision", number), "3 (driver:crash; failed), 2 (driver:v2; good), 1 (driver:v1; good).")
	}
	assert.Equal(t, fmt.Sprintf("rolled back DaemonSet gpu/driver to revision %s (driver:v2), which the fleet has run, passing over %s (driver:crash; failed)\n", good, crashing),
		r.control("rollback", "--reason", "Xid 79"))
	assert.Equal(t, "Xid 79", r.waitAcknowledged("rollback", "rollbook-rollback", "admin").Reason)
	r.waitStatus("Complete")

	// The next rollback passes over the revisions that have failed, and the one after it undoes that.
	assert.Contains(t, r.control("rollback", "--reason", "too slow"), "to revision "+first)
	r.waitStatus("Complete")
	assert.Contains(t, c.mustRun("audit", "--server", c.rollbook.server, "-o", "csv").Stdout, ",too slow,")
	assert.Contains(t, r.control("rollback"), "to revision "+good)
}

func TestRollbackSaysThatKubernetesHasDeletedTheGoodRevision(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.must(c.EditDaemonSet(c.ctx, gpu, driver, func(set *appsv1.DaemonSet) { set.Spec.RevisionHistoryLimit = new(int32(1)) }))
	c.rollbook.start()
	r := c.applyDriverRollout("")
	good := r.waitStatus("Complete").Target
	c.setDriverImage("driver:crash")
	r.waitStatus("Halted")
	c.setDriverImage(stuckImage)
	r.waitNode("node-01", "Verifying", "")
	c.waitRevisions(driver, 2)

	assert.Contains(t, r.controlFails("rollback"), "Kubernetes has deleted the good revision "+good)
	assert.Equal(t, stuckImage, c.liveTemplate(driver).Spec.Containers[0].Image)
}

func TestRollbackRevertsEachDaemonSetThatHasLeftItsGoodRevision(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	for _, name := range []string{"nic", "csi"} {
		c.addDaemonSet(lab.Workload{Namespace: gpu, Name: name}, 1)
	}
	c.addIdleDriver()
	c.must(c.SetImage(c.ctx, gpu, "csi", "csi:v2"))
	c.rollbook.start()
	r := c.applyRollout(driver, "{daemonSets: [{namespace: gpu, names: [driver, nic, csi, arm]}]}")
	r.waitStatus("Complete")
	c.setDriverImage("driver:crash")
	c.must(c.SetImage(c.ctx, gpu, "arm", "arm:crash"))
	r.waitStatus("Halted")
	r.control("pause")
	c.must(c.SetImage(c.ctx, gpu, "nic", "nic:v2"))
	c.must(c.SetImage(c.ctx, gpu, "arm", "arm:typo"))
	r.waitStatus("Paused")

	assert.Contains(t, r.controlFails("rollback", "--to-revision", "1"), "--to-revision needs --daemonset")
	assert.Contains(t, r.control("rollback"), "gpu/arm is left as it is, since it has no good revision")
	r.control("rollback", "--daemonset", "arm", "--to-revision", "1")
	for name, want := range map[string]string{driver: "driver:v1", "nic": "nic:v1", "csi": "csi:v2", "arm": "arm:v1"} {
		assert.Equal(t, want, c.liveTemplate(name).Spec.Containers[0].Image)
	}
}

func TestRollbackRevertsOnlyTheDaemonSetsThatChangedLast(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	for _, name := range []string{"nic", "csi", "never"} {
		c.addDaemonSet(lab.Workload{Namespace: gpu, Name: name}, 1)
	}
	images := func() (images []string) {
		for _, name := range []string{"csi", driver, "nic", "never"} {
			images = append(images, c.liveTemplate(name).Spec.Containers[0].Image)
		}
		return images
	}
	c.must(c.SetImage(c.ctx, gpu, "csi", "csi:v2"))
	c.rollbook.start()
	r := c.applyRollout(driver, "{daemonSets: [{namespace: gpu, names: [csi]}, {namespace: gpu, names: [driver, nic, never]}]}")
	r.waitComplete()
	c.rollbook.Kill()
	c.setDriverImage("driver:v2")
	c.must(c.SetImage(c.ctx, gpu, "nic", "nic:v2"))

	assert.Contains(t, r.control("rollback"), "gpu/csi is left as it is")
	assert.Equal(t, []string{"csi:v2", "driver:v1", "nic:v1", "never:v1"}, images())
	assert.Contains(t, r.controlFails("rollback", "--daemonset", "csi,other"), "must name one of the rollout's")
	assert.Contains(t, r.controlFails("rollback", "--daemonset", "csi,never"), "no earlier revision of DaemonSet gpu/never")
	r.control("rollback", "--daemonset", "gpu/csi")
	assert.Equal(t, []string{"csi:v1", "driver:v1", "nic:v1", "never:v1"}, images())
}

package e2e

import (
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

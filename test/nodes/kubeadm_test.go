//go:build nodes

package nodes_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/test/nodes"
)

func TestKubeadm(t *testing.T) {
	c := newCluster(t, nodes.ClusterSpec{Kubernetes: nodes.OldKubernetes, ControlPlanes: 1, Workers: 2}).withGPUs()
	c.scenario("upgrades beside a driver rollout that stays idle", kubeadmUpgrades)
}

func kubeadmUpgrades(c *cluster) {
	c.startTrainers()
	c.applyExample("gpu-driver", "{}")
	idle := c.waitStatus("gpu-driver", "Complete")
	driverPods := func() string {
		return c.kubectl("--namespace=gpu-operator", "get", "pods", "--selector=app=nvidia-driver-daemonset", "--output=name")
	}
	before := driverPods()

	c.applyExample("kubeadm", fmt.Sprintf(`{"spec": {"nodeVersion": {"version": %q}}}`, nodes.NewKubernetes))
	c.mustRun("wait", "kubeadm")

	server, err := c.Client.Discovery().ServerVersion()
	c.must(err)
	assert.Equal(c.t, nodes.NewKubernetes, server.GitVersion)
	for _, n := range c.Nodes {
		assert.Equal(c.t, nodes.NewKubernetes, c.kubectl("get", "node", n.Name, "--output=jsonpath={.status.nodeInfo.kubeletVersion}"), n.Name)
	}
	revisions := c.kubectl("--namespace=gpu-operator", "get", "controllerrevisions", "--selector=app=nvidia-driver-daemonset", "--output=name")
	assert.Len(c.t, strings.Fields(revisions), 2, "Kubernetes made a second revision of the one template")

	c.mustRun("wait", "--namespace=gpu-operator", driver)
	after := c.waitStatus("gpu-driver", "Complete")
	assert.Equal(c.t, idle.Run, after.Run)
	assert.Equal(c.t, idle.Target, after.Target)
	assert.Equal(c.t, before, driverPods())
	report := c.witnessReport()
	assert.Equal(c.t, []string{"cp1", "w1", "w2"}, report.Started)
	assert.Empty(c.t, report.Deleted)
}

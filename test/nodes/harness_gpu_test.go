//go:build nodes

package nodes_test

import (
	"fmt"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/test/nodes"
	"github.com/rollbook/rollbook/test/nodes/images"
)

const (
	gpuNamespace = "gpu-operator"
	driver       = "daemonset/nvidia-driver-daemonset"

	loadedModule = "cat /run/gpu/module"
	driverFaults = "touch /var/log/gpu/faults; cat /var/log/gpu/faults"
)

// withGPUs installs driver v1 and simulated GPUs on every node, and rollbook on the last node.
func (c *cluster) withGPUs() *cluster {
	c.t.Helper()
	c.kubectl("apply", "--filename=test/nodes/testdata/gpu-operator.yaml")
	c.must(c.InstallRollbook(c.t.Context(), c.Nodes[len(c.Nodes)-1].Name, gpuNamespace))
	return c
}

var threeNodes = nodes.ClusterSpec{Kubernetes: nodes.NewKubernetes, ControlPlanes: 1, Workers: 2}

// startTrainers runs one new trainer pod on each node. A trainer keeps the driver's simulated module in use.
func (c *cluster) startTrainers() {
	c.t.Helper()
	c.kubectl("scale", "deployment/trainer", "--replicas=0")
	c.kubectl("delete", "pods", "--selector=app=trainer")
	c.kubectl("scale", "deployment/trainer", fmt.Sprint("--replicas=", len(c.Nodes)))
	c.kubectl("rollout", "status", "deployment/trainer")
	assert.Equal(c.t, forEveryNode(c, "held"), c.runOnAll("flock --nonblock /run/gpu/module true || echo held"))
}

// setDriverImage changes the DaemonSet's template, and returns the image.
func (c *cluster) setDriverImage(tag string) string {
	c.t.Helper()
	image := images.Host + "/driver:" + tag
	c.kubectl("--namespace=gpu-operator", "set", "image", driver, "driver="+image)
	return image
}

// assertDriverVersion checks that every node has loaded the version, and that no driver found the module in use.
func (c *cluster) assertDriverVersion(tag string) {
	c.t.Helper()
	assert.Equal(c.t, forEveryNode(c, tag), c.runOnAll(loadedModule))
	assert.Equal(c.t, forEveryNode(c, ""), c.runOnAll(driverFaults))
}

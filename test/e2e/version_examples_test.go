package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheVersionExamplesCompleteUnmodified(t *testing.T) {
	for _, example := range []struct {
		name, image string
		// effect is what the example's step would do to a real node.
		effect func(c *cluster, node string)
	}{
		{"k3s", "rancher/k3s-upgrade:v1.34.4-k3s1", func(c *cluster, node string) { c.setKubeletVersion(node, "v1.34.4+k3s1") }},
		{"kubeadm", "busybox:1.37", func(c *cluster, node string) { c.setKubeletVersion(node, "v1.34.4") }},
		{"reboot", "busybox:1.37", (*cluster).reboot},
	} {
		t.Run(example.name, func(t *testing.T) {
			c := newVersionCluster(t, 1, 1)
			runner := jobRunner{c}
			c.rollbook.start()
			r := c.applyExample(example.name)

			nodes := []string{"cp-01", "app-01"}
			for _, node := range nodes {
				assert.Equal(t, example.image, runner.waitJobPod(node).Spec.Containers[0].Image)
				runner.succeed(node)
				example.effect(c, node)
			}
			r.waitCleanedUp()
			assert.Equal(t, nodes, runner.startedSteps())
		})
	}
}

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
)

func TestAnImportedKuredRebootsOnlyTheNodeThatAsksOnceItsBlockingPodsAreGone(t *testing.T) {
	const fixtures, node = "../../internal/compat/testdata/", "app-02"
	c := newVersionCluster(t, 0, 2)
	// Only a dry run, because this rollout's gate names a server that the test does not have.
	_, err := c.Kubectl(c.ctx, "apply", "--dry-run=server", "--validate=strict", "--filename",
		c.writeFile(c.mustRun("import", "-f", fixtures+"kured-chart.yaml").Stdout))
	c.must(err)

	kured := c.writeFile(c.editedFile(fixtures+"kured.yaml", "#       - --concurrency=3", `        - --blocking-pod-selector=app=backup
        - --blocking-pod-selector=app=report,app!=backup
        - --pre-reboot-node-labels=serving=false`))
	backup := c.addBarePod(lab.Workload{Name: "backup", Node: node})
	report := c.addBarePod(lab.Workload{Name: "report", Node: node})
	scratch := c.addBarePod(lab.Workload{Name: "scratch", Node: node, EmptyDir: true})
	c.rollbook.start()
	c.must(c.Apply(c.ctx, []byte(c.mustRun("import", "-f", kured).Stdout)))
	r := rollout{c, "kured"}
	r.waitComplete()

	c.annotate(node, v1alpha1.RebootRequired, c.node(node).Status.NodeInfo.BootID)
	r.waitPhase("Waiting", "WaitingForPods")
	assert.False(t, c.node(node).Spec.Unschedulable)
	c.must(c.RemovePod(c.ctx, apps, backup.Name))

	r.waitNode(node, "Draining", "PodMustLeave")
	c.barrier()
	c.assertUntouched(scratch)
	assert.Equal(t, "false", c.node(node).Labels["serving"])
	c.must(c.RemovePod(c.ctx, apps, report.Name))

	runner := jobRunner{c}
	assert.Contains(t, runner.waitJobPod(node).Spec.Containers[0].Args[0], "/bin/systemctl reboot")
	runner.succeed(node)
	c.reboot(node)
	r.waitCleanedUp()
	assert.Equal(t, []string{node}, runner.startedSteps())
	assert.Equal(t, countsOf(node), c.witnessReport().Cordons)
	assert.Equal(t, []string{scratch.Name}, c.evictedPods())
	assert.NotContains(t, c.node(node).Labels, "serving")
}

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/test/lab"
)

func TestANumberThatIsTooLargeIsRefusedByName(t *testing.T) {
	c := newCluster(t)
	for field, spec := range map[string]string{
		"spec.maxFailed":               driverSpec("maxFailed: 4294967296"),
		"spec.maxRestarts":             driverSpec("maxRestarts: 4294967297"),
		"spec.nodeVersion.maxAttempts": "{nodeVersion: {agent: {}, maxAttempts: 4294967297}}",
	} {
		assert.ErrorContains(t, c.tryApplyRollout("wrong", spec), field)
		assert.Contains(t, c.cli("plan", "-f", writePlanFile(t, rolloutYAML("wrong", spec))).Stderr, field)
	}

	// The CRD has no schema for a Job's template.
	const field = "spec.validation.job.spec.containers[0].ports[0].containerPort"
	spec := driverSpec("validation: {job: {spec: {containers: [{name: a, image: a, ports: [{containerPort: 4294967376}]}]}}}")
	assert.Contains(t, c.cli("plan", "-f", writePlanFile(t, rolloutYAML("job", spec))).Stderr, field)
	c.rollbook.start()
	assert.Contains(t, c.applyRollout("job", spec).waitPhase("Stalled", "InvalidSpec").Message, field)
}

func TestADaemonSetInTwoGroupsIsSaidToBeNamedTwice(t *testing.T) {
	c := newCluster(t)
	c.must(c.AddNodes(c.ctx, lab.Nodes(1, lab.Node{})...))
	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: driver, Labels: map[string]string{"tier": "driver"}}, 1)
	c.addDaemonSet(lab.Workload{Namespace: gpu, Name: "plugin"}, 1)
	const named, selected = "{namespace: gpu, names: [driver]}", "{namespace: gpu, selector: {matchLabels: {tier: driver}}}"
	plan := func(groups string) lab.Result {
		return c.cli("plan", "-f", writePlanFile(t, rolloutYAML("twice", "{daemonSets: ["+groups+"]}")))
	}

	empty := plan(selected + "," + named)
	assert.Equal(t, 1, empty.Code)
	assert.Contains(t, empty.Stdout, "gpu/driver is named twice, by spec.daemonSets[0].selector and by spec.daemonSets[1]")
	notEmpty := plan(named + ", {namespace: gpu, names: [plugin, driver]}")
	assert.Zero(t, notEmpty.Code)
	assert.Contains(t, notEmpty.Stderr, "gpu/driver is named twice")
	assert.Contains(t, plan("{namespace: gpu, names: [driver, driver]}").Stderr, "in the list twice")

	c.rollbook.start()
	stalled := c.applyRollout("twice", "{daemonSets: ["+named+","+named+"]}").waitPhase("Stalled", "NoDaemonSet")
	assert.Contains(t, stalled.Message, "gpu/driver is named twice")
}

func TestImportedNVIDIADriversEachUpgradeTheirOwnNodes(t *testing.T) {
	c := newCluster(t)
	const namespace = "gpus"
	imported := c.mustRun("import", "-f", "../../internal/compat/testdata/pools.yaml")
	for _, pool := range []string{"fallback", "training"} {
		owner := map[string]string{"nvidia.com/gpu-operator.driver.owner": pool}
		c.must(c.AddNodes(c.ctx, lab.Node{Name: pool, Labels: owner}))
		c.addDaemonSet(lab.Workload{Namespace: namespace, Name: pool, NodeSelector: owner, Labels: map[string]string{"app.kubernetes.io/component": "nvidia-driver"}}, 1)
		c.must(c.SetImage(c.ctx, namespace, pool, "driver:v2"))
	}
	c.addDaemonSet(lab.Workload{Namespace: namespace, Name: "nvidia-operator-validator"}, 2)
	c.rollbook.start()

	c.must(c.Apply(c.ctx, []byte(imported.Stdout)))
	for _, pool := range []string{"fallback", "training"} {
		c.mustRun("wait", "gpu-driver-"+pool, "--timeout", "1m")
		assert.Equal(t, "driver:v2", c.podOf(namespace, pool, pool).Spec.Containers[0].Image)
	}
	assert.Equal(t, countsOf("fallback", "training"), c.witnessReport().Cordons)
}

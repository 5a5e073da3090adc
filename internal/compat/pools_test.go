package compat_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/compat"
	"github.com/rollbook/rollbook/internal/manifest"
)

// convertPools imports the policies for node pools, after replacing some of their text. The results are by the policies' names.
func convertPools(t *testing.T, replacements ...string) (map[string]*compat.Result, error) {
	t.Helper()
	text, err := os.ReadFile("testdata/pools.yaml")
	require.NoError(t, err)
	objects, err := manifest.Read("f", strings.NewReader(strings.NewReplacer(replacements...).Replace(string(text))))
	require.NoError(t, err)
	importer, results := compat.NewImporter(objects, ""), map[string]*compat.Result{}
	for _, o := range objects {
		if results[o.Name], err = importer.Import(o); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// before267 removes the fields that came with GPU Operator 26.7.
var before267 = []string{"default: true", "", "upgradePolicy: {maxParallelUpgrades: 2", "# "}

func TestEachNVIDIADriverBecomesARolloutOfItsOwnNodes(t *testing.T) {
	r, err := convertPools(t)
	require.NoError(t, err)
	assert.Nil(t, r["cluster-policy"].Rollout)
	assert.Equal(t, "gpu-driver-training", r["training"].Rollout.Name)
	assertYAML(t, `
daemonSets: [{namespace: gpus, selector: {matchLabels: {app.kubernetes.io/component: nvidia-driver}}}]
nodeSelector: {matchLabels: {nvidia.com/gpu-operator.driver.owner: training}}
maxParallel: 2
maxUnavailable: 3
cordonedNodes: Upgrade
drain:
  only: {resources: [nvidia.com/gpu*, nvidia.com/mig-*], claimDrivers: [gpu.nvidia.com]}
  deleteEmptyDirData: true
  timeout: 5m0s
validation: {pods: {namespace: gpus, selector: {matchLabels: {app: nvidia-operator-validator}}}}
compat: {nvidia: [gpu]}`, r["training"].Rollout.Spec)

	defaults := r["fallback"].Rollout.Spec
	assert.False(t, defaults.Paused)
	assert.Equal(t, []string{"1", "25%"}, []string{defaults.MaxParallel.String(), defaults.MaxUnavailable.String()})
	assertWarns(t, r["fallback"], "spec.upgradePolicy.autoUpgrade is true", "in spec.manager.env")
}

func TestAnOlderOperatorsDriversShareTheClusterPolicysRollout(t *testing.T) {
	r, err := convertPools(t, before267...)
	require.NoError(t, err)
	assert.Nil(t, r["training"].Rollout)
	assert.Nil(t, r["cluster-policy"].Rollout.Spec.NodeSelector)
	assert.Equal(t, "7", r["cluster-policy"].Rollout.Spec.MaxParallel.String())
	assertWarns(t, r["cluster-policy"], "before GPU Operator 26.7")
	assertWarns(t, r["training"], "in spec.manager.env")
}

func TestADriverThatMayBeAnOlderOperatorsIsSelectedByItsOwnSelector(t *testing.T) {
	r, err := convertPools(t, append([]string{"nvidia.com/v1\n", "kyverno.io/v1\n"}, before267...)...)
	require.NoError(t, err)
	assertYAML(t, "matchLabels: {pool: training}", r["training"].Rollout.Spec.NodeSelector)
	assertWarns(t, r["training"], "add that to the input")
}

func TestAClusterPolicyWithoutItsDriversAsksForThem(t *testing.T) {
	r, err := convert(t, gpu, "version: 580.95.05", "enabled: false\n    useNvidiaDriverCRD: true")
	require.NoError(t, err)
	assert.Equal(t, "gpu-driver", r.Rollout.Name)
	assertWarns(t, r, "add them to the input")
}

func TestADriverThatTheOperatorDoesNotUpgradeGivesNoRunningRollout(t *testing.T) {
	for from, to := range map[string]string{"driverType: gpu": "driverType: vgpu-host-manager", "useNvidiaDriverCRD: true": ""} {
		r, err := convertPools(t, from, to)
		require.NoError(t, err)
		assert.Nil(t, r["fallback"].Rollout, from)
		assertWarns(t, r["fallback"], "passed over")
	}
	r, err := convertPools(t, "maxParallelUpgrades: 2", "autoUpgrade: false")
	require.NoError(t, err)
	assert.True(t, r["training"].Rollout.Spec.Paused)

	sandboxed, err := convert(t, gpu, "toolkit:", "sandboxWorkloads:")
	require.NoError(t, err)
	assert.True(t, sandboxed.Rollout.Spec.Paused)
}

func TestEachNicPolicyTakesOnlyItsOwnDaemonSets(t *testing.T) {
	r, err := convertPools(t, "timeoutSeconds: 600}\n", `timeoutSeconds: 600}
---
{apiVersion: mellanox.com/v1alpha1, kind: NicClusterPolicy, metadata: {name: nic}, spec: {ofedDriver: {}}}`)
	require.NoError(t, err)
	assert.Equal(t, "ofed-driver-storage", r["storage"].Rollout.Name)
	assertYAML(t, `
daemonSets:
- namespace: nvidia-network-operator
  selector: {matchLabels: {ds-owner: nnp-storage}, matchExpressions: [{key: nvidia.com/ofed-driver, operator: Exists}]}
maxParallel: 1
maxUnavailable: 100%
cordonedNodes: Upgrade
drain: {timeout: 10m0s}
compat: {nvidia: [ofed]}`, r["storage"].Rollout.Spec)
	assertYAML(t, "ds-owner: NicClusterPolicy", r["nic"].Rollout.Spec.DaemonSets[0].Selector.MatchLabels)
}

func TestAMistakeInAPoolsPolicyIsNamed(t *testing.T) {
	for _, wrong := range []struct{ from, to, want string }{
		{"driverType: gpu", "driverType: GPU", `spec.driverType: "GPU" is not`},
		{"driverType: gpu", "driverType: ${TYPE}", `spec.driverType: "${TYPE}" has a variable`},
		{"default: true", "default: $DEFAULT", `spec.default: "$DEFAULT" has a variable`},
		{"nodeSelector: {pool: training}", "nodeSelecter: {}", `did you mean "nodeSelector"?`},
		{"maxUnavailable: 3", "maxUnavailable: $(MAX)", `spec.upgradePolicy.maxUnavailable: "$(MAX)" has a variable`},
		{"timeoutSeconds: 600", "podSelector: app=$APP", `spec.ofedDriver.upgradePolicy.drain.podSelector: "app=$APP" has a variable`},
		{"{name: storage}", "{}", "metadata.name: is required"},
	} {
		_, err := convertPools(t, wrong.from, wrong.to)
		assert.ErrorContains(t, err, wrong.want)
	}
}

package compat_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/rollbook/rollbook/internal/compat"
	"github.com/rollbook/rollbook/internal/manifest"
)

const (
	gpu = iota
	ofed
	agents
	packages
)

// convert imports one of the test's policies, after replacing some of its text.
func convert(t *testing.T, policy int, replacements ...string) (*compat.Result, error) {
	t.Helper()
	text, err := os.ReadFile("testdata/policies.yaml")
	require.NoError(t, err)
	objects, err := manifest.Read("f", strings.NewReader(strings.NewReplacer(replacements...).Replace(string(text))))
	require.NoError(t, err)
	return compat.NewImporter(objects, "").Import(objects[policy])
}

func assertYAML[T any](t *testing.T, want string, got T) {
	t.Helper()
	text, err := yaml.Marshal(got)
	require.NoError(t, err)
	assert.YAMLEq(t, want, string(text))
}

func assertWarns(t *testing.T, r *compat.Result, topics ...string) {
	t.Helper()
	for _, topic := range topics {
		assert.Contains(t, strings.Join(r.Warnings, "\n"), topic)
	}
}

func TestAClusterPolicy(t *testing.T) {
	r, err := convert(t, gpu)
	require.NoError(t, err)
	assertYAML(t, `
daemonSets: [{namespace: gpus, selector: {matchLabels: {app.kubernetes.io/component: nvidia-driver}}}]
maxParallel: 100%
maxUnavailable: 10%
cordonedNodes: Upgrade
waitFor:
  podSelector: {matchLabels: {job: train}, matchExpressions: [{key: tier, operator: NotIn, values: [spot]}]}
  timeout: 1h0m0s
drain:
  only: {resources: [nvidia.com/gpu*, nvidia.com/mig-*], claimDrivers: [gpu.nvidia.com]}
  deleteEmptyDirData: true
  timeout: 2m0s
validation: {pods: {namespace: gpus, selector: {matchLabels: {app: nvidia-operator-validator}}}}
compat: {nvidia: [gpu]}`, r.Rollout.Spec)
	assertWarns(t, r, "autoUpgrade is true", "rounded down", "ENABLE_GPU_POD_EVICTION and ENABLE_AUTO_DRAIN")
}

func TestPermissionsForGPUPodsAreNotExtendedToAllPods(t *testing.T) {
	r, err := convert(t, gpu, "      podDeletion:", "      drain: {enable: true}\n      gpuPodDeletion:")
	require.NoError(t, err)
	assertYAML(t, "timeout: 5m0s", r.Rollout.Spec.Drain)
	assertWarns(t, r, "gpuPodDeletion permits more than drain")
}

func TestANicClusterPolicy(t *testing.T) {
	r, err := convert(t, ofed)
	require.NoError(t, err)
	assertYAML(t, `
daemonSets: [{namespace: nvidia-network-operator, selector: {matchExpressions: [{key: nvidia.com/ofed-driver, operator: Exists}]}}]
maxParallel: 2
maxUnavailable: 100%
cordonedNodes: Upgrade
drain: {only: {podSelector: {matchExpressions: [{key: rdma, operator: Exists}]}}, force: true, timeout: 8760h0m0s}
compat: {nvidia: [ofed]}`, r.Rollout.Spec)
	assertWarns(t, r, "safeLoad", "drain.timeoutSeconds sets no limit", "unless -n")
}

func TestAPlanForK3s(t *testing.T) {
	r, err := convert(t, agents)
	require.NoError(t, err)
	spec := r.Rollout.Spec
	job := spec.NodeVersion.Job.Spec
	assert.Empty(t, job.InitContainers)
	assert.Nil(t, spec.Prepare)
	assert.Equal(t, "registry.example.com:5000/k3s-upgrade:$(ROLLBOOK_VERSION)", job.Containers[0].Image)
	assert.True(t, *job.Containers[0].SecurityContext.Privileged)
	spec.NodeVersion.Job = nil
	assertYAML(t, `
nodeVersion: {version: v1.34.4+k3s1, verify: Kubelet}
nodeSelector: {matchLabels: {pool: agents}, matchExpressions: [{key: plan.upgrade.cattle.io/agents, operator: NotIn, values: [disabled]}]}
maxParallel: 3
maxUnavailable: 100%
cordonedNodes: Upgrade
drain: {force: true, deleteEmptyDirData: true, timeout: 5m0s}
windows:
- {days: [Saturday, su], start: "00:00", end: "04:00", timeZone: Europe/Berlin}
- {days: [Saturday, su], start: "22:00", end: "24:00", timeZone: Europe/Berlin}`, spec)
	assertWarns(t, r, "spec.channel", "spec.prepare", "disableEviction", "past midnight",
		"does not wait for another", "spec.maxFailed", "spec.drain.onTimeout")
}

func TestAPlansWindowIsRoundedToTheMinute(t *testing.T) {
	r, err := convert(t, agents, "10pm", `"22:00:29"`, "04:00", "23:59:59")
	require.NoError(t, err)
	assertYAML(t, `[{days: [Saturday, su], start: "22:00", end: "24:00", timeZone: Europe/Berlin}]`, r.Rollout.Spec.Windows)
}

func TestAPlanThatRunsAScript(t *testing.T) {
	r, err := convert(t, packages)
	require.NoError(t, err)
	job := r.Rollout.Spec.NodeVersion.Job.Spec
	assert.EqualValues(t, "Step", r.Rollout.Spec.NodeVersion.Verify)
	assert.Equal(t, "debian:13", job.Containers[0].Image)
	assert.Equal(t, "/run/system-upgrade/secrets/patch.script", job.Containers[0].VolumeMounts[2].MountPath)
	assertWarns(t, r, "runs once on every node", "Secret patch.script", "spec.cordon without spec.drain")
}

func TestAPolicyThatUpgradesNothingBecomesAPausedRollout(t *testing.T) {
	for _, idle := range []struct {
		policy   int
		from, to string
	}{
		{gpu, "autoUpgrade: true", "autoUpgrade: false"},
		{gpu, "maxUnavailable: 10%", "maxUnavailable: 0"},
		{agents, "concurrency: 3", "concurrency: 0"},
		{packages, "  nodeSelector: {}\n", ""},
		{agents, `days: ["6", su], `, ""},
	} {
		r, err := convert(t, idle.policy, idle.from, idle.to)
		require.NoError(t, err)
		assert.True(t, r.Rollout.Spec.Paused, idle.from)
	}
}

func TestAPlanForWindowsNodesIsPaused(t *testing.T) {
	for selector, paused := range map[string]bool{
		"matchLabels: {kubernetes.io/os: windows}":                                        true,
		"matchExpressions: [{key: kubernetes.io/os, operator: In, values: [windows]}]":    true,
		"matchExpressions: [{key: kubernetes.io/os, operator: NotIn, values: [windows]}]": false,
	} {
		r, err := convert(t, agents, "matchLabels: {pool: agents}", selector)
		require.NoError(t, err)
		assert.Equal(t, paused, r.Rollout.Spec.Paused, selector)
	}
}

func TestATypoIsNamed(t *testing.T) {
	for _, wrong := range []struct {
		policy         int
		from, to, want string
	}{
		{gpu, "upgradePolicy", "upgradePolcy", `"spec.driver.upgradePolcy"; did you mean "upgradePolicy"?`},
		{gpu, "  driver:", "  drivers:", `"spec.drivers"; did you mean "driver"?`},
		{gpu, "    version: 580.95.05", "    maxUnavailable: 1", `unknown field "spec.driver.maxUnavailable"`},
		{gpu, "autoUpgrade: true", `autoUpgrade: "true"`, "spec.driver.upgradePolicy.autoUpgrade: must be true or false"},
		{gpu, "job=train", "job in train", "waitForCompletion.podSelector"},
		{ofed, "force: true", "Force: true", `"spec.ofedDriver.upgradePolicy.drain.Force"; did you mean "force"?`},
		{ofed, "upgradePolicy", "ofedUpgradePolicy", `"spec.ofedDriver.ofedUpgradePolicy"; did you mean "upgradePolicy"?`},
		{gpu, "upgradePolicy", "upgrades", `"spec.driver.upgrades"; did you mean "upgradePolicy"?`},
		{agents, "concurrency", "concurency", `did you mean "concurrency"?`},
		{agents, "300000000000", "300", "counts nanoseconds"},
		{agents, "10pm", "late", "spec.window.startTime"},
	} {
		_, err := convert(t, wrong.policy, wrong.from, wrong.to)
		assert.ErrorContains(t, err, wrong.want)
	}
}

func TestKyvernosClusterPolicyIsAnotherKind(t *testing.T) {
	r, err := convert(t, gpu, "nvidia.com/v1", "kyverno.io/v1")
	require.NoError(t, err)
	assert.Nil(t, r)
}

func TestANumberThatIsTooLargeIsRefusedByName(t *testing.T) {
	for _, wrong := range []struct {
		policy         int
		from, to, want string
	}{
		{gpu, "Upgrades: 0", "Upgrades: 4294967297", "upgradePolicy.maxParallelUpgrades: 4294967297 is too large"},
		{gpu, "10%", "4294967297", "upgradePolicy.maxUnavailable: 4294967297 is too large"},
		{gpu, "10%", "9223372036854775807%", "upgradePolicy.maxUnavailable: "},
		{gpu, "3600", "9223372037", "waitForCompletion.timeoutSeconds: 9223372037 is out of range"},
		{gpu, "120", "-9223372036854775807", "podDeletion.timeoutSeconds: -9223372036854775807 is out of range"},
		{gpu, "120", "99999999999999999999999", "podDeletion.timeoutSeconds: 1e+23 is too large"},
		{agents, "concurrency: 3", "concurrency: 4294967297", "spec.concurrency: 4294967297 is too large"},
		{agents, "300000000000", "9999999h", "spec.drain.timeout: "},
		{packages, "cordon: true", "jobActiveDeadlineSecs: 9223372036854775807", "spec.jobActiveDeadlineSecs: 9223372036854775807 is out of range"},
		{packages, "Delay: 2m", "Delay: 2562047h47m", "spec.postCompleteDelay: "},
		{packages, "{name: patch.script}", "{name: a, defaultMode: 4294967296}", "defaultMode: 4294967296 is too large"},
	} {
		_, err := convert(t, wrong.policy, wrong.from, wrong.to)
		assert.ErrorContains(t, err, wrong.want)
	}
}

func TestAPlansDelayDoesNotLengthenItsTimeout(t *testing.T) {
	r, err := convert(t, packages, "cordon: true", "jobActiveDeadlineSecs: 60")
	require.NoError(t, err)
	assertYAML(t, "2m0s", r.Rollout.Spec.MinReady)
	assertYAML(t, "1m0s", r.Rollout.Spec.ReadyTimeout)
}

func TestAValueOfTheWrongTypeIsNamedByItsWholePath(t *testing.T) {
	for _, wrong := range []struct {
		policy         int
		from, to, want string
	}{
		{agents, "{pool: agents}", "{pool: agents, ssd: true}", "spec.nodeSelector.matchLabels.ssd: must be text, in quotes if need be, not true or false"},
		{agents, "{pool: agents}", "[agents]", "spec.nodeSelector.matchLabels: must be a mapping, not a list"},
		{agents, "matchLabels: {pool: agents}", "matchExpressions: [{key: a, operator: Exists}, {key: b, operator: In, values: [c, 4]}]",
			"spec.nodeSelector.matchExpressions[1].values[1]: must be text, in quotes if need be, not a number"},
		{agents, "name: agents,", "name: agents, annotations: {owner: ops, tested: false},", "metadata.annotations.tested: must be text"},
		{agents, "name: agents,", "name: agents, creationTimestamp: today,", "metadata.creationTimestamp: parsing time"},
		{packages, "cordon: true", "drain: true", "spec.drain: must be a mapping, not true or false"},
		{packages, "[{name: patch.script}]", "{name: patch.script}", "spec.secrets: must be a list, not a mapping"},
		{ofed, "force: true, podSelector", `force: "true", podSelector`, "upgradePolicy.drain.force: must be true or false"},
		{gpu, "10%", "{IntVal: 1}", "upgradePolicy.maxUnavailable: must be a whole number"},
	} {
		_, err := convert(t, wrong.policy, wrong.from, wrong.to)
		assert.ErrorContains(t, err, wrong.want)
	}
}

func TestAnUnknownSectionThatIsNoPolicyIsOnlyAWarning(t *testing.T) {
	for _, replacements := range [][]string{
		{"version: 580.95.05", "firmware: {autoUpgrade: true}"},
		{"upgradePolicy", "rollingUpdate", "autoUpgrade: true", "", "maxParallelUpgrades: 0", ""},
	} {
		r, err := convert(t, gpu, replacements...)
		require.NoError(t, err)
		assertWarns(t, r, "is not a field that rollbook knows")
	}
}

func TestAPlanWhoseScriptLooksAtPlansIsPaused(t *testing.T) {
	for script, paused := range map[string]bool{
		"until kubectl get plan servers -o name; do sleep 9; done":     true,
		"kubectl wait plans.upgrade.cattle.io/servers --for=delete":    true,
		"kubectl wait job -l upgrade.cattle.io/plan=etcd --for=delete": true,
		"apt-get install planner":                                      false,
	} {
		for field, replacement := range map[string][]string{
			"spec.prepare": {"    volumes:", "    args: ['" + script + "']\n    volumes:"},
			"spec.upgrade": {"/run/system-upgrade/secrets/patch.script/run", "-c, '" + script + "'"},
		} {
			r, err := convert(t, packages, replacement...)
			require.NoError(t, err)
			if assert.Equal(t, paused, r.Rollout.Spec.Paused, script); paused {
				assertWarns(t, r, field+" reads Plans")
			}
		}
	}
}

func TestAPlansDrainWithoutATimeoutGetsTheJobsDeadline(t *testing.T) {
	for drain, want := range map[string]string{"{}": "2h0m0s", "{timeout: 90s}": "1m30s"} {
		r, err := convert(t, packages, "cordon: true", "jobActiveDeadlineSecs: 7200\n  drain: "+drain)
		require.NoError(t, err)
		assertYAML(t, want, r.Rollout.Spec.Drain.Timeout)
	}
}

func TestWhatAPlansMetadataDidIsNotDroppedInSilence(t *testing.T) {
	r, err := convert(t, packages, "name: packages,", "name: packages, annotations: {upgrade.cattle.io/digest: spec.upgrade.envs},")
	require.NoError(t, err)
	assertWarns(t, r, "a change to spec.upgrade.envs starts nothing", "the Plan's labels and annotations")
}

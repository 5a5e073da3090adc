package compat_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/v1alpha1"
)

const (
	channel  = "channel: https://example.com/channels/stable"
	k3sImage = "registry.example.com:5000/k3s-upgrade"
)

func TestTheVersionOfAK3sPlanDoesNotDecideHowItIsVerified(t *testing.T) {
	for version, warning := range map[string]string{
		"${K3S}": "carried over", "$K3S": "carried over", "$(K3S)": "carried over", "${K3S:=v1.34.3+k3s1}": "carried over",
		"v${MINOR}.3+k3s1": "carried over", "latest": "Stalled until",
	} {
		r, err := convert(t, agents, channel, "version: "+version)
		require.NoError(t, err)
		assert.Equal(t, version, r.Rollout.Spec.NodeVersion.Version)
		assert.Equal(t, v1alpha1.VerifyKubelet, r.Rollout.Spec.NodeVersion.Verify, version)
		assertWarns(t, r, warning)
	}
}

func TestAVariableAroundAnImagesNameIsCarriedOver(t *testing.T) {
	for image, want := range map[string]string{
		"${REGISTRY}/k3s-upgrade":               "${REGISTRY}/k3s-upgrade:$(ROLLBOOK_VERSION)",
		"rancher/k3s-upgrade:${TAG:-some/text}": "rancher/k3s-upgrade:${TAG:-some/text}",
	} {
		r, err := convert(t, agents, k3sImage, image)
		require.NoError(t, err)
		assert.Equal(t, want, r.Rollout.Spec.NodeVersion.Job.Spec.Containers[0].Image)
		assert.Equal(t, v1alpha1.VerifyKubelet, r.Rollout.Spec.NodeVersion.Verify)
		assertWarns(t, r, "the variables in spec.upgrade.image are carried over")
	}
}

func TestAVariableInAPlansNameKeepsItsOptOutLabel(t *testing.T) {
	r, err := convert(t, agents, "name: agents", `name: "${POOL}-agents"`)
	require.NoError(t, err)
	assert.Equal(t, "plan.upgrade.cattle.io/${POOL}-agents", r.Rollout.Spec.NodeSelector.MatchExpressions[0].Key)
}

func TestTheVariablesOfAScriptAreLeftToItsShell(t *testing.T) {
	const script = `echo $HOME $${PATH} $(date) && docker ps --format {{.ID}}`
	r, err := convert(t, packages, "/run/system-upgrade/secrets/patch.script/run", "-c, '"+script+"'",
		"name: packages,", "name: packages, labels: {kustomize.toolkit.fluxcd.io/substitute: disabled},")
	require.NoError(t, err)
	assert.Equal(t, []string{"sh", "-c", script}, r.Rollout.Spec.NodeVersion.Job.Spec.Containers[0].Command)
	assert.NotContains(t, strings.Join(r.Warnings, "\n"), "variables")
	assertYAML(t, "kustomize.toolkit.fluxcd.io/substitute: disabled", r.Rollout.Annotations)
}

func TestAPlanThatNoLongerWaitsForAnotherIsPaused(t *testing.T) {
	r, err := convert(t, agents, k3sImage, "example.com/own-upgrader")
	require.NoError(t, err)
	assert.True(t, r.Rollout.Spec.Paused)
	assertWarns(t, r, "nothing waits for that Plan's rollout")
}

func TestAVariableThatWouldDecideSomethingIsRefusedByName(t *testing.T) {
	for _, wrong := range []struct {
		policy          int
		from, to, field string
	}{
		{agents, k3sImage, "${IMAGE}", "spec.upgrade.image"},
		{agents, k3sImage, "rancher/${DISTRIBUTION}-upgrade:v1", "spec.upgrade.image"},
		{agents, "rancher/k3s-upgrade", "$IMAGE", "spec.prepare.image"},
		{agents, "[prepare,", "[$(VERB),", "spec.prepare.args[0]"},
		{agents, channel, `version: "{{ .Values.version }}"`, "spec.version"},
		{agents, "concurrency: 3", "concurrency: ${N}", "spec.concurrency"},
		{agents, "force: true, timeout", "force: $FORCE, timeout", "spec.drain.force"},
		{agents, "10pm", "$START", "spec.window.startTime"},
		{agents, `"6"`, "$DAY", "spec.window.days[0]"},
		{packages, "cordon: true", "cordon: ${CORDON:=true}", "spec.cordon"},
		{packages, "{name: patch.script}", "{name: a, path: $DIR/a}", "spec.secrets[0].path"},
		{gpu, "version: 580.95.05", "useNvidiaDriverCRD: ${POOLS}", "spec.driver.useNvidiaDriverCRD"},
		{gpu, "10%", "${SHARE}%", "spec.driver.upgradePolicy.maxUnavailable"},
		{ofed, "autoUpgrade: true", `autoUpgrade: "{{ auto }}"`, "spec.ofedDriver.upgradePolicy.autoUpgrade"},
	} {
		_, err := convert(t, wrong.policy, wrong.from, wrong.to)
		assert.ErrorContains(t, err, wrong.field+`: "`)
		assert.ErrorContains(t, err, "has a variable")
	}
}

func TestAVariableInAFieldThatIsNotReadChangesNothing(t *testing.T) {
	want, err := convert(t, gpu)
	require.NoError(t, err)
	got, err := convert(t, gpu, "580.95.05", "${DRIVER}", "{enabled: true}", `{enabled: "{{ toolkit }}"}`)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

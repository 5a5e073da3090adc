package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func writeInput(t *testing.T, text string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "input.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

const planWithVariables = `apiVersion: upgrade.cattle.io/v1
kind: Plan
metadata: {name: "agents-${SITE}"}
spec:
  concurrency: 1
  version: ${K3S_VERSION}
  nodeSelector:
    matchLabels: {$A: "${ID:0:32}", $B: b}
  window: {startTime: "01:00", endTime: "05:00", timeZone: "${ZONE}"}
  upgrade: {image: rancher/k3s-upgrade}
`

func TestImportKeepsVariablesAndValidatesTheRest(t *testing.T) {
	got := invoke(t, "import", "-f", writeInput(t, planWithVariables))
	require.Zero(t, got.code, got.stderr)
	for _, line := range []string{"name: agents-${SITE}", "version: ${K3S_VERSION}", "verify: Kubelet", "$A: ${ID:0:32}", "timeZone: ${ZONE}"} {
		assert.Contains(t, got.stdout, line+"\n")
	}
	wrong := strings.Replace(planWithVariables, "$B: b", "$B: not a label", 1)
	assertFails(t, invoke(t, "import", "-f", writeInput(t, wrong)), exitFailed, "spec.nodeSelector.matchLabels")
}

func TestAnErrorDoesNotRepeatAHugeValue(t *testing.T) {
	got := invoke(t, "import", "-f", writeInput(t, `{"apiVersion": "upgrade.cattle.io/v1", "kind": "Plan", "`+strings.Repeat("a", 1<<20)+`": 1}`))
	assertFails(t, got, exitFailed, "unknown field")
	assert.Contains(t, got.stderr, "check its spelling")
	assert.Less(t, len(got.stderr), 1000)
}

func TestImportPrintsNoDefaultThatThePolicyDoesNotDecide(t *testing.T) {
	got := invoke(t, "import", "-f", "../../internal/compat/testdata/policies.yaml")
	require.Zero(t, got.code, got.stderr)
	assert.NotRegexp(t, `(?m)^ *(when|newNodes|hooks|notify):`, got.stdout)
}

func TestImportReadsKuredAndPrintsNoSecret(t *testing.T) {
	got := invoke(t, "import", "-f", "../../internal/compat/testdata/kured.yaml", "-f", "../../internal/compat/testdata/kured-chart.yaml")
	require.Zero(t, got.code, got.stderr)
	assert.Equal(t, 2, strings.Count(got.stdout, "when: RebootRequired\n"))
	assert.Contains(t, got.stderr, "warning: DaemonSet ops-kured: --force-reboot has no counterpart")
	assert.NotContains(t, got.stdout+got.stderr, "hush")

	other := writeInput(t, "{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: kured}}")
	assertFails(t, invoke(t, "import", "-f", other), exitFailed, "or DaemonSet of kured, only DaemonSet.apps")
}

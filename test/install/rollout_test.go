package install

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/lab/labtest"
	"github.com/rollbook/rollbook/test/witness"
)

// fullRollout uses each API that rollbook depends on: evictions, PodDisruptionBudgets, Jobs and, if the API server
// has them, ResourceClaims.
const fullRollout = driverRollout + `  waves: [{name: canary, size: 50%}]
  topology: [{key: kubernetes.io/hostname, maxUnavailable: 1}]
  drain: {only: {podSelector: {matchLabels: {app: web}}, claimDrivers: [gpu.nvidia.com]}}
  gates: [{name: web, pods: {namespace: shop, selector: {matchLabels: {app: web}}}}]
  validation: {job: {spec: {containers: [{name: check, image: check}]}}}
`

// testCRDValidation checks that the CRD accepts the examples, and rejects invalid wave sizes.
func testCRDValidation(t *testing.T, l *lab.Lab) {
	require.NoError(t, l.ApplyFiles(t.Context(), root+"/deploy/crd"))
	kubectl(t, l, "apply", "--dry-run=server", "--warnings-as-errors", "--validate=strict", "--filename", root+"/deploy/examples")
	for size, valid := range map[string]bool{"1": true, "100%": true, "0": false, "1000001": false, "0%": false, "101%": false, `"5"`: false} {
		err := l.Apply(t.Context(), []byte(driverRollout+"  waves: [{name: canary, size: "+size+"}]\n"))
		if valid {
			assert.NoError(t, err, size)
		} else {
			assert.ErrorContains(t, err, "spec.waves[0].size", size)
		}
	}
	assert.NoError(t, l.Apply(t.Context(), []byte(driverRollout+"  maxFailed: 2147483647\n")))
	assert.ErrorContains(t, l.Apply(t.Context(), []byte(driverRollout+"  maxFailed: 4294967296\n")), "spec.maxFailed")
}

// testRolloutWithChart plans, completes and audits a rollout with the chart's arguments and rights.
func testRolloutWithChart(t *testing.T, l *lab.Lab) {
	ctx := t.Context()
	text, manifest := render(t, "--set", "jobs.enabled=true")
	require.NoError(t, l.Apply(ctx, text))
	labtest.Witness(t, l, witness.Options{})
	require.NoError(t, l.AddNodes(ctx, lab.Nodes(2, lab.Node{})...))
	require.NoError(t, l.AddDaemonSet(ctx, lab.Workload{Namespace: "gpu", Name: "driver"}))
	require.NoError(t, l.AddDeployment(ctx, lab.Workload{Namespace: "shop", Name: "web", Replicas: 2}))
	require.NoError(t, l.WaitReady(ctx, "gpu", "driver", 2))
	require.NoError(t, l.WaitReady(ctx, "shop", "web", 2))
	require.NoError(t, l.SetPDB(ctx, lab.PDB{Namespace: "shop", App: "web", MinAvailable: "1"}))
	require.NoError(t, l.SetImage(ctx, "gpu", "driver", "driver:v2"))
	require.NoError(t, l.WaitDaemonSetsObserved(ctx))
	rollbook := func(args ...string) string {
		t.Helper()
		result, err := l.RunRollbook(ctx, args...)
		require.NoError(t, err)
		require.Zero(t, result.Code, "rollbook %v: %s%s", args, result.Stdout, result.Stderr)
		return result.Stdout
	}

	file := filepath.Join(t.TempDir(), "rollout.yaml")
	require.NoError(t, os.WriteFile(file, []byte(fullRollout), 0o600))
	rollbook("plan", "-f", file)
	require.NoError(t, l.ApplyFiles(ctx, file))
	binary, err := l.RollbookBinary(ctx)
	require.NoError(t, err)
	_, address := startAsPod(t, l, manifest, binary, map[string]string{})
	for range 2 {
		endNextJob(t, l)
	}

	assert.Contains(t, rollbook("wait", "driver"), "All 2 nodes are on the target")
	rollbook("wait", "daemonset/driver", "-n", "gpu", "--image", "driver:v2")
	rollbook("audit", "--server", address)
	assert.Contains(t, rollbook("events", "--server", address, "--type", "result.evict"), "shop/web-")
}

// endNextJob waits for a pod of one of rollbook's Jobs to run, and has it succeed.
func endNextJob(t *testing.T, l *lab.Lab) {
	t.Helper()
	require.NoError(t, lab.Wait(t.Context(), func(ctx context.Context) error {
		running, err := l.Kubectl(ctx, "-n", "rollbook", "get", "pods", "-l", "rollbook.dev/rollout", "--field-selector", "status.phase=Running", "-o", "name")
		name, found := strings.CutPrefix(strings.TrimSpace(running), "pod/")
		if err != nil || !found {
			return errors.Join(errors.New("no pod of a Job runs"), err)
		}
		return l.SetPodState(ctx, "rollbook", name, lab.PodState{Succeeded: true})
	}))
}

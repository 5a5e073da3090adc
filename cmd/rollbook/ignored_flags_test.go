package main

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFlagWithNoEffectAddsOneLineAndChangesNothingElse(t *testing.T) {
	_, url := serveMidRun(t)
	missing := filepath.Join(t.TempDir(), "missing")
	paths := strings.NewReplacer("URL", url, "MISSING", missing, "PLANS", writeInput(t, planWithVariables), "ROLLOUT", "../../deploy/examples/gpu-driver.yaml")
	const namespace = "--namespace does not filter"
	for _, tc := range []struct{ line, flags, want string }{
		{"events --server URL", "--namespace x", namespace},
		{"events --server URL -o json", "-n x", namespace},
		{"events --server URL", "--user alice --context prod", "--user are ignored with a --server that has no TLS"},
		{"history --journal MISSING", "--cluster prod", "--cluster is ignored with --journal"},
		{"status --journal MISSING", "-n x", namespace},
		{"why n1 --journal MISSING", "-n x", namespace},
		{"audit --journal MISSING", "-n x", namespace},
		{"journal verify --journal MISSING", "-n x", namespace},
		{"replay --journal MISSING --serve 127.0.0.1:0", "--all", "--all is ignored with --serve"},
		{"pause gpu --kubeconfig MISSING", "-n x", namespace},
		{"rollback gpu --kubeconfig MISSING", "-n x", "give --daemonset NAMESPACE/NAME"},
		{"wait gpu --kubeconfig MISSING", "-n x", namespace},
		{"plan -f ROLLOUT --kubeconfig MISSING", "-n x", namespace},
		{"import -f PLANS", "-n x", namespace},
	} {
		args := strings.Fields(tc.line)
		for i, arg := range args {
			args[i] = paths.Replace(arg)
		}
		plain, flagged := invoke(t, args...), invoke(t, slices.Concat(args, strings.Fields(tc.flags))...)
		assert.Equal(t, plain.code, flagged.code, tc.line)
		assert.Equal(t, plain.stdout, flagged.stdout, tc.line)
		assert.Contains(t, flagged.stderr, tc.want, tc.line)
		assert.Equal(t, strings.Count(plain.stderr, "\n")+1, strings.Count(flagged.stderr, "\n"), tc.line)
	}
	assert.NotContains(t, invoke(t, "wait", "daemonset/driver", "-n", "x", "--kubeconfig", missing).stderr, "ignored")
}

func TestARequestTimeoutThatWouldWrapIsRefused(t *testing.T) {
	got := invoke(t, "pause", "gpu", "--request-timeout", "18446744074", "--kubeconfig", filepath.Join(t.TempDir(), "missing"))
	assertFails(t, got, exitUsage, "--request-timeout 18446744074 is out of range")
}

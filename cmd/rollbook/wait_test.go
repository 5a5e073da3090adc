package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/cmd/rollbook/internal/wait"
)

func TestAWaitInAPipelinePrintsEachChangeOnce(t *testing.T) {
	var out bytes.Buffer
	view := waitPrinter{result: &out, progress: &out, format: textOutput}
	cordoned := []client.Node{{Name: "n3", Phase: "Deferred", Reason: "Cordoned", Message: "Someone else\x1b cordoned the node."}}
	report := func(phase, reason string, current int) wait.Report {
		return wait.Report{Deferred: cordoned, Rollout: client.Rollout{
			Name: "driver", Phase: phase, Reason: reason, Nodes: 3, Blocked: cordoned,
			Counts: map[string]int{"Current": current, "Pending": 2 - current, "Deferred": 1},
		}}
	}
	last := report("Complete", "UpToDate", 2)
	last.Outcome, last.Message, last.Vanished = wait.Complete, "2 of 3 nodes are on the target; 1 is Deferred: n3 (Cordoned).", []string{"n4"}
	for _, s := range []wait.Report{report("Progressing", "InProgress", 1), report("Progressing", "InProgress", 1), last} {
		require.NoError(t, view.show(s))
	}
	require.NoError(t, view.printResult(waitTarget{name: "driver", daemonSet: true}, last))
	assert.Equal(t, `driver: Progressing (InProgress), 1/3 Current, 1 Pending, 1 Deferred
  n3: Deferred (Cordoned): Someone else\x1b cordoned the node.
driver: Complete (UpToDate), 2/3 Current, 1 Deferred
daemonset/driver is complete. 2 of 3 nodes are on the target; 1 is Deferred: n3 (Cordoned).
Vanished during the wait: n4
`, out.String())
}

func TestAWaitInAPipelineGivesTheCauseAndFitsATerminal(t *testing.T) {
	var out bytes.Buffer
	view := waitPrinter{result: &out, progress: &out, format: textOutput}
	cordoned := func(name string) client.Node {
		return client.Node{Name: name, Phase: "Deferred", Reason: "Cordoned", Message: "It is cordoned."}
	}
	report := wait.Report{Rollout: client.Rollout{
		Name: "driver", Phase: "Progressing", Reason: "LaterWave", Blocked: []client.Node{cordoned("n1"), cordoned("n2")},
		Message: "The canary n4 cannot pull driver:typo. " + strings.Repeat("Fix the image. ", 20),
	}}
	require.NoError(t, view.show(report))
	assert.Contains(t, out.String(), "The canary n4 cannot pull driver:typo.")
	assert.Contains(t, out.String(), "\n  n1, n2: Deferred (Cordoned): It is cordoned.\n")
	assert.NotRegexp(t, ".{121}", out.String())

	out.Reset()
	report.Warning = "the controller is not running"
	require.NoError(t, view.show(report))
	require.NoError(t, view.show(report))
	assert.Equal(t, "  Warning: the controller is not running\n", out.String())
}

func TestAKubeconfigThatCannotBeReadIsNamed(t *testing.T) {
	broken := filepath.Join(t.TempDir(), "kubeconfig")
	assertFails(t, invoke(t, "wait", "r", "--kubeconfig", broken), exitFailed, broken)
	require.NoError(t, os.WriteFile(broken, []byte("{"), 0o600))
	assertFails(t, invoke(t, "wait", "r", "--kubeconfig", broken), exitFailed, broken)
}

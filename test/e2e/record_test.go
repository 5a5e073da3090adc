package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
)

// TestRecordAJournal records a fixture that later builds must be able to read. It writes the folder "journal", and
// the HTTP API's final responses as rollouts.json and nodes.json.
func TestRecordAJournal(t *testing.T) {
	dir := os.Getenv("ROLLBOOK_RECORD")
	if dir == "" {
		t.Skip("set ROLLBOOK_RECORD to a new folder to record a journal")
	}
	c := newCluster(t)
	c.addDriver(6)
	c.must(c.Cordon(c.ctx, "node-06"))
	c.addDeployment(lab.Workload{Namespace: apps, Name: "web", Replicas: 6})
	c.must(c.SetPDB(c.ctx, lab.PDB{Namespace: apps, App: "web", MaxUnavailable: "1"}))
	// Without POD_NAME the journal would record this machine's host name.
	c.rollbook.env = []string{"POD_NAME=rollbook-0"}
	c.rollbook.flags = []string{"--namespace", "rollbook", "--retain-size", "256Ki"}
	c.rollbook.start()
	r := c.applyDriverRollout("maxUnavailable: 50%")
	r.waitComplete()

	c.setDriverImage("driver:crash")
	r.waitPhase("Halted", "MaxFailed")
	c.setDriverImage("driver:v2")
	c.waitStarts(4)
	c.rollbook.restart()
	r.waitComplete()
	c.growJournalUntil(func(j client.Journal) bool { return j.Segments > 1 })

	// End the recording mid-run, so that it has nodes in several phases.
	c.annotate("node-05", v1alpha1.Skip, "true")
	starts := len(c.witnessReport().Started)
	c.setDriverImage(stuckImage)
	c.waitStarts(starts + 1)
	r.waitNodeMessage(c.witnessReport().Started[starts], "ImagePullBackOff")
	c.applyDriverRollout("maxUnavailable: 50%, paused: true")
	r.waitPhase("Paused", "")

	var rollouts *client.List[client.Rollout]
	var nodes *client.List[client.Node]
	for backup := filepath.Join(dir, "journal"); ; {
		var err error
		rollouts, err = c.rollbook.api.Rollouts(c.ctx)
		c.must(err)
		nodes, err = c.rollbook.api.Nodes(c.ctx, driver)
		c.must(err)
		c.mustRun("journal", "backup", backup, "--server", c.rollbook.server)
		copied := c.verifyJournal("--journal", backup)
		require.EqualValues(t, 1, copied.First, "retention has dropped the beginning")
		if copied.Last == rollouts.Sequence {
			break
		}
		c.must(os.RemoveAll(backup))
	}
	writeJSON(t, filepath.Join(dir, "rollouts.json"), rollouts)
	writeJSON(t, filepath.Join(dir, "nodes.json"), nodes)
}

func writeJSON[T client.Rollout | client.Node](t *testing.T, path string, list *client.List[T]) {
	t.Helper()
	data, err := json.MarshalIndent(list, "", "  ")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, append(data, '\n'), 0o600))
}

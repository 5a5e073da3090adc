package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSentinelRefusesAWrongSetupBeforeItAsksTheCluster(t *testing.T) {
	t.Setenv("NODE_NAME", "")
	dir := t.TempDir()
	kubeconfig := filepath.Join(dir, "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, []byte(`current-context: a
contexts: [{name: a, context: {cluster: a}}]
clusters: [{name: a, cluster: {server: "https://cluster.invalid"}}]
`), 0o600))
	for _, test := range []struct {
		flags string
		code  int
		want  string
	}{
		{"--node a", exitUsage, "needs a file to watch"},
		{"--file DIR/f", exitUsage, "--node or $NODE_NAME"},
		{"--file DIR/f --node a/b", exitUsage, "is not a name that a node can have"},
		{"--file DIR/f --node a --interval 0", exitUsage, "is not above zero"},
		{"--file DIR/f --node a --interval -1m", exitUsage, "is not above zero"},
		{"--file DIR/f --node a --interval 60", exitUsage, "--interval"},
		{"--file DIR/none/f --node a", exitFailed, "none does not exist"},
		{"--file DIR/kubeconfig/f --node a", exitFailed, "cannot look for the file"},
		{"--file DIR --node a", exitFailed, "is a folder"},
	} {
		flags := strings.Fields(strings.ReplaceAll(test.flags, "DIR", dir))
		assertFails(t, invoke(t, append([]string{"sentinel", "--kubeconfig", kubeconfig}, flags...)...), test.code, test.want)
	}
}

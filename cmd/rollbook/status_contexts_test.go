package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/cmd/rollbook/internal/contexts"
)

const (
	completeStatus = `{"observedGeneration": 2, "phase": "Complete", "reason": "UpToDate", "message": "All are done.", "target": "6f7d9c", "nodes": 5, "counts": {"Current": 5}}`
	haltedStatus   = `{"observedGeneration": 2, "phase": "Halted", "reason": "MaxFailed", "target": "81b2aa", "nodes": 5, "counts": {"Current": 1, "Failed": 1},
		"message": "The canary n1 cannot pull driver:v3: not \u001b[2Jfound. To go back: rollbook rollback driver"}`
	eks = "arn:aws:eks:ap-southeast-2:123456789012:cluster/payments-prod-gpu"
)

// kubeconfigFile has a context for each server that a test starts. Each has a token of its own.
type kubeconfigFile struct {
	t *testing.T
	*clientcmdapi.Config
}

func newKubeconfig(t *testing.T) kubeconfigFile { return kubeconfigFile{t, clientcmdapi.NewConfig()} }

func (k kubeconfigFile) add(name string, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(k.t, "Bearer token-of-"+name, r.Header.Get("Authorization"))
		assert.Equal(k.t, "GET /apis/rollbook.dev/v1alpha1/noderollouts", r.Method+" "+r.URL.Path)
		handler(w, r)
	}))
	k.t.Cleanup(server.Close)
	k.Clusters[name] = &clientcmdapi.Cluster{Server: server.URL, InsecureSkipTLSVerify: true}
	k.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: "token-of-" + name}
	k.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	return server
}

// addWithPlugin adds a context whose credentials come from a shell script.
func (k kubeconfigFile) addWithPlugin(name string, mode clientcmdapi.ExecInteractiveMode, script string) {
	k.add(name, listing(rolloutJSON("driver", 2, completeStatus)))
	// client-go keeps one plugin for equal settings, so the folder makes them differ from test to test.
	k.AuthInfos[name] = &clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", Command: "sh", Args: []string{"-c", script, k.t.TempDir()}, InteractiveMode: mode,
	}}
}

func (k kubeconfigFile) args(args ...string) []string {
	path := filepath.Join(k.t.TempDir(), "kubeconfig")
	require.NoError(k.t, clientcmd.WriteToFile(*k.Config, path))
	return append([]string{"status", "--kubeconfig", path}, args...)
}

func (k kubeconfigFile) status(args ...string) result { return invoke(k.t, k.args(args...)...) }

func (k kubeconfigFile) answers(code int, args ...string) map[string]contexts.Answer {
	got := k.status(append(args, "-o", "json")...)
	require.Equal(k.t, code, got.code, got.stderr)
	var report contextsReport
	require.NoError(k.t, json.Unmarshal([]byte(got.stdout), &report))
	answers := map[string]contexts.Answer{}
	for _, a := range report.Items {
		require.NotNil(k.t, a.Rollouts, "a script can iterate over them")
		answers[a.Context] = a
	}
	return answers
}

func rolloutJSON(name string, generation int, status string) string {
	return fmt.Sprintf(`{"apiVersion": "rollbook.dev/v1alpha1", "kind": "NodeRollout", "metadata": {"name": %q, "generation": %d}, "status": %s}`, name, generation, status)
}

func listing(rollouts ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"apiVersion": "rollbook.dev/v1alpha1", "kind": "NodeRolloutList", "items": [%s]}`, strings.Join(rollouts, ","))
	}
}

func refusing(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func hanging(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func TestManyClustersAreOneTable(t *testing.T) {
	k := newKubeconfig(t)
	k.add("eu", listing(rolloutJSON("agent", 3, completeStatus), rolloutJSON("driver", 2, haltedStatus)))
	k.add("us", listing(rolloutJSON("agent", 2, completeStatus), rolloutJSON("driver", 2, haltedStatus)))
	k.add("dev", listing())
	k.add("old", refusing(http.StatusNotFound))
	assert.Equal(t, result{0, `CONTEXT   ROLLOUT   PHASE       CURRENT   FAILED   TARGET   MESSAGE
dev       -         -           -         -        -        NoRollouts: The cluster has no rollouts.
eu        agent     Complete?   5/5       0        6f7d9c   Out of date: rollbook has not yet seen generation 3 of the
                                                            spec. If this lasts, check that it is running.
eu        driver    Halted      1/5       1        81b2aa   MaxFailed: The canary n1 cannot pull driver:v3: not
                                                            \x1b[2Jfound. To go back:
                                                            rollbook rollback driver --context eu
old       -         -           -         -        -        NotInstalled: The cluster has no NodeRollout CRD.
us        agent     Complete    5/5       0        6f7d9c
us        driver    Halted      1/5       1        81b2aa   MaxFailed: As for driver in eu.
`, ""}, k.status("--all-contexts"))

	k.add(eks, listing(rolloutJSON("agent", 2, completeStatus)))
	assert.Equal(t, result{0, `CONTEXT   ROLLOUT   PHASE      CURRENT   FAILED   TARGET   MESSAGE
us        agent     Complete   5/5       0        6f7d9c
` + eks + `
          agent     Complete   5/5       0        6f7d9c
`, ""}, k.status("agent", "--contexts", "us, "+eks+",us", "--contexts", "us"), "each once, in the order given")
}

func TestAClusterThatCannotBeReadIsARowThatSaysWhy(t *testing.T) {
	k := newKubeconfig(t)
	k.add(eks, listing(rolloutJSON("driver", 2, completeStatus)))
	k.add("hangs", hanging)
	k.add("stalls", func(w http.ResponseWriter, r *http.Request) { _ = http.NewResponseController(w).Flush(); hanging(w, r) })
	k.add("down", hanging).Close()
	k.add("expired", refusing(http.StatusUnauthorized))
	k.add("forbids", refusing(http.StatusForbidden))
	k.add("fails", refusing(http.StatusBadGateway))
	k.add("portal", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Log in</html>") })
	k.Contexts["dangling"] = &clientcmdapi.Context{Cluster: "deleted"}

	reasons := map[string]contexts.Reason{}
	for name, a := range k.answers(exitFailed, "--all-contexts", "--request-timeout", "2s") {
		reasons[name] = a.Reason
	}
	assert.Equal(t, map[string]contexts.Reason{
		eks: "", "hangs": contexts.TimedOut, "stalls": contexts.TimedOut, "down": contexts.Unreachable, "expired": contexts.Unauthorized,
		"forbids": contexts.Forbidden, "fails": contexts.Unreachable, "portal": contexts.Unreachable, "dangling": contexts.BadContext,
	}, reasons)

	assert.Contains(t, k.answers(exitFailed, "--contexts", "payments-prod-gpu")["payments-prod-gpu"].Message, "no such name; the nearest is "+eks)
	got := k.status("--contexts", "down,"+eks)
	assert.Regexp(t, `(?s)\ndown +- +Unknown .*Unreachable: .*refused.*driver +Complete`, got.stdout)
	assert.Equal(t, "rollbook: could not read 1 of 2 clusters: down\n", got.stderr)
}

func TestEachCommandInTheTableOfClustersNamesItsContext(t *testing.T) {
	halted := contexts.Rollout{}
	halted.Message = "See: kubectl get nodes; or: kubectl label node a x- && kubectl uncordon a"
	lines := contextsReport{[]contexts.Answer{{Context: "my lab", Rollouts: []contexts.Rollout{halted}}}}.lines()
	assert.Contains(t, strings.Join(strings.Fields(strings.Join(lines, " ")), " "),
		"See: kubectl get nodes --context 'my lab'; or: kubectl label node a x- --context 'my lab' && kubectl uncordon a --context 'my lab'")
}

func TestClustersAreAskedSideBySide(t *testing.T) {
	k, all := newKubeconfig(t), make(chan struct{})
	const clusters = 20
	var asked atomic.Int32
	for i := range clusters {
		k.add(fmt.Sprint("c", i), func(w http.ResponseWriter, r *http.Request) {
			if asked.Add(1) == clusters {
				close(all)
			}
			select {
			case <-all:
				listing()(w, r)
			case <-r.Context().Done():
			}
		})
	}
	assert.Len(t, k.answers(0, "--all-contexts"), clusters, "none answers until all have been asked")
}

func TestACredentialPluginDelaysNoOtherClusterAndIsQuoted(t *testing.T) {
	k := newKubeconfig(t)
	k.addWithPlugin("works", clientcmdapi.IfAvailableExecInteractiveMode,
		`echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "token-of-works"}}'`)
	k.addWithPlugin("fails", clientcmdapi.NeverExecInteractiveMode, "echo The SSO session has expired >&2; exit 255")
	k.addWithPlugin("prompts", clientcmdapi.AlwaysExecInteractiveMode, "exit 1")
	// It ends when the test's folder is removed.
	k.addWithPlugin("hangs", clientcmdapi.NeverExecInteractiveMode, `echo Enter the code ABCD >&2; while [ -d "$0" ]; do sleep 0.1; done`)
	k.addWithPlugin("missing", clientcmdapi.NeverExecInteractiveMode, "")
	k.AuthInfos["missing"].Exec.Command = filepath.Join(t.TempDir(), "plugin")
	stderr := os.Stderr

	answers := k.answers(exitFailed, "--all-contexts", "--request-timeout", "2")
	assert.Len(t, answers["works"].Rollouts, 1)
	assert.Equal(t, contexts.NoCredentials, answers["fails"].Reason)
	assert.Regexp(t, "exit code 255.*: The SSO session has expired.*kubectl get noderollouts --context fails$", answers["fails"].Message)
	assert.Equal(t, contexts.NoCredentials, answers["prompts"].Reason)
	assert.Contains(t, answers["prompts"].Message, "interactive")
	assert.Contains(t, answers["hangs"].Message, "No answer within 2s; the credential plugin printed: Enter the code ABCD.")
	assert.Contains(t, answers["missing"].Message, "plugin: no such file")
	assert.Same(t, stderr, os.Stderr)
}

func TestARolloutsNameNarrowsTheTableOfClusters(t *testing.T) {
	k := newKubeconfig(t)
	k.add("eu", listing(rolloutJSON("agent", 2, completeStatus), rolloutJSON("driver", 2, haltedStatus)))
	k.add("us", listing(rolloutJSON("agent", 2, completeStatus)))
	answers := k.answers(0, "noderollout/driver", "--all-contexts")
	require.Len(t, answers["eu"].Rollouts, 1)
	assert.Equal(t, "Halted", answers["eu"].Rollouts[0].Phase)
	assert.Equal(t, contexts.NoRollouts, answers["us"].Reason)

	got := k.status("drivr", "--all-contexts")
	assert.Equal(t, exitFailed, got.code)
	assert.Contains(t, got.stderr, `there is no rollout "drivr"; there are agent and driver; the nearest name is driver`)
}

func TestAVersionThatRollbookHasNotSeenMakesAStatusOutOfDate(t *testing.T) {
	k := newKubeconfig(t)
	asking := func(version string) string {
		return strings.Replace(rolloutJSON("nodes", 2, completeStatus), `"metadata": {`,
			`"spec": {"nodeVersion": {}}, "metadata": {"annotations": {"`+v1alpha1.UpgradeTo+`": "`+version+`"}, `, 1)
	}
	k.add("eu", listing(asking("v2"), asking("6f7d9c")))
	rollouts := k.answers(0, "--all-contexts")["eu"].Rollouts
	assert.Equal(t, []string{"rollbook has not yet seen the version v2", ""}, []string{rollouts[0].Behind, rollouts[1].Behind})
}

func TestFlagsForOneClusterAreRefusedWithSeveral(t *testing.T) {
	k := newKubeconfig(t)
	assertFails(t, k.status("--all-contexts"), exitFailed, "the kubeconfig has no contexts")
	k.add("eu", func(http.ResponseWriter, *http.Request) { t.Error("a cluster was asked") })
	for _, flag := range []string{"context", "server", "journal", "at", "token", "user", "cluster", "client-key", "client-certificate", "certificate-authority"} {
		assertFails(t, k.status("--all-contexts", "--"+flag, "x"), exitUsage, "give either --all-contexts or --"+flag+", not both")
		assertFails(t, k.status("--contexts", "eu", "--"+flag, "x"), exitUsage, "give either --contexts or --"+flag+", not both")
	}
	assertFails(t, k.status("--all-contexts", "--contexts", "eu"), exitUsage, "not both")
	for _, list := range []string{"", "eu,", " "} {
		assertFails(t, k.status("--contexts", list), exitUsage, "--contexts has an empty name")
	}
	for _, timeout := range []string{"soon", "-1s", "-1"} {
		assertFails(t, k.status("--all-contexts", "--request-timeout="+timeout), exitUsage, "try: --request-timeout 30s")
	}
}

func TestTheShellCompletesEachNameInAListOfContexts(t *testing.T) {
	k := newKubeconfig(t)
	for _, name := range []string{"dev", "prod-eu", "prod-us"} {
		k.Contexts[name] = &clientcmdapi.Context{}
	}
	got := invoke(t, append([]string{"__complete"}, k.args("--contexts", "prod-eu,p")...)...)
	assert.Equal(t, "prod-eu,prod-us\n:6\n", got.stdout)
}

func TestWatchingClustersPrintsEachChangeThroughAnOutage(t *testing.T) {
	k := newKubeconfig(t)
	var asked atomic.Int32
	k.add("eu", func(w http.ResponseWriter, r *http.Request) {
		if asked.Add(1) == 1 {
			refusing(http.StatusBadGateway)(w, r)
			return
		}
		listing(rolloutJSON("driver", 2, completeStatus))(w, r)
	})
	ctx, interrupt := context.WithCancel(t.Context())
	printed, out := io.Pipe()
	root := invokedAs(append([]string{"rollbook"}, k.args("--all-contexts", "--watch", "-o", "json")...))
	root.SetOut(out)
	var watching sync.WaitGroup
	watching.Go(func() { assert.Zero(t, execute(ctx, root)); _ = out.Close() })
	defer watching.Wait()
	defer interrupt()

	var first, second contextsReport
	lines := json.NewDecoder(printed)
	require.NoError(t, lines.Decode(&first))
	require.NoError(t, lines.Decode(&second))
	assert.Equal(t, contexts.Unreachable, first.Items[0].Reason)
	assert.Len(t, second.Items[0].Rollouts, 1)
}

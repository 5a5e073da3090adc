package install

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/lab/labtest"
)

const (
	root        = "../.."
	chart       = root + "/deploy/chart"
	installYAML = root + "/deploy/install.yaml"
	everyOption = "testdata/every-option.yaml"
)

func TestMain(m *testing.M) {
	labtest.MainWith(m, lab.Options{BuildFirst: true}, func(context.Context, *lab.Lab) error { return nil })
}

// runIsolated runs the command with an empty home folder, so that it cannot find the user's kubeconfig or logins.
func runIsolated(t *testing.T, cmd *exec.Cmd) (stdout, stderr string, err error) {
	t.Helper()
	var out, errs bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &errs
	home := t.TempDir()
	cmd.Env = slices.Concat([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "KUBECONFIG=" + filepath.Join(home, "none")}, cmd.Env)
	err = cmd.Run()
	return out.String(), errs.String(), err
}

// runBuildTool runs make, git or go with the user's caches and settings, but without their registry logins.
func runBuildTool(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	logins := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(logins, "config.json"), []byte("{}"), 0o600))
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "DOCKER_CONFIG="+logins)
	printed, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s %v: %s", program, args, printed)
	return string(printed)
}

func helm(t *testing.T, args ...string) (stdout, stderr string, err error) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs helm")
	}
	path, err := exec.LookPath(cmp.Or(os.Getenv("ROLLBOOK_HELM"), "helm"))
	if installed, _ := filepath.Glob(root + "/bin/helm-*[0-9]"); err != nil && len(installed) > 0 {
		path, err = installed[len(installed)-1], nil
	}
	require.NoError(t, err, "put helm on PATH, or run make manifests, which installs it into bin")
	return runIsolated(t, exec.CommandContext(t.Context(), path, args...))
}

func render(t *testing.T, args ...string) ([]byte, lab.Manifest) {
	t.Helper()
	text, stderr, err := helm(t, append([]string{"template", "rollbook", chart, "--namespace", "rollbook"}, args...)...)
	require.NoError(t, err, stderr)
	manifest, err := lab.ReadManifest([]byte(text))
	require.NoError(t, err)
	return []byte(text), manifest
}

func kubectl(t *testing.T, l *lab.Lab, args ...string) string {
	t.Helper()
	printed, err := l.Kubectl(t.Context(), args...)
	require.NoError(t, err)
	return printed
}

func kubeconfigWithToken(t *testing.T, l *lab.Lab, token string) string {
	t.Helper()
	config, err := clientcmd.LoadFromFile(l.Kubeconfig(lab.Rollbook))
	require.NoError(t, err)
	config.AuthInfos[string(lab.Rollbook)].Token = token
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(*config, path))
	return path
}

// startAsPod runs the binary with the arguments and service account of the manifest's pod. The manifest must be
// applied already. It waits until rollbook has created its Lease, and returns the process and the API's address.
func startAsPod(t *testing.T, l *lab.Lab, m lab.Manifest, binary string, rewrite map[string]string) (*lab.Process, string) {
	t.Helper()
	ctx, dir := t.Context(), t.TempDir()
	require.NoError(t, l.Grant(ctx, lab.Rollbook), "take away the lab's own cluster-admin")
	token, err := l.AccountToken(ctx, m)
	require.NoError(t, err)
	kubeconfig := kubeconfigWithToken(t, l, token)

	listen, err := lab.FreeAddress()
	require.NoError(t, err)
	rewrite["--journal"], rewrite["--listen"], rewrite["--ops-listen"] = filepath.Join(dir, "journal"), listen, "127.0.0.1:0"
	args, env, err := m.Command(rewrite)
	require.NoError(t, err)
	cmd := exec.Command(binary, append(args, "--kubeconfig", kubeconfig)...)
	cmd.Dir, cmd.Env = dir, env
	process, err := l.StartProcess(cmd)
	require.NoError(t, err)
	require.NoError(t, process.WaitUntil(ctx, func(ctx context.Context) error {
		_, err := l.Client.Discovery().RESTClient().Get().AbsPath("/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/rollbook").DoRaw(ctx)
		return err
	}))
	return process, listen
}

// completeARollout applies install.yaml, and uses the binary to upgrade a driver and wait for it. The binary runs
// outside the checkout, so it cannot rely on files there.
func completeARollout(t *testing.T, l *lab.Lab, binary string) {
	t.Helper()
	ctx := t.Context()
	text, err := os.ReadFile(installYAML)
	require.NoError(t, err)
	manifest, err := lab.ReadManifest(text)
	require.NoError(t, err)
	require.NoError(t, l.Apply(ctx, text))
	require.NoError(t, l.AddNodes(ctx, lab.Nodes(2, lab.Node{})...))
	require.NoError(t, l.AddDaemonSet(ctx, lab.Workload{Namespace: "gpu", Name: "driver"}))
	require.NoError(t, l.WaitReady(ctx, "gpu", "driver", 2))
	require.NoError(t, l.SetImage(ctx, "gpu", "driver", "driver:v2"))
	require.NoError(t, l.Apply(ctx, []byte(driverRollout)))
	startAsPod(t, l, manifest, binary, map[string]string{})

	wait := exec.CommandContext(ctx, binary, "wait", "driver", "--timeout", "2m", "--kubeconfig", l.Kubeconfig(lab.Admin))
	wait.Dir = t.TempDir()
	_, stderr, err := runIsolated(t, wait)
	require.NoError(t, err, stderr)
	require.Equal(t, "driver:v2 driver:v2", kubectl(t, l, "-n", "gpu", "get", "pods", "-o", "jsonpath={.items[*].spec.containers[0].image}"))
}

const driverRollout = `apiVersion: rollbook.dev/v1alpha1
kind: NodeRollout
metadata: {name: driver}
spec:
  daemonSets: [{namespace: gpu, names: [driver]}]
`

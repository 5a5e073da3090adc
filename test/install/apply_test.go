package install

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/lab/labtest"
)

var crds = []string{"crd/noderollouts.rollbook.dev", "crd/nodebudgets.rollbook.dev", "crd/nodemaintenances.maintenance.nvidia.com"}

// With this StorageClass the scheduler records the chosen node on the PVC. No provisioner runs, so the
// pod gets no further.
const defaultClass = `apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: block
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: lab.invalid/none
volumeBindingMode: WaitForFirstConsumer
`

// This test runs first in the package and ends on the default release, which the other tests use. That way no
// release's lab starts twice.
func TestOnEachSupportedKubernetes(t *testing.T) {
	for _, release := range lab.SupportedKubernetes {
		for _, test := range []struct {
			name string
			run  func(*testing.T, *lab.Lab)
		}{
			{"install.yaml", testInstallYAML},
			{"helm", testHelmLifecycle},
			{"crd", testCRDValidation},
			{"rollout", testRolloutWithChart},
			{"request", testRequestWithChart},
			{"pull pods", testPullPodPolicy},
			{"sentinel", testSentinel},
		} {
			t.Run(release+"/"+test.name, func(t *testing.T) {
				l := labtest.NewOn(t, release)
				server, err := l.Client.Discovery().ServerVersion()
				require.NoError(t, err)
				// Compare only the minor version: the lab uses any patch release that it finds on PATH.
				require.Contains(t, release, "v"+server.Major+"."+server.Minor+".")
				test.run(t, l)
			})
		}
	}
}

// testInstallYAML checks that install.yaml applies without warnings, and that its pod passes the restricted Pod
// Security level and can be scheduled on a cordoned node.
func testInstallYAML(t *testing.T, l *lab.Lab) {
	ctx := t.Context()
	kubectl(t, l, append([]string{"delete", "--ignore-not-found"}, crds...)...)
	require.NoError(t, l.Apply(ctx, []byte(defaultClass)))
	require.NoError(t, l.AddNodes(ctx, lab.Node{Name: "only"}))
	kubectl(t, l, "cordon", "only")
	kubectl(t, l, "taint", "--overwrite", "node", "only", corev1.TaintNodeUnschedulable+":NoSchedule")

	kubectl(t, l, "apply", "--warnings-as-errors", "--validate=strict", "--filename", installYAML)
	require.NoError(t, lab.Wait(ctx, func(ctx context.Context) error {
		pvc, err := l.Client.CoreV1().PersistentVolumeClaims("rollbook").Get(ctx, "journal-rollbook-0", metav1.GetOptions{})
		if err == nil && pvc.Annotations["volume.kubernetes.io/selected-node"] != "only" {
			return errors.New("the scheduler has not placed the pod")
		}
		return err
	}))

	_, err := l.Kubectl(ctx, "-n", "rollbook", "run", "plain", "--image=plain")
	assert.ErrorContains(t, err, `violates PodSecurity "restricted`, "the namespace enforces the level that rollbook's pod has passed")
}

// testHelmLifecycle installs the chart, upgrades it with every option set, and checks that uninstalling it keeps
// the CRDs and the journal's PVC.
func testHelmLifecycle(t *testing.T, l *lab.Lab) {
	ctx := t.Context()
	kubectl(t, l, append([]string{"delete", "--ignore-not-found"}, crds...)...)
	require.NoError(t, l.ApplyFiles(ctx, "testdata/servicemonitors.yaml"))
	const namespace = "upgrades"
	mustHelm := func(args ...string) {
		t.Helper()
		_, stderr, err := helm(t, append(args, "--namespace", namespace, "--kubeconfig", l.Kubeconfig(lab.Admin))...)
		require.NoError(t, err, stderr)
		assert.Empty(t, stderr)
	}
	level := func() string {
		return kubectl(t, l, "get", "namespace", namespace, "-o", `jsonpath={.metadata.labels.pod-security\.kubernetes\.io/enforce}`)
	}

	install := []string{"install", "rollbook", chart, "--create-namespace"}
	if version, _, _ := helm(t, "version", "--short"); strings.HasPrefix(version, "v3.") {
		kubectl(t, l, "create", "namespace", namespace)
		install = []string{"install", "rollbook", chart, "--take-ownership"}
	}
	mustHelm(install...)
	assert.Equal(t, "restricted", level())
	require.NoError(t, lab.Wait(ctx, func(ctx context.Context) error {
		_, err := l.Client.CoreV1().Pods(namespace).Get(ctx, "rollbook-0", metav1.GetOptions{})
		return err
	}))

	mustHelm("upgrade", "rollbook", chart, "--values", everyOption)
	assert.Equal(t, "privileged", level())
	assert.Equal(t, "ops", kubectl(t, l, "-n", namespace, "get", "servicemonitor/rollbook", "-o", "jsonpath={.spec.endpoints[0].port}"))
	require.NoError(t, lab.Wait(ctx, func(ctx context.Context) error {
		pod, err := l.Client.CoreV1().Pods(namespace).Get(ctx, "rollbook-0", metav1.GetOptions{})
		if err == nil && pod.Labels["team"] != "platform" {
			return fmt.Errorf("the pod, which is not ready, has not been replaced: %v", pod.Labels)
		}
		return err
	}))

	mustHelm("uninstall", "rollbook")
	kubectl(t, l, append([]string{"-n", namespace, "get", "pvc/journal-rollbook-0"}, crds...)...)
	assert.Equal(t, "Active", kubectl(t, l, "get", "namespace", namespace, "-o", "jsonpath={.status.phase}"))
	assert.Empty(t, kubectl(t, l, "get", "clusterroles,roles,statefulsets,daemonsets,validatingadmissionpolicies", "-A", "-l", "app.kubernetes.io/name=rollbook", "-o", "name"))
}

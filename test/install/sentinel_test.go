package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/test/lab"
)

// sentinel names the namespace, the service account and the DaemonSet.
const sentinel = "rollbook-sentinel"

// testSentinel checks the sentinel's pod, that its token can change its own node's annotation and nothing else, and
// that this is enough for the command.
func testSentinel(t *testing.T, l *lab.Lab) {
	ctx := t.Context()
	marks := map[string]string{"example.com/kept": "a"}
	require.NoError(t, l.AddNodes(ctx, lab.Node{Name: "other"},
		lab.Node{Name: "own", Labels: marks, Annotations: marks, Taints: []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}}))
	text, _ := render(t, "--set", "sentinel.enabled=true")
	require.NoError(t, l.Apply(ctx, text))
	assert.Equal(t, "restricted", kubectl(t, l, "get", "namespace", "rollbook", "-o", `jsonpath={.metadata.labels.pod-security\.kubernetes\.io/enforce}`))

	var pod corev1.Pod
	require.NoError(t, lab.Wait(ctx, func(ctx context.Context) error {
		pods, err := l.Client.CoreV1().Pods(sentinel).List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=own"})
		if err != nil || len(pods.Items) == 0 {
			return errors.Join(errors.New("the tainted node has no sentinel"), err)
		}
		pod = pods.Items[0]
		return nil
	}))
	assertRestrictedButForOneHostFolder(t, l, pod)

	bound := &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID}
	kubeconfig := sentinelKubeconfig(t, l, bound)
	patch := dryPatcher(t, kubeconfig)
	const request = `{"metadata": {"annotations": {"rollbook.dev/reboot-required": "stale"}}}`
	require.NoError(t, lab.Wait(ctx, func(context.Context) error {
		if err := patch("other", request); !apierrors.IsInvalid(err) {
			return errors.Join(errors.New("the policy has not refused another node"), err)
		}
		return patch("own", request)
	}))
	assert.ErrorContains(t, patch("other", request), "only the node that its pod runs on")
	assert.ErrorContains(t, dryPatcher(t, sentinelKubeconfig(t, l, nil))("own", request), "only the node that its pod runs on")
	assert.ErrorContains(t, patch("own", `{"status": {"nodeInfo": {"bootID": "a"}}}`, "status"), `cannot patch resource "nodes/status"`)
	for change, want := range map[string]string{
		`{"metadata": {"labels": {"new": "a"}}}`:                    "metadata.labels",
		`{"metadata": {"labels": {"example.com/kept": "b"}}}`:       "metadata.labels",
		`{"metadata": {"labels": null}}`:                            "metadata.labels",
		`{"metadata": {"annotations": {"rollbook.dev/skip": ""}}}`:  "the annotation rollbook.dev/skip",
		`{"metadata": {"annotations": {"example.com/kept": "b"}}}`:  "the annotation example.com/kept",
		`{"metadata": {"annotations": {"example.com/kept": null}}}`: "the annotation example.com/kept",
		`{"metadata": {"annotations": null}}`:                       "the annotation",
		`{"metadata": {"finalizers": ["example.com/keep"]}}`:        "metadata.finalizers",
		`{"spec": {"unschedulable": true}}`:                         "a node's spec",
		`{"spec": {"taints": null}}`:                                "a node's spec",

		`{"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "Node", "name": "a", "uid": "1"}]}}`: "metadata.ownerReferences",
	} {
		assert.ErrorContains(t, patch("own", change), "the sentinel may not change "+want, change)
		assert.NoError(t, dryPatcher(t, l.Kubeconfig(lab.Admin))("own", change), "others may still make the change")
	}

	binary, err := l.RollbookBinary(ctx)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "reboot-required")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	cmd := exec.Command(binary, append(pod.Spec.Containers[0].Args, "--file", file, "--interval", "20ms", "--kubeconfig", kubeconfig)...)
	cmd.Env = []string{pod.Spec.Containers[0].Env[0].Name + "=own"}
	process, err := l.StartProcess(cmd)
	require.NoError(t, err)
	asks := func(want bool) func(context.Context) error {
		return func(ctx context.Context) error {
			node, err := l.Node(ctx, "own")
			if err == nil && (node.Annotations[v1alpha1.RebootRequired] == node.Status.NodeInfo.BootID) != want {
				return fmt.Errorf("the node has the annotations %v", node.Annotations)
			}
			return err
		}
	}
	require.NoError(t, process.WaitUntil(ctx, asks(true)))
	require.NoError(t, os.Remove(file))
	require.NoError(t, process.WaitUntil(ctx, asks(false)))
}

// assertRestrictedButForOneHostFolder has rollbook's own namespace judge the pod without its volume.
func assertRestrictedButForOneHostFolder(t *testing.T, l *lab.Lab, pod corev1.Pod) {
	t.Helper()
	spec := *pod.Spec.DeepCopy()
	container := &spec.Containers[0]
	require.Len(t, spec.Volumes, 1)
	require.Len(t, container.VolumeMounts, 1)
	assert.Equal(t, "/var/run", spec.Volumes[0].HostPath.Path)
	assert.True(t, container.VolumeMounts[0].ReadOnly)
	assert.Contains(t, container.Args, "--file="+container.VolumeMounts[0].MountPath+"/reboot-required")
	assert.Equal(t, new(true), container.SecurityContext.ReadOnlyRootFilesystem)

	spec.Volumes, container.VolumeMounts = nil, nil
	_, err := dryRunWith(l.Client)(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "rollbook", Name: sentinel}, Spec: spec})
	assert.NoError(t, err)
}

// sentinelKubeconfig returns a kubeconfig with a token of the sentinel's service account. A kubelet binds it to the pod.
func sentinelKubeconfig(t *testing.T, l *lab.Lab, bound *authenticationv1.BoundObjectReference) string {
	t.Helper()
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{BoundObjectRef: bound}}
	request, err := l.Client.CoreV1().ServiceAccounts(sentinel).CreateToken(t.Context(), sentinel, request, metav1.CreateOptions{})
	require.NoError(t, err)
	return kubeconfigWithToken(t, l, request.Status.Token)
}

// dryPatcher returns a function that sends a merge patch of a node through authorization and admission.
func dryPatcher(t *testing.T, kubeconfig string) func(node, patch string, subresource ...string) error {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	require.NoError(t, err)
	config.QPS = -1
	client, err := kubernetes.NewForConfig(config)
	require.NoError(t, err)
	return func(node, patch string, subresource ...string) error {
		_, err := client.CoreV1().Nodes().Patch(t.Context(), node, types.MergePatchType, []byte(patch), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}, subresource...)
		return err
	}
}

func TestTheSentinelIsOffByDefaultAndItsValuesAreChecked(t *testing.T) {
	text, _ := render(t)
	assert.NotContains(t, string(text), sentinel)
	assert.NotContains(t, string(text), "--cluster-name")

	text, _ = render(t, "--values", everyOption, "--set", "namespace.manage=false")
	assert.NotContains(t, string(text), "\nkind: Namespace")
	for _, want := range []string{`path: "/run/reboot"`, "--file=/host/needed", "--interval=1m30s", "serviceaccount:reboots:", "pool: workers", "key: nvidia.com/gpu", "memory: 96Mi"} {
		assert.Contains(t, string(text), want)
	}

	for value, want := range map[string]string{
		"namespace=rollbook":    "a namespace of its own",
		"namespace=default":     "a namespace of its own",
		"namespace=kube-system": "a namespace of its own",
		"file=reboot-required":  "the full path of a file",
		"file=/reboot-required": "a folder other than /",
		"file=/var/run/":        "the full path of a file",
		"interval=0s":           "interval",
		"interval=60":           "interval",
		"period=1m":             "period",
	} {
		_, stderr, err := helm(t, "template", "rollbook", chart, "--namespace", "rollbook", "--set", "sentinel.enabled=true,sentinel."+value)
		assert.Error(t, err, value)
		assert.Contains(t, stderr, want, value)
	}
}

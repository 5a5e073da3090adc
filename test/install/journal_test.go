package install

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/lab/labtest"
)

func TestRetainSizeIs80PercentOfThePVC(t *testing.T) {
	for size, want := range map[string]string{"10Gi": "8Gi", "1.5Gi": "1.2Gi", "100G": "80G", "1Ti": "0.8Ti", "2000000Mi": "1600000Mi"} {
		_, manifest := render(t, "--set", "journal.size="+size)
		assert.Contains(t, manifest.StatefulSet.Spec.Template.Spec.Containers[0].Args, "--retain-size="+want)
	}
}

const expandedPVC = `apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: journal-rollbook-0, namespace: default}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 50Gi}}}
`

func TestRetainSizeFollowsAnExpandedPVC(t *testing.T) {
	l := labtest.New(t)
	require.NoError(t, l.Apply(t.Context(), []byte(expandedPVC)))
	_, manifest := render(t, "--namespace", "default", "--dry-run=server", "--set", "crd.install=false", "--kubeconfig", l.Kubeconfig(lab.Admin))
	assert.Contains(t, manifest.StatefulSet.Spec.Template.Spec.Containers[0].Args, "--retain-size=40Gi")
}

func TestTheManualsRestorePodIsAdmittedAndHasNoGracePeriod(t *testing.T) {
	l, ctx := labtest.New(t), t.Context()
	manual, err := os.ReadFile(root + "/docs/operations.md")
	require.NoError(t, err)
	_, text, _ := strings.Cut(string(manual), "apply -f - <<EOF\n")
	text, _, _ = strings.Cut(text, "\nEOF\n")
	var pod corev1.Pod
	require.NoError(t, yaml.UnmarshalStrict([]byte(strings.ReplaceAll(text, "$TOOLS_IMAGE", "tools")), &pod))
	require.NoError(t, l.ApplyFiles(ctx, installYAML))

	// This node has no kubelet, so the pod disappears only if its grace period is 0.
	pod.Spec.NodeName = "without-kubelet"
	pods := l.Client.CoreV1().Pods("rollbook")
	_, err = pods.Create(ctx, &pod, metav1.CreateOptions{})
	require.NoError(t, err)
	require.NoError(t, pods.Delete(ctx, pod.Name, metav1.DeleteOptions{}))
	_, err = pods.Get(ctx, pod.Name, metav1.GetOptions{})
	assert.True(t, apierrors.IsNotFound(err), "the pod is still there: %v", err)
}

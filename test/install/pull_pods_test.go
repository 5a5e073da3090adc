package install

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/slim"
	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/lab/labtest"
)

// pullFixtures has the namespace pull, where only the chart's policy refuses a pod, and pull-strict, where
// Pod Security and a LimitRange apply as well. It also sets a default priority.
const pullFixtures = "testdata/pull-namespaces.yaml"

func pullPod(namespace string) *corev1.Pod {
	return slim.NewPullPod(event.Ref{Namespace: namespace, Name: event.PullPodPrefix + "1"}, event.Ref{Name: "driver", UID: "1"}, "node-1", &corev1.PodSpec{
		ServiceAccountName: "driver", ImagePullSecrets: []corev1.LocalObjectReference{{Name: "registry"}},
		InitContainers: []corev1.Container{{Image: "setup:v2", ImagePullPolicy: corev1.PullAlways}},
		Containers:     []corev1.Container{{Image: "driver:v2"}},
	})
}

// podCreator sends a pod through authorization and admission, and returns it as it would be stored.
type podCreator func(context.Context, *corev1.Pod) (*corev1.Pod, error)

// asRollbookOf acts as the service account of the release in that namespace.
func asRollbookOf(t *testing.T, l *lab.Lab, namespace string) podCreator {
	t.Helper()
	config := l.Config(lab.Admin)
	config.Impersonate = rest.ImpersonationConfig{UserName: "system:serviceaccount:" + namespace + ":rollbook"}
	client, err := kubernetes.NewForConfig(config)
	require.NoError(t, err)
	return dryRunWith(client)
}

func dryRunWith(client kubernetes.Interface) podCreator {
	return func(ctx context.Context, pod *corev1.Pod) (*corev1.Pod, error) {
		return client.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	}
}

// waitForPolicy waits until the API server has loaded both the right and the policy.
func waitForPolicy(t *testing.T, create podCreator, namespace string) {
	t.Helper()
	require.NoError(t, lab.Wait(t.Context(), func(ctx context.Context) error {
		other := pullPod(namespace)
		other.Spec.Containers[0].Command = []string{"sh"}
		if _, err := create(ctx, other); !apierrors.IsInvalid(err) {
			return errors.Join(errors.New("the policy has not refused another pod"), err)
		}
		_, err := create(ctx, pullPod(namespace))
		return err
	}))
}

func waitForNoRight(t *testing.T, create podCreator, namespace string) {
	t.Helper()
	require.NoError(t, lab.Wait(t.Context(), func(ctx context.Context) error {
		if _, err := create(ctx, pullPod(namespace)); err == nil || !strings.Contains(err.Error(), `cannot create resource "pods"`) {
			return errors.Join(errors.New("rollbook has the right to create pods in "+namespace), err)
		}
		return nil
	}))
}

// testPullPodPolicy checks that prepare.namespaces lets rollbook create its pull pods there, and nothing else.
func testPullPodPolicy(t *testing.T, l *lab.Lab) {
	ctx, create := t.Context(), asRollbookOf(t, l, "rollbook")
	require.NoError(t, l.Grant(ctx, lab.Rollbook), "take away the lab's own cluster-admin")
	require.NoError(t, l.ApplyFiles(ctx, pullFixtures, installYAML))
	waitForNoRight(t, create, "pull")

	text, _ := render(t, "--set", "prepare.namespaces={pull,pull-strict}")
	require.NoError(t, l.Apply(ctx, text))
	waitForPolicy(t, create, "pull")
	waitForPolicy(t, create, "pull-strict")
	waitForNoRight(t, create, "default")

	admitted, err := create(ctx, pullPod("pull-strict"))
	require.NoError(t, err)
	assert.Equal(t, "usual", admitted.Spec.PriorityClassName)
	assert.Contains(t, admitted.Annotations, "kubernetes.io/limit-ranger")
	assert.Equal(t, "1Gi", admitted.Spec.Containers[0].Resources.Limits.StorageEphemeral().String())
	assert.True(t, admitted.Spec.Containers[0].Resources.Requests.Cpu().IsZero(), "the default request would keep the pod off a full node")

	for _, other := range slices.Concat(otherMetadata, otherSpecs, otherContainers) {
		pod := pullPod("pull")
		other.change(pod)
		_, err := create(ctx, pod)
		assert.ErrorContains(t, err, "ValidatingAdmissionPolicy 'rollbook-pull-rollbook'", other.refusal)
		assert.ErrorContains(t, err, other.refusal)
		_, err = dryRunWith(l.Client)(ctx, pod)
		assert.NoError(t, err, "others may create the pod that is refused for: %s", other.refusal)
	}

	// Before Kubernetes 1.34, the API server drops this field.
	claiming := pullPod("pull")
	claiming.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu", ResourceClaimName: new("gpu")}}
	if admitted, err := create(ctx, claiming); err == nil {
		assert.Empty(t, admitted.Spec.ResourceClaims)
	} else {
		assert.ErrorContains(t, err, "spec.resourceClaims")
	}

	policy, err := l.Client.AdmissionregistrationV1().ValidatingAdmissionPolicies().Get(ctx, "rollbook-pull-rollbook", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, new(admissionv1.Fail), policy.Spec.FailurePolicy, "an error in a rule must refuse the pod")
}

func TestRemovingOneReleasesPullPolicyLeavesAnothers(t *testing.T) {
	l, ctx := labtest.New(t), t.Context()
	require.NoError(t, l.ApplyFiles(ctx, pullFixtures))
	files := map[string]string{}
	for _, namespace := range []string{"first", "second"} {
		text, stderr, err := helm(t, "template", "rollbook", chart, "--namespace", namespace, "--set", "prepare.namespaces={pull}", "--show-only", "templates/pull-pods.yaml")
		require.NoError(t, err, stderr)
		files[namespace] = filepath.Join(t.TempDir(), "pull-pods.yaml")
		require.NoError(t, os.WriteFile(files[namespace], []byte(text), 0o600))
		kubectl(t, l, "create", "--warnings-as-errors", "--validate=strict", "--filename", files[namespace])
		waitForPolicy(t, asRollbookOf(t, l, namespace), "pull")
	}

	kubectl(t, l, "delete", "--filename", files["first"])
	waitForNoRight(t, asRollbookOf(t, l, "first"), "pull")
	waitForPolicy(t, asRollbookOf(t, l, "second"), "pull")
}

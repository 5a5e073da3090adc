package control

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic/fake"

	"github.com/rollbook/rollbook/api/v1alpha1"
)

func TestOnlyAnAbortThatIsInForceIsCalledResumed(t *testing.T) {
	for phase, want := range map[string]string{
		"Aborted": "resumed rollout driver",
		"Halted":  "withdrew an abort of rollout driver that its status does not show in force. It is Halted (Reason). Message.",
	} {
		stored, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&v1alpha1.NodeRollout{
			TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.Resource.GroupVersion().String(), Kind: "NodeRollout"},
			ObjectMeta: metav1.ObjectMeta{Name: "driver", Annotations: map[string]string{v1alpha1.Abort: `{"target":"v2"}`}},
			Status:     v1alpha1.NodeRolloutStatus{Phase: phase, Reason: "Reason", Message: "Message.", Target: "v2"},
		})
		require.NoError(t, err)
		cluster := fake.NewSimpleDynamicClient(runtime.NewScheme(), &unstructured.Unstructured{Object: stored})
		caller := &Caller{rollouts: cluster.Resource(v1alpha1.Resource), by: "carol"}

		done, err := Resume(t.Context(), caller, "driver")
		require.NoError(t, err)
		assert.Equal(t, want, done.Message)
		after, err := caller.rollout(t.Context(), "driver")
		require.NoError(t, err)
		assert.NotContains(t, after.Annotations, v1alpha1.Abort)
	}
}

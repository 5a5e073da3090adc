package control

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/slim"
)

func TestAStatusIsGoodForAnAbortIfDaemonSetsHaveOnlyJoinedOrLeft(t *testing.T) {
	set := func(name string, generation int64) appsv1.DaemonSet {
		return appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "gpu", Name: name, UID: types.UID(name), Generation: generation}}
	}
	seen := []v1alpha1.DaemonSetStatus{{Namespace: "gpu", Name: "a", UID: "a", Generation: 1}, {Namespace: "gpu", Name: "b", UID: "b", Generation: 1}}
	assert.True(t, onlyJoinedOrLeft(seen, []appsv1.DaemonSet{set("a", 1), set("c", 1)}))
	assert.False(t, onlyJoinedOrLeft(seen, []appsv1.DaemonSet{set("a", 1), set("b", 2)}), "one was edited")
	assert.False(t, onlyJoinedOrLeft(seen, []appsv1.DaemonSet{set("c", 1)}), "none has stayed")
}

func TestTheControllerReadsTheDaemonSetsThatAnAbortLists(t *testing.T) {
	body, _, err := change{
		annotation: v1alpha1.Abort, request: v1alpha1.Request{Target: "digest"},
		abortedSets: []slim.AbortedDaemonSet{{Namespace: "gpu", Name: "driver", Revision: "6f7d9c"}},
	}.patch("1")
	require.NoError(t, err)
	var patched v1alpha1.NodeRollout
	require.NoError(t, json.Unmarshal(body, &patched))
	assert.Equal(t, "digest", abortedTarget(&patched))
	assert.Equal(t, []event.TargetSet{{Ref: event.Ref{Namespace: "gpu", Name: "driver"}, Revision: "6f7d9c"}}, slim.AbortedSets(patched.Annotations[v1alpha1.Abort]))
}

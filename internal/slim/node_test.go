package slim_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/slim"
)

func annotated(key, value string) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{key: value}}}
}

func TestMarksAcceptCommonSpellings(t *testing.T) {
	for value, on := range map[string]bool{
		"true": true, "True": true, "yes": true, "1": true, "": true, " TRUE ": true, "ture": true,
		"false": false, "False": false, "no": false, "0": false, "off": false,
	} {
		require.Equal(t, on, slim.Node(annotated(v1alpha1.Skip, value)).Marks.Skip, "%q", value)
		require.Equal(t, on, slim.Node(annotated(v1alpha1.KeepCordoned, value)).Marks.KeepCordoned, "%q", value)
		labelled := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{v1alpha1.Skip: value}}}
		require.Equal(t, on, slim.Node(labelled).Marks.Skip, "%q", value)
	}
	for value, want := range map[string]event.Request{
		"Yes": event.RequestAll, "": event.RequestAll, "no": "", "gpu-driver": "gpu-driver", "gpu, nic": "gpu,nic", "my password!": "",
	} {
		require.Equal(t, want, slim.Node(annotated(v1alpha1.UpgradeRequested, value)).Marks.Requested, "%q", value)
	}
}

func TestAHeartbeatLeavesTheFactTheSame(t *testing.T) {
	node := annotated("example.com/note", "one")
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	before := slim.Node(node)
	node.ResourceVersion, node.Annotations["example.com/note"] = "2", "two"
	node.Status.Conditions[0].LastHeartbeatTime = metav1.Now()
	require.Equal(t, before, slim.Node(node))

	node.Status.Conditions[0].Status = corev1.ConditionUnknown
	require.False(t, slim.Node(node).Ready)
	require.True(t, slim.Node(&corev1.Node{}).Ready, "a node with no Ready condition counts as ready")
}

// Nodes keep this annotation across upgrades of rollbook, so every release must be able to read it.
const releasedClaim = `{"id":"c","cordon":"ours","holders":[{"rollout":"gpu","uid":"r","state":"changed","mode":"Drain","target":"t",` +
	`"repair":true,"replacing":[{"pod":"p","namespace":"ns","daemonSet":"driver"}],"validators":[{"pod":"v","readyAt":5}]}],"added":{"karpenter":true}}`

var parseClaim = &event.Claim{ID: "c", Cordon: event.CordonOurs, Added: event.ScaleDownGuards{Karpenter: true}, Holders: []event.Holder{{
	Rollout: "gpu", UID: "r", State: event.StateChanged, Mode: event.Drain, Target: "t", Repair: true,
	Replacing:  []event.Replacement{{Pod: "p", Namespace: "ns", DaemonSet: "driver"}},
	Validators: []event.Validator{{Pod: "v", ReadyAt: 5}},
}}}

func TestClaimIsParsedOrMarkedUnreadable(t *testing.T) {
	require.Equal(t, parseClaim, slim.Node(annotated(v1alpha1.Claim, releasedClaim)).Marks.Claim)
	for _, text := range []string{"", "mine", "null", "{}", `{"id":"c","cordon":"maybe"}`, `{"id":"c","cordon":"ours","holders":[{}]}`} {
		require.Equal(t, event.Marks{Unreadable: true}, slim.Node(annotated(v1alpha1.Claim, text)).Marks, text)
	}
}

// patched applies the patch. For a node's labels, annotations and taints, a strategic merge patch
// behaves like a JSON merge patch.
func patched(t *testing.T, node *corev1.Node, to event.Marks) *corev1.Node {
	patch, err := slim.NodePatch(event.NodeCopy{Node: slim.Node(node), Version: 7}, to, node)
	require.NoError(t, err)
	before, err := json.Marshal(node)
	require.NoError(t, err)
	after, err := strategicpatch.StrategicMergePatch(before, patch, corev1.Node{})
	require.NoError(t, err)
	result := &corev1.Node{}
	require.NoError(t, json.Unmarshal(after, result))
	return result
}

func TestAPatchSetsTheMarksAndNothingElse(t *testing.T) {
	node := annotated("example.com/note", "theirs")
	node.UID, node.ResourceVersion, node.Labels = "n", "7", map[string]string{"pool": "gpu"}
	node.Spec.Taints = []corev1.Taint{{Key: "k", Value: "v", Effect: corev1.TaintEffectNoExecute, TimeAdded: new(metav1.NewTime(time.Unix(1e9, 0)))}}
	marks := event.Marks{
		Cordoned: true, Claim: parseClaim, State: event.StateChanged, Outdated: true, Fence: "f", Requested: "nic",
		ScaleDownGuards: event.ScaleDownGuards{ClusterAutoscaler: true, Karpenter: true},
		Nvidia:          [2]event.NvidiaMarks{{Requested: true}, {SafeLoad: true}},
	}
	marked := patched(t, node, marks)
	require.Equal(t, marks, slim.Node(marked).Marks)
	require.JSONEq(t, releasedClaim, marked.Annotations[v1alpha1.Claim])
	require.Equal(t, node, patched(t, marked, event.Marks{}))

	guarded := patched(t, &corev1.Node{}, marks)
	require.Equal(t, "7", guarded.ResourceVersion)
	require.Empty(t, patched(t, guarded, event.Marks{}).Spec.Taints)
}

// If a claim did not read back as it was written, rollbook would patch the node forever.
func FuzzClaim(f *testing.F) {
	f.Add(releasedClaim)
	f.Add(`{"id":"c","cordon":"none","holders":[],"abandoned":[{"uid":"r","state":"failed","mode":"Replace","replacing":[]}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		marks := slim.Node(annotated(v1alpha1.Claim, text)).Marks
		require.NotEqual(t, marks.Unreadable, marks.Claim != nil)
		if marks.Claim != nil {
			require.True(t, marks.Equal(slim.Node(patched(t, &corev1.Node{}, marks)).Marks))
		}
	})
}

func TestTheControlPlaneIsKnownByItsRoles(t *testing.T) {
	for role, want := range map[string]bool{"control-plane": true, "master": true, "etcd": true, "worker": false} {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"node-role.kubernetes.io/" + role: ""}}}
		require.Equal(t, want, slim.Node(node).ControlPlane, role)
	}
}

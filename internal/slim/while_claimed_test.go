package slim_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/slim"
)

func TestWhileClaimedIsRefusedByName(t *testing.T) {
	for fields, want := range map[string]string{
		`whileClaimed: {labels: {pool: x}}, nodeSelector: {matchExpressions: [{key: pool, operator: Exists}]}`:     "spec.whileClaimed.labels: cannot have pool, because spec.nodeSelector uses",
		`whileClaimed: {labels: {pool: x}}, waves: [{name: a}, {name: b, nodeSelector: {matchLabels: {pool: a}}}]`: "spec.waves[1].nodeSelector uses",
		`whileClaimed: {labels: {zone: x}}, topology: [{key: zone, oneAtATime: true}]`:                             "spec.topology[0].key uses",
		`whileClaimed: {labels: {"a b": x}}`:                                             `spec.whileClaimed: "a b" is not a valid label key`,
		`whileClaimed: {labels: {a: "b c"}}`:                                             `the label a cannot have the value "b c"`,
		`whileClaimed: {labels: {rollbook.dev/skip: "true"}}`:                            "rollbook acts on that key itself",
		`whileClaimed: {labels: {node-role.kubernetes.io/control-plane: ""}}`:            "rollbook acts on that key itself",
		`whileClaimed: {annotations: {nvidia.com/gpu-driver-upgrade-requested: "true"}}`: "rollbook acts on that key itself",
		`whileClaimed: {annotations: {karpenter.sh/do-not-disrupt: "true"}}`:             "protects each claimed node from the autoscalers",
		`whileClaimed: {annotations: {a: ` + strings.Repeat("x", 1025) + `}}`:            "past the limit of 1,024 bytes",
	} {
		var spec v1alpha1.NodeRolloutSpec
		require.NoError(t, yaml.UnmarshalStrict([]byte("{daemonSets: [{namespace: ns, names: [a]}], "+fields+"}"), &spec))
		_, err := slim.Spec(spec, "")
		assert.ErrorContains(t, err, want)
	}
}

// write gives the node what a patch to these marks would.
func write(n *corev1.Node, wanted *event.WhileClaimed) {
	labelEdits, annotationEdits := slim.WhileClaimedEdits(n, wanted)
	applyEdits(n.Labels, labelEdits)
	applyEdits(n.Annotations, annotationEdits)
}

func applyEdits(values map[string]string, edits map[string]*string) {
	for key, value := range edits {
		if delete(values, key); value != nil {
			values[key] = *value
		}
	}
}

func TestWhileClaimedIsPutBackUnlessSomeoneHasChangedIt(t *testing.T) {
	keys := []string{"a", "b", "c"}
	values := rapid.MapOf(rapid.SampledFrom(keys), rapid.SampledFrom([]string{"", "x", "y"}))
	sorted := func(byKey map[string]string) (list event.Labels) {
		for _, key := range keys {
			if value, found := byKey[key]; found {
				list = append(list, event.Label{Key: key, Value: value})
			}
		}
		return list
	}
	rapid.Check(t, func(t *rapid.T) {
		n := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: values.Draw(t, "labels"), Annotations: values.Draw(t, "annotations")}}
		labels, annotations := maps.Clone(n.Labels), maps.Clone(n.Annotations)
		// Rollouts join and leave the claim.
		for range 3 {
			wantedLabels, wantedAnnotations := values.Draw(t, "wanted labels"), values.Draw(t, "wanted annotations")
			wanted := (&event.Claim{Holders: []event.Holder{{WhileClaimed: &event.WhileClaimed{Labels: sorted(wantedLabels), Annotations: sorted(wantedAnnotations)}}}}).WhileClaimed()
			write(n, wanted)
			require.Equal(t, wanted, slim.Node(n).Marks.WhileClaimed)
			require.Subset(t, n.Labels, wantedLabels)
			require.Subset(t, n.Annotations, wantedAnnotations)
		}
		changed, removed := rapid.SampledFrom(keys).Draw(t, "changed"), rapid.SampledFrom(keys).Draw(t, "removed")
		n.Labels[changed], labels[changed] = "theirs", "theirs"
		delete(n.Annotations, removed)
		delete(annotations, removed)
		write(n, nil)
		require.Equal(t, labels, n.Labels)
		require.Equal(t, annotations, n.Annotations)
	})
}

func TestTheValuesThatWhileClaimedReplacesStayOutOfTheFact(t *testing.T) {
	n := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{}, Annotations: map[string]string{"note": "private"}}}
	write(n, &event.WhileClaimed{Annotations: event.Labels{{Key: "note", Value: "upgrading"}}})
	record, err := event.Encode(event.Event{Body: slim.Node(n)})
	require.NoError(t, err)
	assert.Contains(t, string(record), "upgrading")
	assert.NotContains(t, string(record), "private")
}

// A kubelet may write its own node's annotations, but not every label. It must not get rollbook to write one for it.
func TestAForgedAnnotationGetsNoRestrictedLabelWritten(t *testing.T) {
	for _, key := range []string{"node-role.kubernetes.io/control-plane", "node-restriction.kubernetes.io/pci", "example.com.node-restriction.kubernetes.io/pci"} {
		n := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{key: "no"}, Annotations: map[string]string{
			event.WhileClaimedKey: `{"labels": {"` + key + `": {"set": "no", "was": "yes"}}}`,
			v1alpha1.Claim:        `{"id": "1", "cordon": "none", "holders": [{"uid": "1", "state": "claimed", "mode": "Replace", "whileClaimed": {"labels": {"` + key + `": "yes"}}}]}`,
		}}}
		assert.Equal(t, event.Marks{Unreadable: true}, slim.Node(n).Marks, key)
		labelEdits, _ := slim.WhileClaimedEdits(n, nil)
		assert.Empty(t, labelEdits, key)
	}
}

package slim_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
	"pgregory.net/rapid"

	"github.com/rollbook/rollbook/internal/slim"
)

var (
	keys    = rapid.SampledFrom([]string{"a", "b", "c"})
	values  = rapid.SampledFrom([]string{"1", "2", "x"})
	effects = []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute, corev1.TaintEffectPreferNoSchedule, ""}

	expressions = rapid.Custom(func(t *rapid.T) corev1.NodeSelectorRequirement {
		r := corev1.NodeSelectorRequirement{Key: keys.Draw(t, "key")}
		switch r.Operator = rapid.SampledFrom([]corev1.NodeSelectorOperator{"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"}).Draw(t, "op"); r.Operator {
		case "In", "NotIn":
			r.Values = rapid.SliceOfN(values, 1, 2).Draw(t, "values")
		case "Gt", "Lt":
			r.Values = []string{rapid.SampledFrom([]string{"1", "2"}).Draw(t, "bound")}
		}
		return r
	})
	terms = rapid.Custom(func(t *rapid.T) corev1.NodeSelectorTerm {
		term := corev1.NodeSelectorTerm{MatchExpressions: rapid.SliceOfN(expressions, 0, 2).Draw(t, "expressions")}
		if op := rapid.SampledFrom([]corev1.NodeSelectorOperator{"", "", "In", "NotIn"}).Draw(t, "field"); op != "" {
			term.MatchFields = []corev1.NodeSelectorRequirement{{Key: "metadata.name", Operator: op, Values: []string{keys.Draw(t, "name")}}}
		}
		return term
	})
	tolerations = rapid.Custom(func(t *rapid.T) corev1.Toleration {
		o := corev1.Toleration{Key: rapid.SampledFrom([]string{"a", "b", ""}).Draw(t, "key"), Effect: rapid.SampledFrom(effects).Draw(t, "effect")}
		if o.Key == "" || rapid.Bool().Draw(t, "exists") {
			o.Operator = corev1.TolerationOpExists
		} else {
			o.Value = values.Draw(t, "value")
		}
		return o
	})
	taints = rapid.Custom(func(t *rapid.T) corev1.Taint {
		return corev1.Taint{Key: keys.Draw(t, "key"), Value: values.Draw(t, "value"), Effect: rapid.SampledFrom(effects[:3]).Draw(t, "effect")}
	})
	nodes = rapid.Custom(func(t *rapid.T) *corev1.Node {
		return &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: keys.Draw(t, "name"), Labels: rapid.MapOf(keys, values).Draw(t, "labels")},
			Spec:       corev1.NodeSpec{Taints: rapid.SliceOfN(taints, 0, 2).Draw(t, "taints")},
		}
	})
	podSpecs = rapid.Custom(func(t *rapid.T) corev1.PodSpec {
		spec := corev1.PodSpec{
			NodeSelector: rapid.MapOfN(keys, values, 0, 1).Draw(t, "selector"),
			Tolerations:  rapid.SliceOfN(tolerations, 0, 3).Draw(t, "tolerations"),
		}
		if required := rapid.SliceOfN(terms, 0, 2).Draw(t, "terms"); len(required) > 0 {
			spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: required},
			}}
		}
		return spec
	})
)

// Placement reimplements Kubernetes' matching on plain data, so compare it with the original.
func TestPlacementAgreesWithKubernetes(t *testing.T) {
	outcomes := map[bool]int{}
	for seed := range 3000 {
		spec, node := podSpecs.Example(seed), nodes.Example(seed+1_000_000)
		selects, err := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: spec}).Match(node)
		require.NoError(t, err)
		_, repelled := scheduling.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, spec.Tolerations,
			func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }, false)

		ds := &appsv1.DaemonSet{}
		ds.Spec.Template.Spec = spec
		places := slim.DaemonSet(ds).WouldSchedule(slim.Node(node))
		require.Equal(t, selects && !repelled, places, "seed %d", seed)
		outcomes[places]++
	}
	require.Greater(t, min(outcomes[true], outcomes[false]), 300)
}

func TestADaemonSetToleratesWhatItsControllerAdds(t *testing.T) {
	for taint, tolerated := range map[corev1.Taint]bool{
		{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}:      true,
		{Key: corev1.TaintNodeDiskPressure, Effect: corev1.TaintEffectNoSchedule}:       true,
		{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoExecute}:            true,
		{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}:           false,
		{Key: corev1.TaintNodeNetworkUnavailable, Effect: corev1.TaintEffectNoSchedule}: false,
	} {
		node := slim.Node(&corev1.Node{Spec: corev1.NodeSpec{Taints: []corev1.Taint{taint}}})
		require.Equal(t, tolerated, slim.DaemonSet(&appsv1.DaemonSet{}).WouldSchedule(node), taint.ToString())
	}
}

package slim

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

func TestAWrongRequestNamesItsFieldAndKeepsItsNode(t *testing.T) {
	filters := func(entries string) string { return "drainSpec: {podEvictionFilters: [" + entries + "]}" }
	for spec, want := range map[string]string{
		`drainSpec: {podSelector: "app in"}`:                          "spec.drainSpec.podSelector",
		`drainSpec: {podSelector: ` + strings.Repeat("a", 5000) + `}`: "limit of 4,096 bytes",
		`waitForPodCompletion: {podSelector: "a=b=c"}`:                "spec.waitForPodCompletion.podSelector",
		`drainSpec: {timeoutSeconds: 4294967297}`:                     "spec.drainSpec.timeoutSeconds",

		filters(`{byResourceNameRegex: gpu}, {byResourceNameRegex: "("}`): "podEvictionFilters[1].byResourceNameRegex: error parsing",
		filters(`{byResourceNameRegex: "a{900}b{900}"}`):                  "repeats too much",
		filters(`{}`): "podEvictionFilters[0].byResourceNameRegex: must be",
		filters(strings.Repeat(`{byResourceNameRegex: a},`, 17)): "at most 16 entries",
	} {
		request := NodeMaintenance(objectFromYAML(t, "spec: {nodeName: a, "+spec+"}"))
		assert.Contains(t, request.Invalid, want)
		assert.Equal(t, "a", request.Node)
		assert.Zero(t, request.Asks)
	}
}

func TestWhichPodsARequestSelects(t *testing.T) {
	pod := &event.Pod{Labels: event.Labels{{Key: "app", Value: "train"}}, Resources: []string{"nvidia.com/gpu"}, Compute: event.Compute{MilliCPU: 1}}
	for spec, want := range map[string]bool{
		``:                                       false,
		`drainSpec: {}`:                          true,
		`drainSpec: {podSelector: "app!=train"}`: false,
		`drainSpec: {podSelector: "app in (web,train),!tier"}`:                                  true,
		`drainSpec: {podEvictionFilters: [{byResourceNameRegex: "nvidia.com/gpu-*"}]}`:          true,
		`drainSpec: {podEvictionFilters: [{byResourceNameRegex: rdma}]}`:                        false,
		`drainSpec: {podEvictionFilters: [{byResourceNameRegex: "^cpu$"}]}`:                     true,
		`drainSpec: {podSelector: "app=web", podEvictionFilters: [{byResourceNameRegex: gpu}]}`: false,
	} {
		request := NodeMaintenance(objectFromYAML(t, "spec: {"+spec+"}"))
		assert.Empty(t, request.Invalid, spec)
		assert.Equal(t, want, request.Asks.Selects(pod), spec)
	}
}

func TestAHoldCountsWhateverItsValue(t *testing.T) {
	for value, want := range map[string]string{"fan": "fan", "false": "false", "": "no reason given", "\xff": "no reason given"} {
		n := Node(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{v1alpha1.Hold: value}}})
		assert.Equal(t, want, n.Marks.Hold)
	}
	assert.Empty(t, Node(&corev1.Node{}).Marks.Hold)
}

package witness

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func decoded[T any](t *testing.T, spec string) *T {
	object := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte("{metadata: {name: x}, spec: {"+spec+"}}"), &object.Object))
	all, err := versions[T](&recorder{records: []record{{Object: object}}}, 0, &History{})
	require.NoError(t, err)
	return all[0].Object
}

func TestCustomResourcesAreDecoded(t *testing.T) {
	require.True(t, decoded[Rollout](t, holds).Spec.Maintenance.NodeMaintenance)
	require.Equal(t, "a", decoded[NodeMaintenance](t, "nodeName: a, drainSpec: {podEvictionFilters: [{}]}").Spec.NodeName)
	require.Equal(t, new(intstr.FromInt32(2)), decoded[NodeBudget](t, "maxUnavailable: 2").Spec.MaxUnavailable)
	require.Equal(t, new(intstr.FromInt32(0)), decoded[NodeBudget](t, "maxUnavailable: 2, freezes: soon").Spec.MaxUnavailable)
}

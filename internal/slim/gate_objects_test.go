package slim

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

func specWithObjectsGate(apiVersion, kind, expression string) (event.Spec, error) {
	return Spec(v1alpha1.NodeRolloutSpec{
		DaemonSets: []v1alpha1.DaemonSetGroup{{Namespace: "gpu", Names: []string{"driver"}}},
		Gates:      []v1alpha1.Gate{{Name: "storage", Objects: &v1alpha1.ObjectsGate{APIVersion: apiVersion, Kind: kind, Expression: expression}}},
	}, "")
}

func TestAMistakeInAnObjectsGateNamesItsField(t *testing.T) {
	for _, c := range []struct{ apiVersion, kind, expression, want string }{
		{"v1", "Pod", "object.", "expression: does not compile"},
		{"v1", "Pod", `"true"`, "expression: must give a bool"},
		{"v1", "Secret", "true", "kind: cannot be Secret"},
		{"v1", "secrets", "true", "kind: cannot be Secret"},
		{"/v1", "Secret", "true", "kind: cannot be Secret"},
		{"Core/V1", "SECRET", "true", "kind: cannot be Secret"},
		{"v1", "SecretList", "true", "kind: cannot be Secret"},
		{"longhorn.io", "Volume", "true", "apiVersion: must be a group and a version"},
		{"../api/v1", "Secret", "true", "apiVersion: must be a group and a version"},
		{"../v1", "Secret", "true", "apiVersion: must be a group and a version"},
	} {
		_, err := specWithObjectsGate(c.apiVersion, c.kind, c.expression)
		assert.ErrorContains(t, err, "spec.gates[0].objects."+c.want, c)
	}
	_, err := specWithObjectsGate("example.com/v1", "Secret", "true")
	assert.NoError(t, err, "another group's kind of that name")
}

func TestAnEditedExpressionIsANewGateWithTheSameReferences(t *testing.T) {
	before, err := specWithObjectsGate("longhorn.io/v1beta2", "Volume", "object.a")
	require.NoError(t, err)
	after, err := specWithObjectsGate("longhorn.io/v1beta2", "Volume", "object.b")
	require.NoError(t, err)
	assert.Equal(t, event.Gate{Name: "storage", Kind: event.ObjectsGate, Hash: after.Gates[0].Hash, Objects: "longhorn.io/v1beta2 Volume", Query: "object.b"}, after.Gates[0])
	assert.NotEqual(t, before.Gates[0].Hash, after.Gates[0].Hash)
	assert.NotEmpty(t, after.References)
	assert.Equal(t, before.References, after.References)
}

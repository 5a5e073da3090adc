package expression

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/json"
)

func volume(t *testing.T) (object map[string]any) {
	require.NoError(t, json.Unmarshal([]byte(`{
		"metadata": {"name": "pvc-1", "labels": {"tier": "fast"}},
		"spec": {"replicas": 3, "size": "2Gi", "key": "hunter2", "pattern": "(hunter2", "index": 4711},
		"status": {"state": "attached", "robustness": "healthy", "owner": null, "conditions": [{"type": "Ready", "status": "True"}]}
	}`), &object))
	return object
}

func TestAnExpressionHasTheLibrariesOfKubernetes(t *testing.T) {
	for text, want := range map[string]bool{
		`object.status.state != "attached" || object.status.robustness == "healthy"`:  true,
		`object.status.robustness == "degraded"`:                                      false,
		`object.status.conditions.exists(c, c.type == "Ready" && c.status == "True")`: true,
		`object.spec.replicas - 1 == 2 && object.spec.replicas > 2.5`:                 true,
		`object.status.?phase.orValue("") == ""`:                                      true,
		`has(object.status.phase) && object.status.phase == "Ready"`:                  false,
		`object.metadata.name.split("-")[0].upperAscii() == "PVC"`:                    true,
		`[1, 2].sum() == 3 && sets.contains([1, 2], [2])`:                             true,
		`quantity(object.spec.size).isGreaterThan(quantity("1Gi"))`:                   true,
	} {
		e, err := Compile(text)
		require.NoError(t, err, text)
		holds, err := e.Holds(t.Context(), volume(t))
		require.NoError(t, err, text)
		assert.Equal(t, want, holds, text)
	}
}

func TestCompileSaysWhatIsWrongOnOneLine(t *testing.T) {
	for text, want := range map[string]string{
		"object.a ==\n&& true":    "does not compile at line 2, column 1: Syntax error",
		`self.status.ready`:       "does not compile at line 1, column 1: undeclared reference to 'self'",
		`object.a.matches("(")`:   "does not compile",
		`object`:                  "must give a bool, but its type is map(string, dyn)",
		`size(object.items)`:      "must give a bool, but its type is int",
		`object.?ready`:           "must give a bool, but its type is optional_type(dyn)",
		" ":                       "does not compile",
		strings.Repeat("(", 4096): "does not compile",
		"[1]" + strings.Repeat(".map(x, {x: x})", 100) + " == []": "past the limit of 8 map entries",
	} {
		_, err := Compile(text)
		require.ErrorContains(t, err, want, text)
		assert.NotContains(t, err.Error(), "\n")
	}
}

func TestAnErrorQuotesNoValue(t *testing.T) {
	const unusable = "a function or an operator cannot use a value that it was given"
	for text, want := range map[string]string{
		`object.status.ceph.health == "OK"`:                      "the field ceph is missing; if it may be, test for it with has()",
		`object.metadata.labels["a/b"] == ""`:                    "the field a/b is missing; if it may be, test for it with has()",
		`object.metadata.labels[object.spec.key] == ""`:          "a key that it looks up is missing",
		`object.spec.key`:                                        "the result has the type string, not bool",
		`object.status.owner`:                                    "the result has the type null_type, not bool",
		`object.spec.key > 1`:                                    "a value has another type than it expects",
		`object.status.conditions[object.spec.index] == 1`:       "an index is past the end of a list",
		`timestamp(object.spec.key) > timestamp(0)`:              unusable,
		`"".matches(object.spec.pattern)`:                        unusable,
		`lists.range(1000000000).size() > 0`:                     unusable,
		`lists.range(2000).all(a, lists.range(2000).size() > 0)`: "it is past the cost limit of 1,000,000 for one object",
	} {
		e, err := Compile(text)
		require.NoError(t, err, text)
		holds, err := e.Holds(t.Context(), volume(t))
		assert.False(t, holds, text)
		assert.EqualError(t, err, want, text)
	}
}

func TestTheCostOfAllObjectsAddsUp(t *testing.T) {
	e, err := Compile(`object.text.contains(object.text)`)
	require.NoError(t, err)
	// This costs 900 times 900.
	object := map[string]any{"text": strings.Repeat("a", 9000)}
	for range 12 {
		_, err = e.Holds(t.Context(), object)
		require.NoError(t, err)
	}
	_, err = e.Holds(t.Context(), object)
	assert.ErrorIs(t, err, ErrTotalCost)
}

func TestEvaluationEndsWithItsContext(t *testing.T) {
	e, err := Compile(`lists.range(1000).all(a, a >= 0)`)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	holds, err := e.Holds(ctx, nil)
	assert.False(t, holds)
	assert.Error(t, err)
}

func TestObjectsPastTheirOwnLimitCountTowardsTheTotal(t *testing.T) {
	e, err := Compile(`object.text.contains(object.text)`)
	require.NoError(t, err)
	object := map[string]any{"text": strings.Repeat("a", 20_000)}
	for range 10 {
		_, err = e.Holds(t.Context(), object)
		require.ErrorContains(t, err, "for one object")
	}
	_, err = e.Holds(t.Context(), object)
	assert.ErrorIs(t, err, ErrTotalCost)
}

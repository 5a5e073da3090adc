package slim

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/rollbook/rollbook/internal/event"
)

func objectFromYAML(t *testing.T, text string) *unstructured.Unstructured {
	data, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	u := &unstructured.Unstructured{}
	require.NoError(t, json.Unmarshal(data, &u.Object))
	return u
}

func TestAWrongBudgetNamesItsFieldAndSelectsEveryNode(t *testing.T) {
	const freeze = `{from: "2027-01-01T00:00:00Z", until: "2027-01-02T00:00:00Z"},`
	for spec, want := range map[string]string{
		`maxUnavailable: -1`:         "spec.maxUnavailable: must be a number from 0",
		`maxUnavailable: 101%`:       "spec.maxUnavailable: must be a number from 0",
		`maxUnavailable: many%`:      "spec.maxUnavailable: must be a number from 0",
		`maxUnavailable: 4294967297`: "spec.maxUnavailable: 4294967297 is too large",
		`topology: [{key: zone}]`:    "spec.topology[0].maxUnavailable",

		`topology: [{maxUnavailable: 1}]`:                                            "spec.topology[0].key",
		`topology: [{key: zone, maxUnavailable: 1}, {key: zone, maxUnavailable: 2}]`: "spec.topology[1].key",
		`nodeSelector: {matchLabels: {"a b": c}}`:                                    "spec.nodeSelector",
		`freezes: [{from: "2027-01-01T00:00:00Z"}]`:                                  "spec.freezes[0].until: must be later",
		`freezes: [` + strings.Repeat(freeze, 33) + `]`:                              "spec.freezes: may have at most 32",
	} {
		b := NodeBudget(objectFromYAML(t, "spec: {"+spec+"}"))
		assert.Contains(t, b.Invalid, want, spec)
		assert.NotEmpty(t, b.ScopesOf(&event.Node{}), spec)
	}
}

func TestABudgetsLimit(t *testing.T) {
	for amount, want := range map[string]int{"0": 0, "0%": 0, "1%": 1, "25%": 2, "3": 3} {
		limit, limited := NodeBudget(objectFromYAML(t, "spec: {maxUnavailable: "+amount+"}")).Limit("", 11)
		assert.True(t, limited, amount)
		assert.Equal(t, want, limit, amount)
	}
}

func TestFreezesInAnyOrderEndAsOneIfTheyOverlap(t *testing.T) {
	b := NodeBudget(objectFromYAML(t, `spec: {freezes: [
		{from: "2027-01-10T00:00:00Z", until: "2027-01-11T00:00:00Z", reason: launch},
		{from: "2027-01-03T01:00:00+01:00", until: "2027-01-06T00:00:00Z"},
		{from: "2027-01-02T00:00:00Z", until: "2027-01-04T00:00:00Z", reason: new year}]}`))
	day := func(n int) event.Time { return event.TimeOf(time.Date(2027, 1, n, 0, 0, 0, 0, time.UTC)) }
	assert.Equal(t, event.FreezeState{Until: day(2)}, b.FreezeAt(day(2)-1))
	assert.Equal(t, event.FreezeState{Frozen: true, Until: day(6), Reason: "new year"}, b.FreezeAt(day(2)))
	assert.Equal(t, event.FreezeState{Until: day(10)}, b.FreezeAt(day(6)))
	assert.Equal(t, event.FreezeState{}, b.FreezeAt(day(11)))
}

package event

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A field that is missing from nodeMarks could be rewritten by admission without anyone noticing.
func TestEachFieldOfMarksIsOneMarkUnlessOnlyOthersWriteIt(t *testing.T) {
	written := Marks{
		Cordoned: true, Claim: &Claim{ID: "a"}, Unreadable: true, State: StateClaimed, Outdated: true, Fence: "f", ScaleDownGuards: ScaleDownGuards{Karpenter: true},
		Requested: RequestAll, Nvidia: [2]NvidiaMarks{1: {Requested: true}}, Agent: Agent{To: "v2"}, Installed: "{}", ScaleDownValues: ScaleDownValues{Karpenter: "no"}, KeepOff: true,
		WhileClaimed: &WhileClaimed{Labels: Labels{{Key: "a"}}},
	}
	for field, value := range reflect.ValueOf(written).Fields() {
		if field.Name == "Skip" || field.Name == "KeepCordoned" || field.Name == "Hold" {
			continue
		}
		var one Marks
		reflect.ValueOf(&one).Elem().FieldByIndex(field.Index).Set(value)
		differ := Marks{}.Diff(one)
		require.Len(t, differ, 1, field.Name)
		assert.Equal(t, one, Marks{}.With(one, differ...), field.Name)
	}
	assert.Empty(t, Marks{}.Diff(Marks{Skip: true, KeepCordoned: true, Nvidia: [2]NvidiaMarks{{Skip: true, Busy: true}}}))
}

package planner

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/event"
)

func TestALoopThatReachesItsBoundIsRecorded(t *testing.T) {
	for needed, want := range map[int][]event.Body{
		maxIterations:     nil,
		maxIterations + 1: {&event.LoopLimit{Loop: event.NodeLoop, Node: "n1"}},
	} {
		var recorded []event.Body
		d := &pass{Planner: New(), record: func(_ uint64, b event.Body) { recorded = append(recorded, b) }}
		runs := 0
		d.repeat(event.NodeLoop, "n1", func() bool {
			runs++
			return runs < needed
		})
		assert.Equal(t, maxIterations, runs)
		assert.Equal(t, want, recorded)
	}
}

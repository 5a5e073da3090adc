package engine_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// In winter these two windows cover the whole day. In summer they leave out the hour before midnight UTC.
func TestWindowsThatAreAlwaysOpenInWinterCloseInSummer(t *testing.T) {
	const everyDay, noon, midnight = 1<<7 - 1, 12 * 60, 24 * 60
	rollout := &event.Rollout{Ref: event.Ref{Name: "gpu", UID: "gpu"}, Spec: event.Spec{Windows: []event.Window{
		{Days: everyDay, End: noon, TimeZone: "UTC"},
		{Days: everyDay, Start: noon, End: midnight, TimeZone: "Europe/London"},
	}}}
	inputs := []event.Input{{Body: &event.Started{}}, {Body: &event.Lease{Held: true}}}
	for _, kind := range event.Kinds {
		inputs = append(inputs, event.Input{Body: &event.View{Kind: kind, Synced: true}})
	}
	winter, summer := time.Date(2026, time.January, 5, 23, 30, 0, 0, time.UTC), time.Date(2026, time.June, 5, 23, 30, 0, 0, time.UTC)
	e := engine.New(state.New(), engine.Discard{})

	out, err := e.Step(engine.Instant{Wall: event.TimeOf(winter)}, append(inputs, event.Input{Body: rollout}))
	require.NoError(t, err)
	assert.Equal(t, &event.WindowState{Rollout: rollout.Ref, Open: true}, out.State.WindowState(rollout.Ref))

	out, err = e.Step(engine.Instant{Wall: event.TimeOf(summer), Elapsed: summer.Sub(winter)}, nil)
	require.NoError(t, err)
	assert.Equal(t, &event.WindowState{Rollout: rollout.Ref, Until: event.TimeOf(summer.Add(30 * time.Minute))}, out.State.WindowState(rollout.Ref))
}

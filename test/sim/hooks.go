package sim

import (
	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
	"github.com/rollbook/rollbook/internal/state"
)

// Hooks let a test plant a fault, to show that the checker catches it. They sit between the product's parts, so the product
// itself contains no test switch. Each may be nil.
type Hooks struct {
	// Log wraps each process's journal.
	Log func(engine.Log) engine.Log
	// Instant changes the time of a step.
	Instant func(engine.Instant) engine.Instant
	// Inputs changes what the engine is given. The checker gets the original.
	Inputs func(before *state.State, inputs []event.Input) []event.Input
	// Output changes what a step hands out.
	Output func(engine.Output) engine.Output
	// UpToDate changes the answer to whether the executor may send.
	UpToDate func(bool) bool
	// Cluster wraps the requests of each command.
	Cluster func(guard.Cluster) guard.Cluster
	// Jobs wraps the requests about Jobs.
	Jobs func(guard.Jobs) guard.Jobs
	// Calls wraps the HTTP requests of a rollout's hooks.
	Calls func(guard.Hooks) guard.Hooks
}

func applyHook[T any](hook func(T) T, value T) T {
	if hook == nil {
		return value
	}
	return hook(value)
}

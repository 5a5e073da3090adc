package engine_test

import (
	"errors"
	"iter"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// slowLog is always full. A rotation says what it is as of, and then waits for its outcome.
type slowLog struct {
	engine.Discard
	begun    chan uint64
	outcomes chan error
}

func (slowLog) Full() bool { return true }

func (l slowLog) Rotate(through uint64, _ iter.Seq2[[]byte, error]) error {
	l.begun <- through
	return <-l.outcomes
}

func TestStepsGoOnBesideOneRotationAtATime(t *testing.T) {
	log := slowLog{begun: make(chan uint64), outcomes: make(chan error)}
	inputs, published, ended := make(chan []event.Input), make(chan uint64, 1), make(chan error)
	go func() {
		ended <- engine.New(state.New(), log).Run(inputs, func(out engine.Output) { published <- out.State.Sequence })
	}()
	step := func(fact event.Body) uint64 {
		inputs <- []event.Input{{Body: fact}}
		return <-published
	}
	first := step(&event.Started{})
	require.Equal(t, first, <-log.begun)
	step(&event.Lease{Held: true})
	last := step(&event.Lease{})
	log.outcomes <- nil
	require.Equal(t, last, <-log.begun, "the next begins only now")

	full := errors.New("the disk is full")
	log.outcomes <- full
	assert.Same(t, full, <-ended, "it ends without waiting for an input")
}

func TestRunWaitsForItsRotation(t *testing.T) {
	log := slowLog{begun: make(chan uint64), outcomes: make(chan error)}
	inputs, ended := make(chan []event.Input), make(chan error)
	go func() { ended <- engine.New(state.New(), log).Run(inputs, func(engine.Output) {}) }()
	inputs <- []event.Input{{Body: &event.Started{}}}
	<-log.begun
	close(inputs)
	full := errors.New("the disk is full")
	log.outcomes <- full
	assert.Same(t, full, <-ended)
}

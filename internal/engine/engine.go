package engine

import (
	"iter"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/projector"
)

// Log is where batches go: a journal, or memory. Run calls Rotate beside Append.
type Log interface {
	Append(records [][]byte) error
	Full() bool
	Rotate(through uint64, snapshot iter.Seq2[[]byte, error]) error
}

// Engine holds the state that is being written.
type Engine struct {
	log      Log
	state    *state.State
	view     *state.State
	planner  *planner.Planner
	clock    clock
	copies   copies
	calendar calendar

	now   event.Time
	batch []event.Event
	wake  event.Steady
}

// Output is what one step made durable.
type Output struct {
	// View is frozen.
	View  *state.State
	Batch []event.Event
	// Wake is how soon to step again though no input has come, or 0.
	Wake time.Duration
}

// GateChecks yields the open commands that ask gates.
func (o Output) GateChecks() iter.Seq[*event.Command] {
	return func(yield func(*event.Command) bool) {
		for _, request := range o.View.CommandsOn("") {
			if request.Open() && request.Command.Action == event.CheckGates && !yield(request.Command) {
				return
			}
		}
	}
}

// Commands yields what the executor should be working on. Until the view is
// synced the planner has not judged the commands of an earlier term, so the
// executor must not be given these before View.Synced has held once in this one.
func (o Output) Commands() iter.Seq[*event.Command] {
	return func(yield func(*event.Command) bool) {
		for request := range o.View.Commands() {
			if request.Open() && request.Command.Action != event.CheckGates && !yield(request.Command) {
				return
			}
		}
	}
}

// New returns an engine that goes on from s, which is the fold of log. The
// first input must be event.Started.
func New(s *state.State, log Log) *Engine {
	return &Engine{log: log, state: s, view: s.Freeze(), planner: planner.New()}
}

// tick is the longest that a running timer goes unrecorded, and so the most that a crash adds to it.
const tick = time.Minute

// Step runs one batch.
func (e *Engine) Step(at Instant, inputs []event.Input) (Output, error) {
	var jump time.Duration
	e.now, jump = e.clock.read(at, e.state.Time)
	e.batch = nil
	if jump > 0 {
		e.learn(0, &event.ClockJumped{By: jump})
	}
	for _, in := range inputs {
		e.take(in)
	}
	untilWindow := e.readCalendar(at.Wall)
	if len(e.batch) == 0 && e.wake != 0 && e.untilWake() <= 0 {
		e.learn(0, &event.TimeReached{})
	}
	if len(e.batch) > 0 {
		e.wake = e.planner.Decide(e.state, e.record)
		if err := e.append(); err != nil {
			return Output{}, err
		}
		e.view = e.state.Freeze()
	}
	out := Output{View: e.view, Batch: e.batch, Wake: untilWindow}
	if e.wake != 0 && (out.Wake == 0 || e.untilWake() < out.Wake) {
		out.Wake = e.untilWake()
	}
	return out, nil
}

func (e *Engine) untilWake() time.Duration {
	return min(e.wake.Sub(e.state.Steady), tick) - time.Duration(e.now-e.state.Time)*time.Millisecond
}

func (e *Engine) record(cause uint64, b event.Body) {
	next := event.Event{Sequence: e.state.Sequence + 1, Time: e.now, Cause: cause, Body: b}
	projector.Apply(e.state, next)
	e.batch = append(e.batch, next)
}

// learn records a fact or a result.
func (e *Engine) learn(cause uint64, b event.Body) {
	e.record(cause, b)
	e.planner.Notice(e.batch[len(e.batch)-1])
}

func (e *Engine) append() error {
	records := make([][]byte, len(e.batch))
	for i, next := range e.batch {
		var err error
		if records[i], err = event.Encode(next); err != nil {
			return err
		}
	}
	return e.log.Append(records)
}

// Rotation returns the work of beginning a new segment, or nil while the log is not full. That work
// reads only a frozen view, so steps may go on beside it. Ask again only once it has ended.
func (e *Engine) Rotation() func() error {
	if !e.log.Full() {
		return nil
	}
	view := e.view
	return func() error { return e.log.Rotate(view.Sequence, event.EncodeAll(projector.Restate(view))) }
}

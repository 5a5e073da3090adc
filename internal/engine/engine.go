package engine

import (
	"cmp"
	"iter"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/projector"
)

// Log stores the batches. It is a journal, or a stand-in for one. Run calls Rotate and Append concurrently.
type Log interface {
	Append(records [][]byte) error
	Full() bool
	Rotate(through uint64, snapshot iter.Seq2[[]byte, error]) error
}

// Engine turns inputs into events. Only Newest and UpToDate are safe for concurrent use.
type Engine struct {
	log Log
	// state is modified as events are recorded. readOnly is its copy from the end of the last batch.
	state          *state.State
	readOnly       *state.State
	planner        *planner.Planner
	clock          clock
	freezeDetector FreezeDetector
	latest         latestVersions
	restores       restoreDetector
	// removedPods are the pods whose eviction or deletion was accepted since pods were last listed. They stay
	// terminating, whatever a lagging watch says.
	removedPods map[event.UID]bool
	writes      recentWrites

	// now and batch are the time and the events of the Step in progress.
	now   event.Time
	batch []event.Event
	// wake is when the planner's next timer is due, or 0 if none is running.
	wake event.Steady
}

// Output is the result of one Step. Everything in it is on disk.
type Output struct {
	// State is a read-only copy of the state.
	State *state.State
	Batch []event.Event
	// At is when the Step began.
	At Instant
	// Visits is how often the planner visited a node for this batch.
	Visits uint64
	// Wake is how soon to call Step again even if no input arrives, or 0 if there is no need.
	Wake time.Duration
}

// GateChecks yields the open CheckGates commands, which package gates runs.
func (o Output) GateChecks() iter.Seq[*event.Command] {
	return func(yield func(*event.Command) bool) {
		for _, issued := range o.State.CommandsOn("") {
			if issued.Open() && issued.Command.Action == event.CheckGates && !yield(issued.Command) {
				return
			}
		}
	}
}

// Commands yields the open commands that the executor should run.
//
// After acquiring the Lease, do not pass them on until State.Synced has been true once. Before that,
// the planner has not yet reviewed the commands left over from the previous leader.
func (o Output) Commands() iter.Seq[*event.Command] {
	return func(yield func(*event.Command) bool) {
		for issued := range o.State.Commands() {
			if issued.Open() && issued.Command.Action != event.CheckGates && !yield(issued.Command) {
				return
			}
		}
	}
}

// New returns an engine that continues from s, which must be the result of replaying log. The first
// input must be event.Started.
func New(s *state.State, log Log) *Engine {
	return &Engine{
		log: log, state: s, readOnly: s.Freeze(), planner: planner.New(),
		latest: latestVersions{byKind: map[event.Kind]map[event.UID]event.NodeCopy{}}, removedPods: map[event.UID]bool{},
		restores: restoreDetector{beforeList: map[event.Kind]map[event.UID]uint64{}},
	}
}

// maxTimerGap is the longest time without an event while a timer is running. Time after the last
// event is lost in a crash, so this is the most that a crash can add to a timeout.
const maxTimerGap = time.Minute

// Step handles one batch of inputs. If nothing has changed and no timer is due, it writes nothing.
func (e *Engine) Step(at Instant, inputs []event.Input) (Output, error) {
	var jump time.Duration
	e.now, jump = e.clock.read(at, e.state.Time)
	e.batch = nil
	if jump > 0 {
		// Each of the two events accounts for its own part of the time since the last one.
		e.recordFreeze(e.now - event.Time(jump.Milliseconds()))
		e.observe(0, &event.ClockJumped{By: jump})
	}
	for _, in := range inputs {
		e.handleInput(in)
	}
	untilWindow, untilForgotten := sooner(e.updateWindows(at.Wall), e.updateFreezes(at.Wall)), e.expireReverts()
	if len(e.batch) == 0 && e.wake != 0 && e.untilWake() <= 0 {
		e.observe(0, &event.TimeReached{})
	}
	visitsBefore := e.planner.Visits()
	if len(e.batch) > 0 {
		e.wake = e.planner.Decide(e.state, e.record)
		if err := e.append(); err != nil {
			return Output{}, err
		}
		e.readOnly = e.state.Freeze()
	}
	out := Output{State: e.readOnly, Batch: e.batch, At: at, Visits: e.planner.Visits() - visitsBefore, Wake: sooner(untilWindow, untilForgotten)}
	if e.wake != 0 && (out.Wake == 0 || e.untilWake() < out.Wake) {
		out.Wake = e.untilWake()
	}
	return out, nil
}

// sooner returns the shorter of two waits, where 0 means never.
func sooner(a, b time.Duration) time.Duration { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// untilWake returns the time until the next TimeReached event is due. The state's clock stopped at
// its last event, so the time that has counted since then is subtracted.
func (e *Engine) untilWake() time.Duration {
	return min(e.wake.Sub(e.state.Steady), maxTimerGap) - time.Duration(e.now-e.state.Time)*time.Millisecond + e.clock.unrecordedFreeze
}

// record applies an event to the state and adds it to the batch. The planner calls it for each decision and command.
func (e *Engine) record(cause uint64, b event.Body) { e.recordAt(e.now, cause, b) }

func (e *Engine) recordAt(at event.Time, cause uint64, b event.Body) {
	next := event.Event{Sequence: e.state.Sequence + 1, Time: at, Cause: cause, Body: b}
	projector.Apply(e.state, next)
	e.batch = append(e.batch, next)
}

// recordFreeze records the time lost since the last event, if any. It must be the first event of its batch.
func (e *Engine) recordFreeze(at event.Time) {
	if e.clock.unrecordedFreeze > 0 {
		e.recordAt(at, 0, &event.Frozen{For: e.clock.unrecordedFreeze})
		e.planner.Notice(e.batch[len(e.batch)-1])
		e.clock.unrecordedFreeze = 0
	}
}

// observe records a fact or a result, and tells the planner so that it looks again at whatever that affects.
func (e *Engine) observe(cause uint64, b event.Body) {
	e.recordFreeze(e.now)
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

// Rotation returns a function that starts a new journal segment, or nil if the log is not full. The
// function uses only a read-only copy of the state, so it can run concurrently with Step. Do not
// call Rotation again until it has returned.
func (e *Engine) Rotation() func() error {
	if !e.log.Full() {
		return nil
	}
	readOnly := e.readOnly
	return func() error { return e.log.Rotate(readOnly.Sequence, event.EncodeAll(projector.Restate(readOnly))) }
}

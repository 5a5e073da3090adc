package sim

import (
	"io"
	"runtime/debug"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/test/sim/check"
	"github.com/rollbook/rollbook/test/sim/model"
)

const ms = time.Millisecond

// Options change how a seed is watched. Without Seams they do not change what happens in it.
type Options struct {
	// Trace gets a line for everything that happens.
	Trace io.Writer
	// Thorough checks the costly properties after every batch, and not after a sample.
	Thorough bool
	// Audit holds `rollbook audit` to finding nothing in the journal of a seed that breaks no promise.
	Audit bool
	// Explanations computes Result.ExplanationDigest.
	Explanations bool
	Seams        Seams
}

// Result is what came of a simulation.
type Result struct {
	Seed      uint64
	Violation *check.Violation
	Coverage  Coverage
	// Events counts what was journalled, and Digest is its checksum.
	Events int
	Digest uint64
	// ExplanationDigest is the checksum of what `status`, `why` and `plan` said during the simulation.
	ExplanationDigest uint64
}

// World is one simulation: a cluster, a rollbook and what lies between them.
type World struct {
	Cluster *model.Cluster
	// Faults are the odds of each fault, each time that it could strike.
	Faults map[Fault]float64
	// ClosedGates holds the names of the gates that do not pass.
	ClosedGates map[string]bool

	options Options
	clock   *model.Clock
	dice    model.Dice
	checker *check.Checker
	result  Result
	// batchesSeen counts the batches of all processes.
	batchesSeen uint64

	// process is nil while rollbook is down.
	process *process
	self    event.Ref
	// awaitsPod is set while rollbook is to start as soon as its pod runs.
	awaitsPod bool
	// skew is how wrong rollbook's wall clock is.
	skew time.Duration
	// targets holds each rollout's status.target.
	targets map[event.UID]string
	// away is set while the API server is.
	away bool
	// acting is the write that the API server is carrying out.
	acting *check.Request
	// onWrite is called as each write is sent.
	onWrite func(*event.Command)

	volume      volume
	backups     []volume
	segmentSize int
	// fold is the fold of every record, without snapshots. It catches up when it is needed.
	fold *state.State
	// gap is what the next process finds that the Lease remembers and its journal does not.
	gap *event.JournalGap
	// leaseFree is when a process that cannot prove the holder dead may take the Lease.
	leaseFree time.Duration
}

// New returns a world with an empty cluster, no faults and no rollbook running.
func New(seed uint64, o Options) *World {
	w := &World{
		Faults: map[Fault]float64{}, options: o, clock: &model.Clock{}, dice: model.NewDice(seed),
		result: Result{Seed: seed, Coverage: Coverage{}}, fold: state.New(),
		ClosedGates: map[string]bool{}, targets: map[event.UID]string{},
	}
	w.segmentSize = 100 + w.dice.IntN(900)
	w.checker = check.New(w.clock.Now)
	w.Cluster = model.New(w.clock, w.dice, w.changed)
	w.Cluster.Steps.Began, w.Cluster.PoweredOff, w.Cluster.ServerUpgraded = w.stepBegan, w.followOwnPod, w.serverUpgraded
	return w
}

// Run plays the story that a seed draws.
func Run(seed uint64, o Options) Result {
	w := New(seed, o)
	return w.Play(w.tellStory)
}

func (w *World) tellStory() {
	s := drawStory(w)
	s.unfold()
	s.recover()
}

// Play runs a script, and then requires that every run ends.
func (w *World) Play(script func()) Result {
	w.Try(func() {
		script()
		w.Rest()
		if w.checker.Violation() == nil {
			w.checker.Settled(w.View())
			w.checkCostly(w.View())
			w.checkAudit()
		}
	})
	return w.result
}

// Try runs a script that may leave a run unfinished.
func (w *World) Try(script func()) (result Result) {
	defer func() {
		if p := recover(); p != nil {
			w.checker.Brokef(check.NoPanic, "%v\n%s", p, debug.Stack())
		}
		if w.process != nil {
			w.process.endTerm()
		}
		w.countCorners()
		w.result.Violation = w.checker.Violation()
		result = w.result
	}()
	script()
	return result
}

// View returns what the running rollbook last published.
func (w *World) View() *state.State {
	if w.process == nil {
		return state.New()
	}
	return w.process.view
}

func (w *World) changed(in event.Input) {
	w.traceChange(in)
	w.checker.Changed(in, w.acting)
	if w.process != nil && w.process.term != nil {
		w.process.term.broadcast(in)
	}
	if o, ok := in.Body.(interface{ Identity() event.Ref }); ok && o.Identity().Name == w.self.Name {
		w.followOwnPod()
	}
}

const (
	// patience is the virtual time, and maxSteps the work, after which a world that has not come to rest never will.
	patience = 12 * time.Hour
	maxSteps = 200_000
)

// Wait lets time pass.
func (w *World) Wait(d time.Duration) {
	over := false
	w.clock.After(d, func() { over = true })
	w.run(d, func() bool { return over })
}

// Until lets time pass until something holds, and reports whether it came to.
func (w *World) Until(holds func() bool) bool {
	w.run(patience, holds)
	return holds()
}

// Rest runs until nothing is left to happen: no timer, no retry and no request.
func (w *World) Rest() {
	if !w.Until(w.clock.Idle) {
		w.checker.Brokef(check.Progress, "rollbook is still busy after %v%s", patience, w.describeOrders())
	}
}

func (w *World) run(most time.Duration, done func() bool) {
	limit := w.clock.Now() + most
	for steps := 0; w.checker.Violation() == nil && !done() && w.clock.Step(limit); steps++ {
		if steps == maxSteps {
			w.checker.Brokef(check.Progress, "rollbook is in a loop%s", w.describeOrders())
		}
	}
}

// checkCostly checks the properties that take a pass over the whole state.
func (w *World) checkCostly(view *state.State) {
	if missed := check.FullPass(view); len(missed) > 0 {
		w.checker.Brokef(check.Incremental, "after event %d a full pass adds: %s", view.Sequence, describe(missed[0]))
	}
	w.checker.Same(check.Replay, w.fullFold(), view)
}

func (w *World) checkAudit() {
	if !w.options.Audit {
		return
	}
	if findings, err := w.findings(); err != nil || len(findings) > 0 {
		w.checker.Brokef(check.Audit, "rollbook audit raises an alarm: %v %+v", err, findings)
	}
}

func (w *World) fullFold() *state.State {
	if err := w.volume.foldOnto(w.fold); err != nil {
		w.checker.Brokef(check.Replay, "%v", err)
	}
	return w.fold
}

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

// Options change how a seed is checked and reported. Only Hooks changes what happens in it.
type Options struct {
	// Trace gets a line for everything that happens.
	Trace io.Writer
	// Thorough runs the expensive checks after every batch, instead of after a sample of them.
	Thorough bool
	// Audit requires that `rollbook audit` finds nothing in the journal of a seed that breaks no promise.
	Audit bool
	// Explanations computes Result.ExplanationDigest.
	Explanations bool
	Hooks        Hooks
}

// Result is the outcome of a simulation.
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

// World is one simulation: a cluster, a rollbook and the network between them.
type World struct {
	Cluster *model.Cluster
	// Faults holds the probability of each fault, at each point where it can happen.
	Faults map[Fault]float64
	// ClosedGates holds the names of the gates that do not pass.
	ClosedGates map[string]bool
	// MissingCredentials makes the check of each rollout's references fail.
	MissingCredentials bool

	options Options
	clock   *model.Clock
	random  model.Random
	checker *check.Checker
	result  Result
	// batchesSeen counts the batches of all processes.
	batchesSeen uint64

	// process is nil while rollbook is down.
	process *process
	self    event.Ref
	// awaitsPod is set while rollbook is to start as soon as its pod runs.
	awaitsPod bool
	// skew is how far rollbook's wall clock is from the true time.
	skew time.Duration
	// targets holds each rollout's status.target.
	targets map[event.UID]string
	// apiServerDown is set during an outage.
	apiServerDown bool
	// etcdRestores counts the restores of etcd. No request outlives one, because the API server is stopped for it.
	etcdRestores int
	// currentWrite is the write that the API server is carrying out.
	currentWrite *check.Request
	// onWrite is called as each write is sent.
	onWrite   func(*event.Command)
	neighbour Neighbour
	// onHook is called as each try of a hook begins.
	onHook func(check.HookTry)
	// onNode is called after each change to a node.
	onNode func(*model.Node)
	// forces, if set, is asked at each point where a fault can happen, and makes it happen.
	forces func(Fault) bool
	// requests counts those of all commands.
	requests int
	// evicted has the pods, apart from DaemonSets', that rollbook's evictions have removed, whether or not it heard the answer.
	evicted []event.Ref

	volume      volume
	backups     []volume
	segmentSize int
	// replayed is the state built from every record, without snapshots. It is brought up to date only when it is needed.
	replayed *state.State
	// gap is what the next process will find missing from its journal, when it compares that with the Lease.
	gap *event.JournalGap
	// leaseFreeAt is when a process that cannot prove the holder dead may take the Lease.
	leaseFreeAt time.Duration
}

// New returns a world with an empty cluster, no faults and no rollbook running.
func New(seed uint64, o Options) *World {
	w := &World{
		Faults: map[Fault]float64{}, options: o, clock: &model.Clock{}, random: model.NewRandom(seed),
		result: Result{Seed: seed, Coverage: Coverage{}}, replayed: state.New(),
		ClosedGates: map[string]bool{}, targets: map[event.UID]string{},
	}
	w.segmentSize = 100 + w.random.IntN(900)
	w.checker = check.New(w.clock.Now)
	w.Cluster = model.New(w.clock, w.random, w.changed)
	w.Cluster.Steps.Began, w.Cluster.PoweredOff, w.Cluster.ServerUpgraded = w.stepBegan, w.followOwnPod, w.serverUpgraded
	w.Cluster.Hooks.JobBegan = w.hookJobBegan
	w.Cluster.Rewritten = func() { w.currentWrite.Rewritten() }
	return w
}

// Run runs the random scenario of a seed.
func Run(seed uint64, o Options) Result {
	w := New(seed, o)
	return w.RunToEnd(w.runScenario)
}

func (w *World) runScenario() {
	s := newScenario(w)
	s.runWithFaults()
	s.removeBlockers()
}

// RunToEnd runs a script, and then requires that every run ends.
func (w *World) RunToEnd(script func()) Result {
	w.RunScript(func() {
		script()
		w.RunUntilIdle()
		if w.checker.Violation() == nil {
			w.checker.CheckEnd(w.View())
			w.checkExpensive(w.View())
			w.checkAudit()
		}
	})
	return w.result
}

// RunScript runs a script that may leave a run unfinished.
func (w *World) RunScript(script func()) (result Result) {
	defer func() {
		if p := recover(); p != nil {
			w.checker.Failf(check.NoPanic, "%v\n%s", p, debug.Stack())
		}
		if w.process != nil {
			w.process.endTerm()
		}
		w.countEdgeCases()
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
	if n, ok := in.Body.(*event.Node); ok {
		w.checker.MetadataChanged(n, w.Cluster.Node(n.Name).Annotations, w.currentWrite)
	}
	w.checker.Changed(in, w.currentWrite)
	if n, ok := in.Body.(*event.Node); ok && w.onNode != nil {
		w.onNode(w.Cluster.Node(n.Name))
	}
	if w.process != nil && w.process.term != nil {
		w.process.term.broadcast(in)
	}
	if o, ok := in.Body.(interface{ Identity() event.Ref }); ok && o.Identity().Name == w.self.Name {
		w.followOwnPod()
	}
}

const (
	// A simulation that is not idle after maxVirtualTime, or after maxSteps events, is assumed to be stuck.
	maxVirtualTime = 12 * time.Hour
	maxSteps       = 200_000
)

// Wait lets time pass.
func (w *World) Wait(d time.Duration) {
	over := false
	w.clock.After(d, func() { over = true })
	w.run(d, func() bool { return over })
}

// Until lets time pass until the condition is true, and reports whether it became true.
func (w *World) Until(condition func() bool) bool {
	w.run(maxVirtualTime, condition)
	return condition()
}

// RunUntilIdle runs until nothing is left to happen: no timer, no retry and no request.
func (w *World) RunUntilIdle() {
	if !w.Until(w.clock.Idle) {
		w.checker.Failf(check.Progress, "rollbook is still busy after %v%s", maxVirtualTime, w.describeOpenCommands())
	}
}

func (w *World) run(most time.Duration, done func() bool) {
	limit := w.clock.Now() + most
	for steps := 0; w.checker.Violation() == nil && !done() && w.clock.Step(limit); steps++ {
		if steps == maxSteps {
			w.checker.Failf(check.Progress, "rollbook is in a loop%s", w.describeOpenCommands())
		}
	}
}

// checkExpensive runs the checks that need a pass over the whole state.
func (w *World) checkExpensive(view *state.State) {
	w.checker.CheckBudgetIndex(view)
	if missed := check.FullPass(view); len(missed) > 0 {
		w.checker.Failf(check.Incremental, "after event %d a full pass adds: %s", view.Sequence, describe(missed[0]))
	}
	w.checker.CheckSameState(check.Replay, w.replayAll(), view)
}

func (w *World) checkAudit() {
	if !w.options.Audit {
		return
	}
	if findings, err := w.findings(); err != nil || len(findings) > 0 {
		w.checker.Failf(check.Audit, "rollbook audit raises an alarm: %v %+v", err, findings)
	}
}

func (w *World) replayAll() *state.State {
	if err := w.volume.replayOnto(w.replayed); err != nil {
		w.checker.Failf(check.Replay, "%v", err)
	}
	return w.replayed
}

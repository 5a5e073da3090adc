package sim

import (
	"time"

	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/test/sim/check"
)

const (
	leaseDuration = 15 * time.Second
	// renewDeadline is how long the Lease's holder goes on when it cannot reach the API server.
	renewDeadline = 10 * time.Second
	// idleStepAfter is how soon the engine steps without an input or a timer. The simulator does that only after the clock has jumped.
	idleStepAfter = 10 * time.Second
	// longestTimer caps the engine's timer. Otherwise an obsolete one, such as for next week's window, would keep the simulation
	// from becoming idle.
	longestTimer = 30 * time.Minute
	// One batch in sampleEvery gets the expensive checks.
	sampleEvery = 16
)

// process is one `rollbook run`, from its start until it is killed.
type process struct {
	*World
	engine    *engine.Engine
	view      *state.State
	startedAt time.Duration
	// pod is the one that the process runs in, if any, and placement where that can run.
	pod       event.UID
	placement *event.OwnPlacement
	// term is set while the Lease is held.
	term *term

	inbox []event.Input
	// busy is set from the first waiting input until its batch is published.
	busy bool
	// timerID numbers the engine's timers, so that one which was replaced does not fire.
	timerID int
	batches int

	freezeDetector engine.FreezeDetector
	// lastBeat is on the process's monotonic clock. late is set from when the engine is held up until its next step.
	lastBeat time.Duration
	late     bool
	// frozen is set during a freeze, and overdue is what has been due since it began.
	frozen  bool
	overdue []func()
}

// term is one period in which a process holds the Lease.
type term struct {
	*process
	watches [len(event.Kinds)]watch
	tasks   []*task
	polls   []*poll
}

// Start starts rollbook on the volume, unless it is running. With a pod of its own, it starts once that runs.
func (w *World) Start() {
	if w.process != nil {
		return
	}
	if w.awaitsPod = !w.mayRun(); w.awaitsPod {
		return
	}
	s, err := w.volume.restore()
	if err != nil {
		w.checker.Failf(check.Replay, "%v", err)
		return
	}
	if w.volume.snapshot != nil {
		w.cover("start from a snapshot")
		w.checker.CheckSameState(check.Snapshot, s, w.replayAll())
	}
	w.process = &process{World: w, view: s.Freeze(), startedAt: w.clock.Now()}
	if pod := w.OwnPod(); pod != nil {
		w.process.pod, w.process.placement = pod.UID, w.placement()
	}
	w.process.engine = engine.New(s, applyHook[engine.Log](w.options.Hooks.Log, disk{w}))
	w.process.reportOne(&event.Started{Version: "sim", Self: w.self, Rules: event.CurrentRules})
	w.process.after(w.leaseFreeAt-w.clock.Now()+w.random.Between(10*ms, 200*ms), w.process.acquireLease)
}

// Kill ends rollbook at once. Its requests that are on their way still land.
func (w *World) Kill() {
	if p := w.process; p != nil {
		w.tracef("rollbook", "is killed")
		p.endTerm()
		w.process = nil
		w.checker.Crashed()
	}
}

func (p *process) alive() bool { return p.process == p }

func (t *term) current() bool { return t.term == t }

// after is a timer that dies with the process.
func (p *process) after(d time.Duration, do func()) {
	p.clock.After(d, func() { p.whenRunning(do) })
}

// after is a timer that ends with the term.
func (t *term) after(d time.Duration, do func()) {
	t.process.after(d, func() {
		if t.current() {
			do()
		}
	})
}

// acquireLease takes the Lease if the API server is up. If it is not, the end of the outage calls acquireLease again.
func (p *process) acquireLease() {
	if p.apiServerDown || p.term != nil || p.clock.Now() < p.leaseFreeAt {
		return
	}
	if p.gap != nil {
		p.reportOne(p.gap)
		p.gap = nil
	}
	t := &term{process: p}
	p.term = t
	p.reportOne(&event.Lease{Held: true})
	p.reportOne(&event.Rights{})
	t.readServer()
	if p.placement != nil {
		p.reportOne(p.placement)
	}
	for i, kind := range event.Kinds {
		t.watches[i] = watch{term: t, kind: kind}
		t.after(p.random.Between(5*ms, 300*ms), t.watches[i].list)
	}
}

// loseLease gives the Lease up.
func (p *process) loseLease() {
	if p.term != nil {
		p.cover("Lease lost")
		p.endTerm()
		p.reportOne(&event.Lease{})
	}
}

func (p *process) endTerm() {
	if t := p.term; t != nil {
		p.term = nil
		for _, task := range t.tasks {
			task.abort()
		}
	}
}

func (p *process) reportOne(b event.Body) { p.report(event.Input{Body: b}) }

// report queues inputs for one batch. An engine that was held up steps even without any.
func (p *process) report(inputs ...event.Input) {
	p.inbox = append(p.inbox, inputs...)
	if !p.busy && (len(p.inbox) > 0 || p.late) {
		p.busy = true
		p.after(p.random.Between(0, 20*ms), p.step)
	}
}

func (p *process) step() {
	inputs, hooks := p.inbox, p.options.Hooks
	p.inbox, p.busy = nil, true
	p.timerID++
	p.checker.Observed(inputs, p.wall())
	if hooks.Inputs != nil {
		inputs = hooks.Inputs(p.view, inputs)
	}
	at := p.beat()
	out, err := p.engine.Step(applyHook(hooks.Instant, at), inputs)
	if err != nil {
		p.crash()
		return
	}
	out = applyHook(hooks.Output, out)
	if len(out.Batch) > 0 {
		p.checkBatch(out)
		if p.injects(CrashAfterAppend) {
			p.crash()
			return
		}
	}
	// The next executor must not be handed an earlier term's commands as if they were fresh.
	t := p.term
	finish := func() { p.publish(out, t, at) }
	if len(out.Batch) > 0 && p.injects(SlowDisk) {
		wait := p.random.Between(100*ms, 8*time.Second)
		p.stopBeating(wait)
		p.after(wait, finish)
	} else {
		finish()
	}
}

func (p *process) checkBatch(out engine.Output) {
	p.traceBatch(out.Batch)
	p.countBatch(out.Batch)
	p.noteTargets(out.Batch)
	p.checker.Decided(out.Batch, out.State)
	p.digestExplanations(out.State)
	if p.batches++; p.options.Thorough || p.batches%sampleEvery == 0 {
		p.checkExpensive(out.State)
	}
}

func (p *process) publish(out engine.Output, t *term, began engine.Instant) {
	p.view, p.busy = out.State, false
	if t != nil && t == p.term && len(out.Batch) > 0 && out.State.Synced() {
		t.sync(out.Commands(), began)
		t.syncGates(out.GateChecks())
	}
	if len(out.Batch) > 0 {
		p.freezeDetector.Published(out.State.Synced())
	}
	if rotate := p.engine.Rotation(); rotate != nil && rotate() != nil {
		p.crash()
		return
	}
	if out.Wake != 0 {
		p.setTimer(began.Elapsed + min(out.Wake, longestTimer) - p.instant().Elapsed)
	}
	p.report()
}

// setTimer has the engine step after a while, unless it has by then.
func (p *process) setTimer(d time.Duration) {
	timerID := p.timerID
	p.after(d, func() {
		if p.timerID == timerID && !p.busy {
			p.step()
		}
	})
}

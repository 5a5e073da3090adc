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
	// renewDeadline is how long a holder that cannot reach the API server goes on.
	renewDeadline = 10 * time.Second
	// quietCheck is how soon the engine steps with no input and no timer. Here it does so only after the clock has jumped.
	quietCheck = 10 * time.Second
	// longestAlarm keeps a timer that was reset, such as one for next week's window, from keeping the world from rest.
	longestAlarm = 30 * time.Minute
	// sampleEvery is how many batches there are to each that gets the costly checks.
	sampleEvery = 16
)

// process is one life of `rollbook run`.
type process struct {
	*World
	engine *engine.Engine
	view   *state.State
	born   time.Duration
	// pod is the one that the process runs in, if any, and placement where that can run.
	pod       event.UID
	placement *event.OwnPlacement
	// term is set while the Lease is held.
	term *term

	inbox []event.Input
	// busy is set from the first waiting input until its batch is published.
	busy bool
	// alarm numbers the engine's timer, so that one which was reset does not ring.
	alarm   int
	batches int
}

// term is a process's time with the Lease.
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
		w.checker.Brokef(check.Replay, "%v", err)
		return
	}
	if w.volume.snapshot != nil {
		w.reach("start from a snapshot")
		w.checker.Same(check.Snapshot, s, w.fullFold())
	}
	w.process = &process{World: w, view: s.Freeze(), born: w.clock.Now()}
	if pod := w.OwnPod(); pod != nil {
		w.process.pod, w.process.placement = pod.UID, w.placement()
	}
	w.process.engine = engine.New(s, through[engine.Log](w.options.Seams.Log, disk{w}))
	w.process.tell(&event.Started{Version: "sim", Self: w.self, Rules: event.CurrentRules})
	w.process.after(w.leaseFree-w.clock.Now()+w.dice.Between(10*ms, 200*ms), w.process.lead)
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
	p.clock.After(d, func() {
		if p.alive() {
			do()
		}
	})
}

// after is a timer that ends with the term.
func (t *term) after(d time.Duration, do func()) {
	t.clock.After(d, func() {
		if t.current() {
			do()
		}
	})
}

// lead takes the Lease if the API server is there. If not, its return calls lead again.
func (p *process) lead() {
	if p.away || p.term != nil || p.clock.Now() < p.leaseFree {
		return
	}
	if p.gap != nil {
		p.tell(p.gap)
		p.gap = nil
	}
	t := &term{process: p}
	p.term = t
	p.tell(&event.Lease{Held: true})
	p.tell(&event.Rights{})
	t.readServer()
	if p.placement != nil {
		p.tell(p.placement)
	}
	for i, kind := range event.Kinds {
		t.watches[i] = watch{term: t, kind: kind}
		t.after(p.dice.Between(5*ms, 300*ms), t.watches[i].list)
	}
}

// stepDown gives the Lease up.
func (p *process) stepDown() {
	if p.term != nil {
		p.reach("Lease lost")
		p.endTerm()
		p.tell(&event.Lease{})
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

func (p *process) tell(b event.Body) { p.report(event.Input{Body: b}) }

// report queues inputs for one batch.
func (p *process) report(inputs ...event.Input) {
	p.inbox = append(p.inbox, inputs...)
	if !p.busy && len(p.inbox) > 0 {
		p.busy = true
		p.after(p.dice.Between(0, 20*ms), p.step)
	}
}

func (p *process) step() {
	inputs, seams := p.inbox, p.options.Seams
	p.inbox, p.busy = nil, true
	p.alarm++
	p.checker.Told(inputs, p.wall())
	if seams.Inputs != nil {
		inputs = seams.Inputs(p.view, inputs)
	}
	began := p.clock.Now()
	at := engine.Instant{Wall: p.wall(), Elapsed: began - p.born}
	out, err := p.engine.Step(through(seams.Instant, at), inputs)
	if err != nil {
		p.crash()
		return
	}
	out = through(seams.Output, out)
	if len(out.Batch) > 0 {
		p.judge(out)
		if p.strikes(CrashAfterAppend) {
			p.crash()
			return
		}
	}
	// The next executor must not be handed an earlier term's commands as if they were fresh.
	t := p.term
	finish := func() { p.publish(out, t, began) }
	if len(out.Batch) > 0 && p.strikes(SlowDisk) {
		p.after(p.dice.Between(100*ms, 8*time.Second), finish)
	} else {
		finish()
	}
}

func (p *process) judge(out engine.Output) {
	p.traceBatch(out.Batch)
	p.countBatch(out.Batch)
	p.noteTargets(out.Batch)
	p.checker.Decided(out.Batch, out.View)
	p.digestExplanations(out.View)
	if p.batches++; p.options.Thorough || p.batches%sampleEvery == 0 {
		p.checkCostly(out.View)
	}
}

func (p *process) publish(out engine.Output, t *term, began time.Duration) {
	p.view, p.busy = out.View, false
	if t != nil && t == p.term && len(out.Batch) > 0 && out.View.Synced() {
		t.sync(out.Commands())
		t.syncGates(out.GateChecks())
	}
	if rotate := p.engine.Rotation(); rotate != nil && rotate() != nil {
		p.crash()
		return
	}
	if out.Wake != 0 {
		p.setAlarm(began + min(out.Wake, longestAlarm) - p.clock.Now())
	}
	p.report()
}

// setAlarm has the engine step after a while, unless it has by then.
func (p *process) setAlarm(d time.Duration) {
	alarm := p.alarm
	p.after(d, func() {
		if p.alarm == alarm && !p.busy {
			p.step()
		}
	})
}

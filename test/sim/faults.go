package sim

import (
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/test/sim/check"
	"github.com/rollbook/rollbook/test/sim/model"
)

// Fault is something that can go wrong each time that rollbook appends to its journal, sends a request or gets an answer.
type Fault string

// The faults. To the engine, CrashBeforeAppend is an append that fails.
const (
	CrashBeforeAppend Fault = "crash before an append"
	CrashAfterAppend  Fault = "crash after an append"
	CrashBeforeSend   Fault = "crash before a send"
	CrashAfterSend    Fault = "crash after a send"
	CrashBeforeReply  Fault = "crash before a reply"
	CrashAfterReply   Fault = "crash after a reply"
	LostJournal       Fault = "lost journal"
	OlderJournal      Fault = "older journal"
	SlowDisk          Fault = "slow disk"
	LostRequest       Fault = "lost request"
	LateRequest       Fault = "late request"
	SlowRequest       Fault = "slow request"
	LostReply         Fault = "lost reply"
	ServerError       Fault = "error after the write"
	Throttled         Fault = "throttled"
	Forbidden         Fault = "refused by a webhook"
	LaggingWatch      Fault = "lagging watch"
	CutWatch          Fault = "cut watch"
	SlowGate          Fault = "slow gate"
	FlappingGate      Fault = "flapping gate"
)

// maxProbabilities holds the highest probability that a seed gives each fault.
var maxProbabilities = []struct {
	fault       Fault
	probability float64
}{
	{CrashBeforeAppend, 0.02}, {CrashAfterAppend, 0.02},
	{CrashBeforeSend, 0.08}, {CrashAfterSend, 0.08}, {CrashBeforeReply, 0.08}, {CrashAfterReply, 0.08},
	{LostJournal, 0.5}, {OlderJournal, 0.5}, {SlowDisk, 0.03},
	{LostRequest, 0.1}, {LateRequest, 0.3}, {SlowRequest, 0.15}, {LostReply, 0.15},
	{ServerError, 0.15}, {Throttled, 0.2}, {Forbidden, 0.2},
	{LaggingWatch, 0.15}, {CutWatch, 0.03}, {SlowGate, 0.5}, {FlappingGate, 0.6},
}

// chooseFaults turns on only some of the faults. With all of them at once, little gets far enough to go wrong.
func (w *World) chooseFaults() {
	share := model.Pick(w.random, 0, 0.15, 0.3, 0.3, 0.6)
	for _, f := range maxProbabilities {
		if w.random.Chance(share) {
			w.Faults[f.fault] = f.probability * (0.2 + 0.8*w.random.Float64())
		}
	}
}

func (w *World) injects(f Fault) bool {
	if !w.random.Chance(w.Faults[f]) && (w.forces == nil || !w.forces(f)) {
		return false
	}
	w.tracef("fault", "%s", f)
	w.cover(Feature(f))
	return true
}

// crash kills rollbook and starts it again, perhaps without its journal.
func (w *World) crash() { w.crashFor(w.random.Between(50*ms, 5*time.Second)) }

func (w *World) crashFor(down time.Duration) {
	if w.process == nil {
		return
	}
	w.Kill()
	switch {
	case w.injects(LostJournal):
		w.LoseJournal()
	case len(w.backups) > 0 && w.injects(OlderJournal):
		w.replaceVolume(model.Pick(w.random, w.backups...), &event.JournalGap{})
	default:
		w.BackUp()
	}
	w.clock.After(down, w.Start)
}

// BackUp copies the journal as it is.
func (w *World) BackUp() { w.backups = append(w.backups, w.volume.backup()) }

// RestoreJournal replaces the journal with the last backup. rollbook must not be running.
func (w *World) RestoreJournal() { w.replaceVolume(w.backups[len(w.backups)-1], &event.JournalGap{}) }

// LoseJournal empties the journal. rollbook must not be running.
func (w *World) LoseJournal() { w.replaceVolume(volume{}, &event.JournalGap{Lost: true}) }

func (w *World) replaceVolume(v volume, gap *event.JournalGap) {
	w.volume, w.gap, w.replayed, w.leaseFreeAt = v, gap, state.New(), w.clock.Now()+leaseDuration
	restored, err := v.restore()
	if err != nil {
		w.checker.Failf(check.Replay, "%v", err)
		return
	}
	w.checker.JournalReplaced(restored)
}

// Outage makes the API server unreachable for a time. Watches break at once, or hang until the Lease runs out.
func (w *World) Outage(length time.Duration) {
	if w.apiServerDown {
		return
	}
	w.apiServerDown = true
	if p := w.process; p != nil && p.term != nil {
		unnoticed := min(length, model.Pick(w.random, 50*ms, renewDeadline))
		for i := range p.term.watches {
			p.term.watches[i].disconnect(unnoticed)
		}
		if length > renewDeadline {
			p.term.after(renewDeadline, p.loseLease)
		}
	}
	w.clock.After(length, func() {
		w.tracef("fault", "the API server is back")
		w.apiServerDown = false
		if p := w.process; p != nil {
			p.whenRunning(p.reconnect)
		}
	})
}

// reconnect takes the Lease or lists again, after an outage.
func (p *process) reconnect() {
	if p.term == nil {
		p.after(p.random.Between(100*ms, 2*time.Second), p.acquireLease)
		return
	}
	for i := range p.term.watches {
		p.term.after(p.random.Between(100*ms, 5*time.Second), p.term.watches[i].list)
	}
}

// JumpClock sets rollbook's wall clock ahead or, with a negative amount, back.
func (w *World) JumpClock(by time.Duration) {
	w.skew += by
	w.checker.ClockSet()
	if p := w.process; p != nil {
		p.setTimer(idleStepAfter)
	}
}

// wall is the time of day by rollbook's clock.
func (w *World) wall() event.Time { return w.clock.Wall() + event.Time(w.skew.Milliseconds()) }

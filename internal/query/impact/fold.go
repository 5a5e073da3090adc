package impact

import (
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
)

// followFor is how long after the last run's end the fold still waits for nodes and replicas to come back.
const followFor = 24 * time.Hour

// foldTypes are the events that a fold reads.
var foldTypes = []event.Body{
	new(event.Pod), new(event.Gone), new(event.Node), new(event.Command), new(event.Result), new(event.Withdrawn),
	new(event.Progress), new(event.NodeLeft), new(event.Rollout), new(event.RolloutStatus), new(event.RolloutLeft), new(event.Run),
	new(event.Started), new(event.Stopped), new(event.Lease), new(event.View), new(event.ClockJumped), new(event.JournalGap),
}

// fold adds up the cost of some runs, one event at a time.
type fold struct {
	clock
	runs      *runs
	workloads *workloads
	evictions *evictions
	cordons   *cordons
	waits     *waits

	// rules are those of the rollbook that wrote the present event.
	rules event.Rules
	// gapAt is when rollbook last found that events were lost.
	gapAt event.Time
	limitations
}

func newFold(measured []*event.Run) *fold {
	f := &fold{runs: newRuns(measured)}
	f.workloads = newWorkloads(&f.clock)
	f.evictions = newEvictions(&f.clock, f.runs, f.workloads)
	f.cordons = newCordons(&f.clock, f.runs)
	f.waits = newWaits(&f.clock, f.runs, f.workloads)
	return f
}

// apply folds one event, and reports whether later ones can still add to the cost.
func (f *fold) apply(e event.Event) (more bool) {
	if f.runs.left == 0 && f.timeOf(e) > f.deadline() {
		return false
	}
	f.observe(e)
	return f.isOpen(f.now)
}

func (f *fold) deadline() event.Time { return f.runs.lastEnd + milliseconds(followFor) }

func (f *fold) isOpen(at event.Time) bool {
	return f.runs.left > 0 || f.cordons.measured > 0 || f.evictions.awaited > 0 || at < f.evictions.doubtUntil || f.workloads.expectsReplicas(at)
}

func (f *fold) observe(e event.Event) {
	if from, begins := f.outageAt(e); begins {
		f.workloads.closeGivenUp(from)
	}
	if unwatched := f.advance(e); f.runs.open > 0 {
		f.unwatched += unwatched
	}
	switch b := e.Body.(type) {
	case *event.Pod:
		f.putPod(b)
	case *event.Node:
		f.cordons.put(b)
	case *event.Gone:
		f.remove(b)
	case *event.Command:
		f.evictions.ask(b)
	case *event.Result:
		f.evictions.answer(b)
	case *event.Withdrawn:
		f.evictions.withdraw(b)
	case *event.Progress:
		f.waits.putRow(b)
	case *event.NodeLeft:
		f.waits.putRow(&event.Progress{Rollout: b.Rollout, Node: b.Node})
	case *event.Rollout:
		f.waits.putRollout(b)
	case *event.RolloutStatus:
		f.waits.putStatus(b)
	case *event.RolloutLeft:
		f.waits.putStatus(&event.RolloutStatus{Rollout: b.Rollout})
	case *event.Run:
		f.putRun(b)
	case *event.Started:
		f.rules = b.Rules
		f.evictions.loseAnswers()
	case *event.Lease:
		f.evictions.loseAnswers()
	case *event.View:
		if f.watching {
			f.workloads.matchListed()
		}
	case *event.JournalGap:
		f.gapAt, f.gap = f.now, f.gap || f.runs.open > 0
	}
	if f.runs.open > 0 {
		f.oldRules = f.oldRules || f.rules < event.WorkloadRules
	}
}

func (f *fold) putPod(fact *event.Pod) {
	if p := f.workloads.pods[keyOf(fact.Ref)]; p != nil && p.uid != fact.UID {
		f.removePod(p)
	} else if p != nil && fact.Terminating {
		f.evictions.podLeaves(p)
	}
	if p := f.workloads.put(fact); p != nil {
		f.waits.podChanged(p)
	}
}

func (f *fold) remove(gone *event.Gone) {
	switch gone.Kind {
	case event.Nodes:
		f.cordons.remove(gone.Name)
	case event.Pods:
		if p := f.workloads.pods[keyOf(gone.Ref)]; p != nil && p.uid == gone.UID {
			f.removePod(p)
		}
	default:
	}
}

func (f *fold) removePod(p *pod) {
	f.evictions.podLeaves(p)
	f.workloads.remove(p)
	f.waits.podChanged(p)
}

func (f *fold) putRun(run *event.Run) {
	// A journal that starts after a loss begins a new run at once, for the work that was under way.
	if f.runs.put(run, f.now) && f.gapAt != 0 && f.now-f.gapAt < milliseconds(time.Minute) {
		f.gap = true
	}
	f.cordons.runChanged()
	f.waits.rolloutChanged(run.Rollout)
}

// runs knows which runs are measured, and which is the latest of each rollout.
type runs struct {
	measured map[client.RunID]*runState
	latest   map[string]client.RunID
	// left counts the measured runs that have not ended, and open those of them that have begun.
	left, open int
	lastEnd    event.Time
}

type runState struct{ begun, ended bool }

func idOf(run *event.Run) client.RunID { return client.RunID{Rollout: run.Rollout, Number: run.Number} }

func newRuns(measured []*event.Run) *runs {
	r := &runs{measured: map[client.RunID]*runState{}, latest: map[string]client.RunID{}, left: len(measured)}
	for _, run := range measured {
		r.measured[idOf(run)] = &runState{}
	}
	return r
}

// put records a run's start or end, and reports whether a measured run has begun.
func (r *runs) put(run *event.Run, now event.Time) (begun bool) {
	r.latest[run.Rollout] = idOf(run)
	state := r.measured[idOf(run)]
	if state == nil {
		return false
	}
	if begun = !state.begun; begun {
		state.begun, r.open = true, r.open+1
	}
	if run.Outcome != "" && !state.ended {
		state.ended, r.open, r.left, r.lastEnd = true, r.open-1, r.left-1, now
	}
	return begun
}

func (r *runs) isMeasured(id client.RunID) bool { return r.measured[id] != nil }

// isMeasuring reports whether the rollout is in a measured run.
func (r *runs) isMeasuring(rollout string) bool {
	state := r.measured[r.latest[rollout]]
	return state != nil && !state.ended
}

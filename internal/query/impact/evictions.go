package impact

import (
	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
)

// request is rollbook's latest command to remove a pod, and what is known of its fate.
type request struct {
	command event.ID
	run     client.RunID
	// pending is set until the command has a clear answer or is withdrawn.
	pending bool
	// lost is set if it may have been carried out without rollbook hearing of it.
	lost bool
	// podLeft is set once the pod is seen to be terminating or gone.
	podLeft bool
	// removed says that the request is why the pod left. Until an answer comes, that is presumed if the pod left while it was pending.
	removed bool
}

func (r *request) ask(c *event.Command) {
	// A command that takes the place of one whose answer is lost inherits the doubt.
	r.lost = r.lost && r.pending
	r.command, r.run, r.pending = c.ID, client.RunID{Rollout: c.Rollout, Number: c.Run}, true
}

func (r *request) loseAnswer() { r.lost = r.lost || r.pending }

func (r *request) seePodLeave() {
	if !r.podLeft {
		r.podLeft, r.removed = true, r.removed || r.pending
	}
}

// answer applies a result, and reports whether it is certain that the request has removed the pod.
func (r *request) answer(result *event.Result) (done bool) {
	switch {
	case result.Outcome == event.Done:
		r.podLeft, r.removed, r.pending, r.lost = true, true, false, false
		return true
	case result.Command != r.command:
	case result.Outcome == event.Unknown:
		r.lost, r.pending = true, true
	case r.lost && (r.podLeft || result.Outcome == event.AlreadyDone):
		r.podLeft, r.removed, r.pending = true, true, false
	default:
		r.removed, r.pending, r.lost = false, false, false
	}
	return false
}

// eviction is a request to evict a pod, and what it has been charged with.
type eviction struct {
	request
	pod *pod
	// vacancy is set once the pod has left. wasServing says whether it served until then.
	vacancy    *vacancy
	wasServing bool
	// awaited is set while the eviction is a measured run's and is pending. charged is set while it is in the workload's count.
	awaited, charged, unanswered bool
}

// evictions decides which pods rollbook has evicted, and charges each to its workload.
type evictions struct {
	*clock
	runs      *runs
	workloads *workloads
	byPod     map[event.UID]*eviction
	awaited   int
	// unanswered counts the charged evictions whose answer is lost.
	unanswered int
}

func newEvictions(c *clock, r *runs, ws *workloads) *evictions {
	return &evictions{clock: c, runs: r, workloads: ws, byPod: map[event.UID]*eviction{}}
}

func (es *evictions) ask(c *event.Command) {
	p := es.workloads.pods[keyOf(c.Object)]
	if c.Action != event.Evict || p == nil || p.uid != c.Object.UID {
		return
	}
	e := es.byPod[p.uid]
	if e == nil {
		e = &eviction{pod: p}
		es.byPod[p.uid], p.workload.asked = e, true
	}
	e.ask(c)
	es.update(e)
}

func (es *evictions) answer(r *event.Result) {
	e := es.byPod[r.Object.UID]
	if r.Action != event.Evict || e == nil {
		return
	}
	done := e.answer(r)
	es.update(e)
	if done {
		delete(es.byPod, r.Object.UID)
	}
}

func (es *evictions) withdraw(w *event.Withdrawn) {
	if e := es.byPod[w.Object.UID]; e != nil && e.command == w.Command {
		e.pending = false
		es.update(e)
	}
}

// loseAnswers is called when a process starts, or the Lease changes hands.
func (es *evictions) loseAnswers() {
	for uid, e := range es.byPod {
		if e.loseAnswer(); e.podLeft && !e.pending {
			delete(es.byPod, uid)
		}
	}
}

func (es *evictions) podLeaves(p *pod) {
	if e := es.byPod[p.uid]; e != nil {
		e.seePodLeave()
		es.update(e)
	}
}

// update brings the workload's figures in line with what is now known of an eviction.
func (es *evictions) update(e *eviction) {
	w, measured := e.pod.workload, es.runs.isMeasured(e.run)
	if e.podLeft && e.vacancy == nil {
		left := es.now
		if e.lost && !es.watching {
			left = es.since
		}
		e.wasServing, e.vacancy = e.pod.isServing(), w.vacate(e.pod, left)
		es.workloads.change(e.pod, func() { e.pod.leaving = true })
	}
	es.awaited += toggle(&e.awaited, measured && e.pending)
	change := toggle(&e.charged, measured && e.removed)
	es.unanswered += toggle(&e.unanswered, e.charged && e.lost)
	if change == 0 {
		return
	}
	if w.evictions == 0 {
		w.fewestReady = w.ready
	}
	if w.evictions += change; e.wasServing {
		e.vacancy.measured, es.workloads.short[w] = e.charged, struct{}{}
		w.noteFewest()
	}
}

// toggle sets a flag, and returns by how much a count of such flags changes.
func toggle(flag *bool, to bool) int {
	was := *flag
	switch *flag = to; {
	case was == to:
		return 0
	case to:
		return 1
	}
	return -1
}

package impact

import "github.com/rollbook/rollbook/internal/event"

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
	// doubtUntil is how long a pod may still leave for a measured run's request that has no clear answer.
	doubtUntil event.Time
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
	done := e.answer(r, es.now)
	es.update(e)
	if done {
		delete(es.byPod, r.Object.UID)
	}
}

func (es *evictions) withdraw(w *event.Withdrawn) {
	if e := es.byPod[w.Object.UID]; e != nil && e.command == w.Command {
		if e.awaited && !e.podLeft {
			// It may be on its way, and be answered after the run has ended.
			es.doubtUntil = max(es.doubtUntil, es.now+milliseconds(landsWithin))
		}
		e.withdraw(es.now)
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
		e.seePodLeave(es.now)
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
	if measured && !e.podLeft {
		es.doubtUntil = max(es.doubtUntil, e.doubtUntil)
	}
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

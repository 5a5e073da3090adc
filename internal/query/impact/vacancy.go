package impact

import (
	"cmp"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// A new pod replaces an evicted one only if it appears soon enough after that has gone. A later one is a scale-up.
const (
	// replicaDelay is for a Deployment or a StatefulSet, which creates its pods at once.
	replicaDelay = 30 * time.Second
	// otherDelay is longer than the longest back-off of a Job.
	otherDelay = 15 * time.Minute
)

// workload is the pods that have one owner.
type workload struct {
	object
	// pods counts them all, ready those that serve, and unready those that neither serve nor have finished.
	pods, ready, unready int
	// lastUnready is when it last had an unready pod.
	lastUnready event.Time
	// seesPending is set if the journal has its pods from their creation, and not only once the scheduler has seen them.
	seesPending bool
	// asked is set once the eviction of one of its pods was asked for.
	asked     bool
	vacancies []*vacancy

	// The rest is what the measured runs have cost it, apart from the vacancies that are still open.
	evictions, notBack int
	fewestReady        int
	short              []span
}

type span struct{ from, to event.Time }

// vacancy is the place of an evicted pod in its workload, until a new pod is Ready in it.
type vacancy struct {
	evicted *pod
	from    event.Time
	// readyBefore is how many replicas were Ready before the eviction.
	readyBefore int
	// measured is set if a measured run evicted the pod while it was Ready.
	measured bool
	// replacement is nil while there is none. Once the vacancy is closed, it is nil if the replica never came back.
	replacement *pod
	// emptySince runs while the evicted pod is gone and there is no replacement.
	emptySince event.Time
	closed     bool
}

func (w *workload) count(p *pod, sign int, now event.Time) {
	w.pods += sign
	if p.isServing() {
		w.ready += sign
	} else if !p.finished {
		w.unready, w.lastUnready = w.unready+sign, now
	}
}

// vacate returns the vacancy that a pod leaves. It is called before the pod is marked as leaving.
func (w *workload) vacate(p *pod, at event.Time) *vacancy {
	if v := p.fills; v != nil {
		// A replacement that was not Ready yet leaves the same place empty again.
		v.evicted, v.replacement, p.fills = p, nil, nil
		return v
	}
	v := &vacancy{evicted: p, from: at, readyBefore: w.ready}
	w.vacancies = append(w.vacancies, v)
	return v
}

func (v *vacancy) loseReplacement(now event.Time) {
	v.replacement.fills, v.replacement = nil, nil
	if v.evicted.gone {
		v.emptySince = now
	}
}

func (w *workload) podGone(p *pod, now event.Time) {
	for _, v := range w.vacancies {
		if v.evicted == p && v.replacement == nil {
			v.emptySince = now
		}
	}
}

// accepts reports whether a new pod could be the evicted one's replacement.
func (w *workload) accepts(v *vacancy, p *pod) bool {
	return !p.leaving && p.seen >= v.from && (w.kind != kindStatefulSet || p.name == v.evicted.name)
}

// match gives a new pod a vacancy. That is the latest, since an earlier one may be left from a scale-down.
func (w *workload) match(p *pod, c *clock) {
	w.closeGivenUp(c, c.now)
	for _, v := range slices.Backward(w.vacancies) {
		if v.replacement == nil && w.accepts(v, p) {
			v.replacement, v.emptySince, p.fills = p, 0, v
			w.noteFewest()
			break
		}
	}
	if p.readyAt != 0 {
		w.fill(p)
	}
}

// fill closes the vacancy of a pod that is Ready for the first time. A pod that has none takes
// that of a slower one if it brings the workload back to its strength, as in a redeploy.
func (w *workload) fill(p *pod) {
	v := p.fills
	if v == nil {
		at := slices.IndexFunc(w.vacancies, func(v *vacancy) bool { return v.replacement != nil && w.accepts(v, p) && w.ready >= v.readyBefore })
		if at < 0 {
			return
		}
		v = w.vacancies[at]
	}
	v.replacement.fills, v.replacement = nil, p
	w.close(v, p.readyAt)
}

func (w *workload) close(v *vacancy, at event.Time) {
	v.closed, w.vacancies = true, slices.DeleteFunc(w.vacancies, func(other *vacancy) bool { return other == v })
	if !v.measured {
		return
	}
	if w.short = append(w.short, span{v.from, at}); v.replacement == nil {
		w.notBack++
	}
}

func (w *workload) closeGivenUp(c *clock, at event.Time) {
	for _, v := range slices.Clone(w.vacancies) {
		if w.hasGivenUp(v, c, at) {
			w.close(v, v.emptySince)
		}
	}
}

// hasGivenUp reports whether it is too late for a new pod to be the evicted one's replacement.
func (w *workload) hasGivenUp(v *vacancy, c *clock, at event.Time) bool {
	if v.emptySince == 0 || !c.watching && w.kind != kindPod {
		return false
	}
	since, delay := max(v.emptySince, c.since), otherDelay
	if w.seesPending {
		delay = replicaDelay
	}
	switch w.kind {
	case kindPod:
		return true
	case kindStatefulSet:
		// It may create a pod only once those before it are Ready.
		since = max(since, w.unreadyUntil(at))
	}
	return at-since > milliseconds(delay)
}

func (w *workload) unreadyUntil(at event.Time) event.Time {
	if w.unready > 0 {
		return at
	}
	return w.lastUnready
}

func (w *workload) noteFewest() {
	if slices.ContainsFunc(w.vacancies, func(v *vacancy) bool { return v.measured && v.emptySince == 0 }) {
		w.fewestReady = min(w.fewestReady, w.ready)
	}
}

// shortage returns for how long a replica was missing up to a time, and how many are not back.
// The time in which a vacancy is empty counts only once a replacement has appeared.
func (w *workload) shortage(until event.Time) (length event.Time, notBack int) {
	spans, notBack := slices.Clone(w.short), w.notBack
	for _, v := range w.vacancies {
		if v.measured {
			spans, notBack = append(spans, span{v.from, cmp.Or(v.emptySince, until)}), notBack+1
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var counted event.Time
	for _, s := range spans {
		length += max(0, s.to-max(s.from, counted))
		counted = max(counted, s.to)
	}
	return length, notBack
}

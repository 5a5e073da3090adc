package impact

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

type podKey struct{ namespace, name string }

func keyOf(ref event.Ref) podKey { return podKey{ref.Namespace, ref.Name} }

// pod is what a fold keeps of a pod that a drain could evict.
type pod struct {
	name        string
	uid         event.UID
	node        string
	workload    *workload
	labels      event.Labels
	annotations []string
	// seen is when it first appeared. readyAt is when it was first Ready or had finished, or 0.
	seen, readyAt event.Time
	// fills is the vacancy that it was created for, until it is Ready.
	fills *vacancy

	ready, leaving, finished, gone bool
}

func (p *pod) isServing() bool { return p.ready && !p.leaving && !p.finished }

// workloads follows the pods of every workload, and what evictions have cost it.
type workloads struct {
	*clock
	pods     map[podKey]*pod
	byOwner  map[object]*workload
	podsOn   map[string][]*pod
	short    map[*workload]struct{}
	unlisted []*pod
}

func newWorkloads(c *clock) *workloads {
	return &workloads{clock: c, pods: map[podKey]*pod{}, byOwner: map[object]*workload{}, podsOn: map[string][]*pod{}, short: map[*workload]struct{}{}}
}

// put records a fact about a pod. It returns nil for a pod that no drain evicts.
func (ws *workloads) put(fact *event.Pod) *pod {
	if fact.DaemonSet != "" || fact.Mirror || fact.IsPullPod() {
		return nil
	}
	p, known := ws.pods[keyOf(fact.Ref)]
	if !known {
		p = &pod{name: fact.Name, uid: fact.UID, seen: ws.now, workload: ws.workloadOf(fact)}
		ws.pods[keyOf(fact.Ref)] = p
		p.workload.count(p, 1, ws.now)
	}
	if p.node == "" && fact.Node != "" {
		p.node, ws.podsOn[fact.Node] = fact.Node, append(ws.podsOn[fact.Node], p)
	}
	p.labels, p.annotations = fact.Labels, fact.Annotations
	p.workload.seesPending = fact.Owner.HasReplicas()
	// A Job's pod may finish before it is seen Ready. A replica that finishes has failed, as when the kubelet refuses it.
	failed := fact.Finished && (p.workload.kind == kindDeployment || p.workload.kind == kindStatefulSet)
	ws.change(p, func() {
		p.ready, p.finished, p.leaving = fact.Ready, fact.Finished, p.leaving || fact.Terminating || failed
	})
	arrived := p.readyAt == 0 && !p.leaving && (p.ready || p.finished)
	if arrived {
		p.readyAt = ws.readyTime(fact)
	}
	switch {
	case !known && !ws.watching:
		// A list shows a new pod before it shows that the one it replaces has gone.
		if p.workload.asked {
			ws.unlisted = append(ws.unlisted, p)
		}
	case !known:
		p.workload.match(p, ws.clock)
	case arrived:
		p.workload.fill(p)
	}
	return p
}

func (ws *workloads) workloadOf(fact *event.Pod) *workload {
	owner := ownerOf(fact)
	w := ws.byOwner[owner]
	if w == nil {
		w = &workload{object: owner}
		ws.byOwner[owner] = w
	}
	return w
}

// change edits a pod, and keeps its workload's counts up to date.
func (ws *workloads) change(p *pod, edit func()) {
	w := p.workload
	w.count(p, -1, ws.now)
	edit()
	w.count(p, 1, ws.now)
	if p.leaving && p.fills != nil {
		p.fills.loseReplacement(ws.now)
	}
	w.noteFewest()
}

func (ws *workloads) remove(p *pod) {
	w := p.workload
	ws.change(p, func() { p.leaving = true })
	w.count(p, -1, ws.now)
	p.gone = true
	w.podGone(p, ws.now)
	delete(ws.pods, podKey{w.namespace, p.name})
	if ws.podsOn[p.node] = slices.DeleteFunc(ws.podsOn[p.node], func(other *pod) bool { return other == p }); len(ws.podsOn[p.node]) == 0 {
		delete(ws.podsOn, p.node)
	}
	if w.pods == 0 && !w.asked {
		delete(ws.byOwner, w.object)
	}
}

// matchListed gives vacancies to the new pods of a list that is now complete.
func (ws *workloads) matchListed() {
	for _, p := range ws.unlisted {
		p.workload.match(p, ws.clock)
	}
	ws.unlisted = nil
}

// closeGivenUp is called before an outage, after which each open vacancy has its whole delay again.
func (ws *workloads) closeGivenUp(at event.Time) {
	for _, w := range ws.byOwner {
		w.closeGivenUp(ws.clock, at)
	}
}

// expectsReplicas reports whether a replica that a measured run has evicted may still come back.
func (ws *workloads) expectsReplicas(at event.Time) bool {
	for w := range ws.short {
		if slices.ContainsFunc(w.vacancies, func(v *vacancy) bool { return v.measured && !w.hasGivenUp(v, ws.clock, at) }) {
			return true
		}
		// So that the next event does not look at it again.
		if at == ws.now {
			delete(ws.short, w)
		}
	}
	return false
}

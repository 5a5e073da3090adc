package sim

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// watch is the informer of one kind. Its events arrive in order, but in no fixed order with those of other kinds.
type watch struct {
	*term
	kind event.Kind
	open bool
	// stream numbers the connection, so that what was under way on a broken one is lost.
	stream int
	// lastDeliveryAt is when the last delivery arrives.
	lastDeliveryAt time.Duration
	// brokenUntil is when the kind can be listed again.
	brokenUntil time.Duration
	// annotations are those of a pod that the watch of pods reports, besides event.DoNotDisrupt.
	annotations []string
}

func (t *term) broadcast(in event.Input) {
	var kind event.Kind
	switch b := in.Body.(type) {
	case *event.Gone:
		kind = b.Kind
	case event.Object:
		kind = b.Kind()
	}
	w := &t.watches[slices.Index(event.Kinds[:], kind)]
	switch {
	case !w.open:
	case t.injects(CutWatch):
		w.disconnect(t.random.Between(ms, 2*time.Second))
	default:
		w.deliver(in)
		if r, ok := in.Body.(*event.Rollout); ok {
			t.watchAnnotationsOf(r)
		}
	}
}

func (w *watch) deliver(inputs ...event.Input) {
	for i, in := range inputs {
		if pod, ok := in.Body.(*event.Pod); ok && !event.CoversAnnotations(w.annotations, pod.Annotations) {
			without := *pod
			without.Annotations, inputs[i].Body = nil, &without
		}
	}
	lag := w.random.Between(ms, 40*ms)
	if w.injects(LaggingWatch) {
		lag = w.random.Between(200*ms, 30*time.Second)
	}
	w.lastDeliveryAt = max(w.lastDeliveryAt, w.clock.Now()+lag)
	stream := w.stream
	w.after(w.lastDeliveryAt-w.clock.Now(), func() {
		if w.stream == stream {
			w.report(inputs...)
		}
	})
}

func (w *watch) mayList() bool { return !w.open && !w.apiServerDown && w.clock.Now() >= w.brokenUntil }

// list first waits for the attempts in flight, so that nothing which they report is taken for newer than the list.
func (w *watch) list() {
	if w.mayList() {
		w.flush(w.listNow)
	}
}

// listNow reads the kind and follows it from there. The list and its end may come in different batches.
func (w *watch) listNow() {
	if !w.mayList() {
		return
	}
	w.report(event.Input{Listing: w.kind})
	inputs := w.Cluster.List(w.kind)
	listed := make(map[event.UID]struct{}, len(inputs))
	for _, in := range inputs {
		if o, ok := in.Body.(event.Object); ok {
			listed[o.Identity().UID] = struct{}{}
		}
	}
	w.annotations = nil
	for _, r := range w.Cluster.Rollouts {
		w.watchAnnotationsOf(&r.Rollout)
		if w.kind == event.Pods && r.Spec.WaitFor != nil {
			w.annotations = append(w.annotations, r.Spec.WaitFor.Annotations...)
		}
	}
	w.open = true
	w.stream++
	w.deliver(inputs...)
	w.deliver(event.Input{Body: &event.View{Kind: w.kind, Synced: true, Annotations: w.annotations}, Listed: listed})
}

// watchAnnotationsOf has the pods listed again, if their facts lack an annotation that the rollout waits for.
func (t *term) watchAnnotationsOf(r *event.Rollout) {
	pods := &t.watches[slices.Index(event.Kinds[:], event.Pods)]
	if wait := r.Spec.WaitFor; pods.open && wait != nil && !event.CoversAnnotations(pods.annotations, wait.Annotations) {
		t.cover("pods listed again for an annotation")
		pods.disconnect(t.random.Between(ms, 200*ms))
	}
}

// disconnect breaks the connection. The informer notices after a while, and lists again.
func (w *watch) disconnect(unnoticed time.Duration) {
	if !w.open {
		return
	}
	w.open, w.lastDeliveryAt = false, 0
	w.stream++
	stream := w.stream
	w.after(unnoticed, func() {
		if w.stream != stream {
			return
		}
		if w.kind != event.CreateFailures {
			w.reportOne(&event.View{Kind: w.kind, Detail: "the watch broke"})
		}
		w.after(w.random.Between(100*ms, 3*time.Second), w.list)
	})
}

// BreakWatch keeps rollbook, which must hold the Lease, from watching or listing one kind for a time. All other requests work.
func (w *World) BreakWatch(kind event.Kind, length time.Duration) {
	w.tracef("fault", "%s cannot be watched for %v", kind, length)
	broken := &w.process.term.watches[slices.Index(event.Kinds[:], kind)]
	broken.brokenUntil = w.clock.Now() + length
	broken.disconnect(ms)
	broken.after(length, broken.list)
}

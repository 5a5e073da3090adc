package informers

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/rollbook/rollbook/internal/event"
)

// errMoreAnnotations ends a watch of pods whose facts lack an annotation that a rollout has come to name.
var errMoreAnnotations = errors.New("a rollout waits for another pod annotation, so the pods are listed again")

// podAnnotations is the pod annotations that rollouts name, each as key=value. Only those may enter the journal,
// so the informer for rollouts collects them, and the one for pods lists again when there is a new one.
type podAnnotations struct {
	// known is closed once the rollouts have been listed, or that has failed.
	known    chan struct{}
	setKnown func()

	mu        sync.Mutex
	byRollout map[event.UID][]string
	// listed are those that the facts about pods have, and endWatch ends the list or watch that makes those facts.
	listed   []string
	endWatch context.CancelCauseFunc
}

func newPodAnnotations(o Options) *podAnnotations {
	a := &podAnnotations{known: make(chan struct{}), byRollout: map[event.UID][]string{"": o.PodAnnotations}}
	a.setKnown = sync.OnceFunc(func() { close(a.known) })
	if slices.Contains(o.Without, event.Rollouts) {
		a.setKnown()
	}
	return a
}

// noteRollouts follows what the informer for rollouts reports.
func (a *podAnnotations) noteRollouts(inputs []event.Input) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, in := range inputs {
		switch b := in.Body.(type) {
		case *event.View:
			a.setKnown()
		case *event.Gone:
			maps.DeleteFunc(a.byRollout, func(uid event.UID, _ []string) bool { return uid != "" && uid == b.UID })
		case *event.Rollout:
			if b.Spec.WaitFor == nil {
				delete(a.byRollout, b.UID)
				continue
			}
			a.byRollout[b.UID] = b.Spec.WaitFor.Annotations
			if a.endWatch != nil && !event.CoversAnnotations(a.listed, b.Spec.WaitFor.Annotations) {
				a.endWatch(errMoreAnnotations)
			}
		}
	}
}

// forNextList returns the annotations for the next list of pods. It calls endWatch when they are no longer enough.
func (a *podAnnotations) forNextList(ctx context.Context, endWatch context.CancelCauseFunc) []string {
	select {
	case <-a.known:
	case <-ctx.Done():
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	all := slices.Concat(slices.Collect(maps.Values(a.byRollout))...)
	a.listed, a.endWatch = slices.Compact(slices.Sorted(slices.Values(all))), endWatch
	return a.listed
}

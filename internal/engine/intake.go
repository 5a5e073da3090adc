package engine

import (
	"reflect"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// take records an input if it is news. Comparing with the state, and not with
// the last input, is what turns heartbeats into nothing and a list into its
// difference from the journal, without a second cache.
func (e *Engine) take(in event.Input) {
	switch b := in.Body.(type) {
	case event.Object:
		e.takeObject(b, in)
	case *event.Gone:
		e.copies.forget(b.Kind, b.Ref, in.Direct)
		if held := e.state.Named(b.Kind, b.Ref); held != nil && held.Identity().UID == b.UID {
			e.learnGone(held)
		}
	case *event.View:
		e.takeView(b, in.Listed)
	case *event.Rights:
		if !slices.Equal(b.Missing, e.state.Missing) {
			e.learn(0, b)
		}
	case *event.Server:
		if *b != e.state.Server {
			e.learn(0, b)
		}
	case *event.OwnPlacement:
		if !reflect.DeepEqual(b, e.state.OwnPlacement) {
			e.learn(0, b)
		}
	case *event.GateAnswer:
		r := e.state.Rollout(b.Rollout.Name)
		if held := e.state.GateAnswers.Get(b.Rollout.Name, b.Gate); r != nil && r.Ref == b.Rollout && (held == nil || *held != *b) {
			e.learn(0, b)
		}
	case *event.Result:
		result := *b
		result.At = e.now
		var cause uint64
		if request, open := e.state.Command(b.Node, b.Command); open {
			cause = request.Command.Issued
		}
		e.learn(cause, &result)
	case *event.Lease:
		// Versions may have gone back meanwhile, if etcd was restored.
		e.copies.reset()
		e.learn(0, b)
	default:
		e.learn(0, b)
	}
}

func (e *Engine) takeObject(seen event.Object, in event.Input) {
	held := e.state.Named(seen.Kind(), seen.Identity())
	same := held != nil && held.Identity().UID == seen.Identity().UID
	if in.Direct && !same || !e.copies.admit(seen, in.Version) {
		return
	}
	if same {
		if seen = succeed(seen, held); seen == nil {
			// The newest copy is then the one in the state, and need not take memory of its own.
			e.copies.admit(held, in.Version)
			return
		}
	} else if held != nil {
		e.copies.forget(held.Kind(), held.Identity(), false)
		e.learnGone(held)
	}
	e.learn(0, seen)
}

// succeed returns the fact that follows held, or nil if seen is no news.
func succeed(seen, held event.Object) event.Object {
	compared := seen
	switch now := seen.(type) {
	case *event.Pod:
		if before, ok := held.(*event.Pod); ok {
			seen = now.After(before)
			compared = seen
		}
	case *event.Budget:
		if before, ok := held.(*event.Budget); ok {
			unversioned := *now
			unversioned.Version = before.Version
			compared = &unversioned
		}
	}
	if reflect.DeepEqual(compared, held) {
		return nil
	}
	return seen
}

func (e *Engine) learnGone(held event.Object) {
	gone := &event.Gone{Kind: held.Kind(), Ref: held.Identity()}
	switch o := held.(type) {
	case *event.Pod:
		gone.Node = o.Node
	case *event.Job:
		gone.Node = o.Node.Name
	}
	e.learn(0, gone)
}

func (e *Engine) takeView(view *event.View, listed map[event.UID]struct{}) {
	if view.Synced {
		for _, held := range slices.Collect(e.state.Objects(view.Kind)) {
			if _, exists := listed[held.Identity().UID]; !exists {
				e.copies.forget(view.Kind, held.Identity(), false)
				e.learnGone(held)
			}
		}
	}
	// Each retry fails in words of its own.
	if was := e.state.View(view.Kind); was.Kind == "" || was.Synced != view.Synced || was.Forbidden != view.Forbidden {
		e.learn(0, view)
	}
}

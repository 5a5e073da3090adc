package engine

import (
	"reflect"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// handleInput records an input as an event, unless the state already says the same. Because it
// compares with the state, no informer cache is needed: a heartbeat produces no event, and a fresh
// list produces only its differences from the journal.
func (e *Engine) handleInput(in event.Input) {
	switch b := in.Body.(type) {
	case nil:
		e.beginList(in.Listing)
	case event.Object:
		e.handleObject(b, in)
	case *event.Gone:
		e.handleGone(b, in.Direct)
	case *event.View:
		e.handleView(b, in.Listed)
	case *event.Rights:
		if !slices.Equal(b.Missing, e.state.Missing) {
			e.observe(0, b)
		}
	case *event.Server:
		if *b != e.state.Server {
			e.observe(0, b)
		}
	case *event.OwnPlacement:
		if !reflect.DeepEqual(b, e.state.OwnPlacement) {
			e.observe(0, b)
		}
	case *event.GateAnswer:
		r := e.state.Rollout(b.Rollout.Name)
		if stored := e.state.GateAnswers.Get(b.Rollout.Name, b.Gate); r != nil && r.Ref == b.Rollout && (stored == nil || *stored != *b) {
			e.observe(0, b)
		}
	case *event.Result:
		e.handleResult(*b, in.Began)
	case *event.EtcdRestored:
		e.recordRestore()
	default:
		e.observe(0, b)
	}
}

// beginList forgets what was known ahead of a kind's watch, so that the list which follows is taken as it is.
func (e *Engine) beginList(kind event.Kind) {
	e.restores.beginList(kind, e.latest.reset(kind))
	if kind == event.Pods {
		clear(e.removedPods)
	}
}

func (e *Engine) handleResult(result event.Result, began event.Time) {
	result.At = e.clock.timeOfResult(began, e.now)
	if issued, open := e.state.Command(result.Node, result.Command); open {
		e.observe(issued.Command.Issued, &result)
		e.noteResult(issued.Command, issued.Result, &result)
	} else {
		e.observe(0, &result)
	}
	accepted := result.Outcome == event.Done || result.Outcome == event.AlreadyDone
	if pod := e.state.Pods.Get(result.Object.Namespace, result.Object.Name); accepted && pod != nil && pod.UID == result.Object.UID {
		e.removedPods[pod.UID] = true
	}
}

func (e *Engine) handleGone(gone *event.Gone, direct bool) {
	stored := e.state.Named(gone.Kind, gone.Ref)
	known := stored != nil && stored.Identity().UID == gone.UID
	if known {
		e.observeGone(stored)
	}
	if !direct {
		e.latest.forget(gone.Kind, gone.UID)
	} else if known {
		e.latest.markDeleted(gone.Kind, gone.UID)
	}
}

// handleObject records an object that is new or has changed.
func (e *Engine) handleObject(seen event.Object, in event.Input) {
	// A read by the executor may have begun before the list, and be reported after a newer one.
	if !in.Direct && e.restores.wentBack(seen, in.Version) {
		e.recordRestore()
	}
	stored := e.state.Named(seen.Kind(), seen.Identity())
	same := stored != nil && stored.Identity().UID == seen.Identity().UID
	// The executor's reads only update known objects. Adding one is left to the watch,
	// which will also report its deletion.
	if in.Direct && !same || !e.latest.accept(seen, in.Version) {
		return
	}
	if same {
		if seen = e.nextFact(seen, stored); seen == nil {
			// Nothing changed. Keep the state's copy under the new version, so that the duplicate can be freed.
			e.latest.accept(stored, in.Version)
			return
		}
	} else if stored != nil {
		// The object was deleted and recreated under the same name.
		e.observeGone(stored)
	}
	e.observe(0, seen)
	if same {
		e.checkForRevert(stored, seen)
	}
}

// nextFact returns the fact to record for an object that the state already has, or nil if nothing relevant changed.
func (e *Engine) nextFact(seen, stored event.Object) event.Object {
	compared := seen
	switch now := seen.(type) {
	case *event.Node:
		if before, ok := stored.(*event.Node); ok && e.hasLostClaim(before, now) != now.ClaimLost {
			// The input is shared with its sender, so the flag is changed on a copy.
			marked := *now
			marked.ClaimLost = !now.ClaimLost
			seen, compared = &marked, &marked
		}
	case *event.Pod:
		if before, ok := stored.(*event.Pod); ok {
			merged := now.MergeWith(before)
			merged.Terminating = merged.Terminating || e.removedPods[now.UID]
			seen, compared = merged, merged
		}
	case *event.Rollout:
		if before, ok := stored.(*event.Rollout); ok {
			// Any later status is this journal's own writing.
			kept := *now
			kept.FirstRevisions = before.FirstRevisions
			seen, compared = &kept, &kept
		}
	case *event.Budget:
		if before, ok := stored.(*event.Budget); ok {
			// A PDB's resourceVersion alone is not a change.
			unversioned := *now
			unversioned.Version = before.Version
			compared = &unversioned
		}
	}
	if reflect.DeepEqual(compared, stored) {
		return nil
	}
	return seen
}

func (e *Engine) observeGone(stored event.Object) {
	gone := &event.Gone{Kind: stored.Kind(), Ref: stored.Identity()}
	e.latest.forget(gone.Kind, gone.UID)
	switch o := stored.(type) {
	case *event.Pod:
		gone.Node = o.Node
		if e.state.Disruptions.Get(o.Namespace, string(o.Owner)) != nil {
			gone.Owner = o.Owner
		}
		delete(e.removedPods, o.UID)
	case *event.Job:
		gone.Node = o.Node.Name
	}
	e.observe(0, gone)
	e.checkForRevert(stored, nil)
}

// handleView records that an informer became synced or lost its sync. After a full list, it first
// records the deletion of every object that the list lacks.
func (e *Engine) handleView(view *event.View, listed map[event.UID]struct{}) {
	if view.Synced {
		e.restores.endList(view.Kind)
		for _, stored := range slices.Collect(e.state.Objects(view.Kind)) {
			if _, exists := listed[stored.Identity().UID]; !exists {
				e.observeGone(stored)
			}
		}
	}
	// Ignore Detail, because each failed retry has a different error text.
	if was := e.state.View(view.Kind); was.Kind == "" || was.Synced != view.Synced || was.Forbidden != view.Forbidden ||
		was.NotServed != view.NotServed || !slices.Equal(was.Annotations, view.Annotations) {
		e.observe(0, view)
	}
}

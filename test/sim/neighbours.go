package sim

import (
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/check"
	"github.com/rollbook/rollbook/test/sim/model"
)

// Neighbour is something else in the cluster that interferes with rollbook's writes, each time and for as long as it is there.
type Neighbour struct {
	Name      Feature
	Admission model.Admission
	// NeedsJournal is set if Admission can leave a node in a state that only the journal explains. No journal is lost in such a
	// seed, and etcd is not restored.
	NeedsJournal bool
	// Undo is a controller's reaction to a command's write, a moment after that has landed.
	Undo func(w *World, c *event.Command)
}

func rewrites(name Feature, rewrite func(old event.Marks, written *event.Marks)) Neighbour {
	return Neighbour{Name: "admission " + name, Admission: model.Admission{Rewrite: rewrite}}
}

func rewritesNeedingJournal(name Feature, rewrite func(old event.Marks, written *event.Marks)) Neighbour {
	n := rewrites(name, rewrite)
	n.NeedsJournal = true
	return n
}

func refuses(action event.Action) Neighbour {
	return Neighbour{Name: "admission refuses " + Feature(action), Admission: model.Admission{Refuses: action}}
}

// undoes returns a controller that edits a node after each patch. undo gets the marks from before that patch.
func undoes(name Feature, undo func(before event.Marks, now *event.Marks)) Neighbour {
	return Neighbour{Name: "a controller " + name, Undo: func(w *World, c *event.Command) {
		n := w.Cluster.Node(c.Node.Name)
		if c.Patch == nil || n == nil || n.Ref != c.Node {
			return
		}
		marks := n.Marks
		if undo(c.Patch.From, &marks); !marks.Equal(n.Marks) {
			w.Cluster.EditNode(n, func() { n.Marks = marks })
		}
	}}
}

// Neighbours lists them all.
var Neighbours = []Neighbour{
	rewritesNeedingJournal("drops the claim", func(_ event.Marks, m *event.Marks) { m.Claim = nil }),
	rewritesNeedingJournal("garbles the claim", func(_ event.Marks, m *event.Marks) { m.Claim, m.Unreadable = nil, m.Unreadable || m.Claim != nil }),
	rewritesNeedingJournal("freezes the claim", func(old event.Marks, m *event.Marks) { m.Claim = old.Claim }),
	rewrites("drops the cordon", func(old event.Marks, m *event.Marks) { m.Cordoned = m.Cordoned && old.Cordoned }),
	rewritesNeedingJournal("keeps the cordon", func(old event.Marks, m *event.Marks) { m.Cordoned = m.Cordoned || old.Cordoned }),
	rewrites("drops the label", func(_ event.Marks, m *event.Marks) { m.State = "" }),
	rewrites("drops the taints", func(_ event.Marks, m *event.Marks) { m.Outdated, m.KeepOff = false, false }),
	rewrites("drops the instruction", func(old event.Marks, m *event.Marks) { m.Agent = old.Agent }),
	rewrites("changes nothing", func(old event.Marks, m *event.Marks) { *m = old }),
	{Name: "admission drops the finalizer", Admission: model.Admission{DropsFinalizer: true}},
	refuses(event.PatchNode), refuses(event.Evict), refuses(event.DeletePod),
	refuses(event.CreateJob), refuses(event.ResumeJob), refuses(event.DeleteJob), refuses(event.CreatePullPod), refuses(event.DeletePullPod),

	undoes("removes the taints", func(_ event.Marks, m *event.Marks) { m.Outdated, m.KeepOff = false, false }),
	undoes("puts the taint back", func(before event.Marks, m *event.Marks) { m.Outdated = m.Outdated || before.Outdated }),
	undoes("removes the label", func(_ event.Marks, m *event.Marks) { m.State = "" }),
	undoes("removes the claim", func(before event.Marks, m *event.Marks) {
		if before.Claim == nil && m.Claim.State() == event.StateClaimed {
			*m = m.With(before, event.MarkClaim, event.MarkStateLabel, event.MarkScaleDown)
		}
	}),
	undoes("uncordons", func(_ event.Marks, m *event.Marks) { m.Cordoned = false }),
	undoes("puts the request back", func(before event.Marks, m *event.Marks) {
		if before.Requested != "" {
			m.Requested = before.Requested
		}
	}),
	{Name: "a controller removes the finalizer", Undo: func(w *World, c *event.Command) {
		if r := w.Cluster.Rollout(c.Rollout); r != nil && c.Action == event.AddFinalizer && !r.Deleting {
			w.Cluster.DropFinalizer(r)
		}
	}},
	{Name: "a controller removes instructions and Jobs", Undo: func(w *World, c *event.Command) {
		if n := w.Cluster.Node(c.Node.Name); n != nil && (c.Action == event.CreateJob || c.Patch != nil && c.Patch.To.Agent != c.Patch.From.Agent) {
			w.removeInstructions(n)
		}
	}},
}

// SetNeighbour replaces the neighbour. The zero Neighbour does nothing.
func (w *World) SetNeighbour(n Neighbour) {
	w.neighbour, w.Cluster.Admission = n, n.Admission
	w.checker.AdmissionChanged()
	if n.Name != "" {
		w.tracef("act", "from here on, %s", n.Name)
		w.cover(n.Name)
	}
}

// neighbourSees lets a controller react to a write that has landed.
func (w *World) neighbourSees(c *event.Command) {
	if name := w.neighbour.Name; w.neighbour.Undo != nil {
		w.clock.After(w.random.Between(ms, model.Pick(w.random, 20*ms, 3*time.Second)), func() {
			if w.neighbour.Name == name {
				w.neighbour.Undo(w, c)
			}
		})
	}
}

// maybeAddNeighbour has a neighbour come in some seeds, at the start or in the middle of a run. Some leave again while the faults last.
func (s *scenario) maybeAddNeighbour() {
	if s.healthy || !s.random.Chance(0.2) {
		return
	}
	neighbour := model.Pick(s.random, Neighbours...)
	if neighbour.NeedsJournal {
		s.needsJournal = true
		delete(s.Faults, LostJournal)
		delete(s.Faults, OlderJournal)
	}
	s.later(0, model.Pick(s.random, ms, 40*time.Second), func() {
		s.SetNeighbour(neighbour)
		if s.random.Chance(0.25) {
			s.later(0, time.Minute, func() { s.SetNeighbour(Neighbour{}) })
		}
	})
}

const (
	// settleTime lets the work that can still be done come to an end, and backoffs grow.
	settleTime   = 3 * time.Minute
	measuredTime = 5 * time.Minute
)

// WatchWhileBlocked lets time pass in which nobody removes what blocks the rollouts, and checks that rollbook keeps quiet.
func (w *World) WatchWhileBlocked() {
	w.Wait(settleTime)
	requests, events := w.requests, w.result.Events
	w.Wait(measuredTime)
	w.checker.CheckQuiet(check.Activity{Requests: w.requests - requests, Events: w.result.Events - events, Over: measuredTime})
	w.cover("watched while blocked")
}

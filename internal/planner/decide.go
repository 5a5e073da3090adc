package planner

import (
	"maps"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/admit"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// Recorder adds an event to the journal, and must fold it into the state before it returns.
// cause is the sequence of the fact that led to the event.
type Recorder func(cause uint64, b event.Body)

// pass is one call of Decide.
type pass struct {
	*Planner
	s      *state.State
	record Recorder
	// visits holds the latest visit to each node that this pass has looked at.
	visits map[string]*visit
}

// Decide records the decisions and commands that follow from the state.
// It returns when to call it again even if no fact has come, or 0.
func (p *Planner) Decide(s *state.State, record Recorder) event.Steady {
	d := &pass{Planner: p, s: s, record: record, visits: map[string]*visit{}}
	if !s.Synced() {
		d.reportForbiddenKinds()
		return 0
	}
	for name, at := range p.wakes {
		if at <= s.Steady {
			p.markDirty(name)
		}
	}
	if p.allDirty || len(p.rollouts) > 0 && p.hostedVersion != s.HostedVersion() {
		d.resolveRollouts()
	} else if len(p.dirty) == 0 {
		return p.nextWake()
	}
	delete(p.wakes, noNode)

	// First the rows. A node that starts can fill its wave or change whose turn it is, so this may repeat.
	d.repeat(event.AdmissionLoop, noNode, func() bool {
		d.reconcileDirty()
		return d.admitAll() && slices.ContainsFunc(p.rollouts, func(r *Rollout) bool { return r.Spec.Ordered() })
	})
	// Then the commands. They come after all rows, so that a node which fails in this batch stops the upgrade of another.
	for _, name := range slices.Sorted(maps.Keys(d.visits)) {
		d.issueNodeCommands(name)
	}
	d.issueRolloutCommands()
	for _, r := range p.rollouts {
		d.recordStatus(r)
	}
	return p.nextWake()
}

// reconcileDirty visits the dirty nodes. It repeats until no rollout's conditions change, because one node's failure can halt the others.
func (d *pass) reconcileDirty() {
	d.repeat(event.ConditionsLoop, noNode, func() bool {
		delete(d.dirty, noNode)
		for _, name := range slices.Sorted(maps.Keys(d.dirty)) {
			d.visitNode(name, d.dirty[name])
		}
		// A new map, because a cleared one would stay as large as the fleet, and be as slow to walk.
		d.dirty = map[string]uint64{}
		for _, r := range d.rollouts {
			d.wakeAt(noNode, r.AdvanceWaves(d.s))
			if r.UpdateConditions(d.s) {
				for row := range d.s.Progress.In(r.Name) {
					d.markDirty(row.Node)
				}
			}
		}
		return len(d.dirty) > 0
	})
}

// maxIterations bounds how often decisions react to each other in one pass, so that a bug cannot fill the disk.
const maxIterations = 8

// repeat runs a loop's body for as long as that returns true, and records it if the bound ends the loop instead.
func (d *pass) repeat(loop event.Loop, name string, body func() (again bool)) {
	for range maxIterations {
		if !body() {
			return
		}
	}
	d.record(d.cause, &event.LoopLimit{Loop: loop, Node: name})
}

// admitAll goes round the rollouts until none starts a node, and reports whether any did.
// One rollout's start changes what the others wait for, and may let them share its drain.
func (d *pass) admitAll() (started bool) {
	for i, idle := 0, 0; idle < len(d.rollouts); i++ {
		if d.admit(d.rollouts[i%len(d.rollouts)]) {
			idle, started = 0, true
		}
		idle++
	}
	return started
}

// admit starts nodes for as long as the rollout's limits allow, and reports whether it started any.
func (d *pass) admit(r *Rollout) (started bool) {
	if !r.queue.IsOpen(r.Rollout) {
		return false
	}
	checker := admit.NewChecker(d.s, r.Tracker)
	for next := r.queue.Choose(checker); next != nil; next = r.queue.Choose(checker) {
		checker.CountStart(next.Key)
		d.start(r, *next)
		started = true
	}
	return started
}

// Assessment is a rollout, and what each of its nodes should be like.
type Assessment struct {
	*Rollout
	// Nodes are by name.
	Nodes []*node.Desired
}

// Assess visits every node as Decide does, but starts none and issues no command. The state is of no use to Decide afterwards.
func Assess(s *state.State, record Recorder) (all []Assessment) {
	d := &pass{Planner: New(), s: s, record: record, visits: map[string]*visit{}}
	d.resolveRollouts()
	d.reconcileDirty()
	for i, r := range d.rollouts {
		a := Assessment{Rollout: r}
		for row := range s.Progress.In(r.Name) {
			a.Nodes = append(a.Nodes, d.visits[row.Node].desired[i])
		}
		all = append(all, a)
	}
	return all
}

package planner

import (
	"maps"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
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
	return newPass(p, s, record).decide()
}

func newPass(p *Planner, s *state.State, record Recorder) *pass {
	return &pass{Planner: p, s: s, record: record, visits: map[string]*visit{}}
}

func (p *pass) decide() event.Steady {
	if !p.s.Synced() {
		p.reportForbiddenKinds()
		return 0
	}
	p.dropStaleWatches()
	for _, due := range p.wakes.due(p.s.Steady) {
		p.markDirty(due.name)
	}
	if len(p.disruptions.wakes.due(p.s.Steady)) > 0 {
		p.markDirty(noNode)
	}
	p.markNodesOfPDBs()
	// First the targets. The last control-plane node to go, or the first to come, changes which version limits a kubelet.
	p.allDirty = p.allDirty || len(p.rollouts) > 0 && p.hostedVersion != p.s.HostedVersion()
	if p.allDirty || p.unresolved {
		p.resolveRollouts()
	} else if len(p.dirty) == 0 {
		return p.nextWake()
	}
	p.wakes.set(noNode, 0)
	p.followDisruptions()

	// Then the rows, and which nodes start. With waves, topology or gangs, a start can change whose turn it is, so this repeats.
	// A start can also end another rollout's halt, since a failed node that is claimed for a hold no longer counts against maxFailed.
	p.repeat(event.AdmissionLoop, noNode, func() bool {
		p.reconcileDirty()
		return p.admitAll() && slices.ContainsFunc(p.rollouts, func(r *Rollout) bool {
			return r.Spec.HasWavesOrTopology() || r.Spec.HasGangs() || r.Conditions.Halt != event.NoReason
		})
	})
	// Then the commands. They come after all rows, so that a node which fails in this batch stops the upgrade of another.
	for _, name := range slices.Sorted(maps.Keys(p.visits)) {
		p.issueNodeCommands(name)
	}
	// A node that has just got a patch cannot start for now, so another may need to be prepared instead.
	for _, r := range p.rollouts {
		p.prepareNext(r)
	}
	p.issueRolloutCommands()
	// Last, each rollout's phase.
	for _, r := range p.rollouts {
		p.recordStatus(r)
	}
	p.followDisruptions()
	return p.nextWake()
}

func (p *pass) nextWake() event.Steady { return earlier(p.wakes.first(), p.disruptions.wakes.first()) }

// reconcileDirty visits the dirty nodes, and then advances the waves.
// It repeats until no rollout's conditions change, because one node's failure can halt the others.
func (p *pass) reconcileDirty() {
	p.repeat(event.ConditionsLoop, noNode, func() bool {
		// A new map, because a cleared one would stay as large as the fleet, and be as slow to walk.
		dirty := p.dirty
		p.dirty = map[string]uint64{}
		delete(dirty, noNode)
		for _, name := range p.visitOrder(dirty) {
			p.visitNode(name, dirty[name])
		}
		for _, r := range p.rollouts {
			p.wakes.add(noNode, r.AdvanceWaves(p.s))
			if r.UpdateConditions(p.s) {
				for row := range p.s.Progress.In(r.Name) {
					p.markDirty(row.Node)
				}
			}
		}
		return len(p.dirty) > 0
	})
}

// visitOrder is by name. If there are gangs, claimed nodes go last, so that they see which of the others have joined theirs.
func (p *pass) visitOrder(dirty map[string]uint64) []string {
	names := slices.Sorted(maps.Keys(dirty))
	if !slices.ContainsFunc(p.rollouts, func(r *Rollout) bool { return r.Spec.HasGangs() }) {
		return names
	}
	var unclaimed, claimed []string
	for _, name := range names {
		if n := p.s.Node(name); n != nil && n.Marks.Claim != nil {
			claimed = append(claimed, name)
		} else {
			unclaimed = append(unclaimed, name)
		}
	}
	return append(unclaimed, claimed...)
}

// maxIterations bounds how often decisions react to each other in one pass, so that a bug cannot fill the disk.
const maxIterations = 8

// repeat runs a loop's body for as long as that returns true, and records it if the bound ends the loop instead.
func (p *pass) repeat(loop event.Loop, name string, body func() (again bool)) {
	for range maxIterations {
		if !body() {
			return
		}
	}
	p.record(p.cause, &event.LoopLimit{Loop: loop, Node: name})
}

// Assessment is a rollout, and what each of its nodes should be like.
type Assessment struct {
	*Rollout
	// Nodes are by name.
	Nodes []*node.Desired
}

// Assess visits every node as Decide does, but starts none and issues no command. The state is of no use to Decide afterwards.
func Assess(s *state.State, record Recorder) (all []Assessment) {
	p := newPass(New(), s, record)
	p.resolveRollouts()
	p.reconcileDirty()
	for i, r := range p.rollouts {
		a := Assessment{Rollout: r}
		for row := range s.Progress.In(r.Name) {
			a.Nodes = append(a.Nodes, p.visits[row.Node].desired[i])
		}
		all = append(all, a)
	}
	return all
}

package audit

import (
	"maps"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// rollout is the audit's state for one rollout name. It survives if the rollout is deleted and created again.
type rollout struct {
	cluster *cluster
	name    string
	// Rollout is nil while no rollout has this name.
	*event.Rollout
	runs []*event.Run
	// begunInSnapshot and endedInSnapshot are the numbers of the last runs whose beginning, and whose end, retention has dropped.
	begunInSnapshot, endedInSnapshot int

	status   event.RolloutStatus
	progress map[string]*nodeProgress
	window   *event.WindowState
	// gates is the last CheckGates command in which all gates passed, and passed is when.
	gates   *event.Command
	passed  event.Time
	answers map[string]*event.GateAnswer
	wave    wave
	abort   abort
	// pausedAt is when the rollout was last paused, by runningTime.
	pausedAt event.Time
	// names are the names that the current target has had.
	names []string
	// started are the nodes that were started under oneAtATime for this target. domain is the domain of the last one.
	started map[string]bool
	domain  domain

	// sets and counts are caches, and nil when they must be computed again.
	sets   []selectedSet
	counts *nodeCounts
}

// nodeProgress is the last decision about a node, and what is remembered from earlier ones.
type nodeProgress struct {
	*event.Progress
	// failed is set from a failure until the node is healthy. onTarget is set if the node already
	// had the target when it last waited.
	failed, onTarget bool
	// turnSequence is the sequence of the decision that gave the node its turn.
	turnSequence uint64
}

// selectedSet is a DaemonSet that the rollout selects, and the index of its group.
type selectedSet struct {
	*event.DaemonSet
	group int
}

func (c *cluster) rollout(name string) *rollout {
	r := c.rollouts[name]
	if r == nil {
		r = &rollout{cluster: c, name: name, progress: map[string]*nodeProgress{}, started: map[string]bool{}, answers: map[string]*event.GateAnswer{}}
		c.rollouts[name] = r
	}
	return r
}

// rolloutOf returns a holder's rollout, or nil if that has been deleted.
func (c *cluster) rolloutOf(h *event.Holder) *rollout {
	if r := c.rollouts[h.Rollout]; r != nil && r.Rollout != nil && r.UID == h.UID {
		return r
	}
	return nil
}

func (r *rollout) apply(fact *event.Rollout) {
	if fact != nil && fact.Spec.Paused && (r.Rollout == nil || !r.Spec.Paused) {
		r.pausedAt = r.cluster.runningTime()
	}
	r.Rollout, r.sets, r.counts = fact, nil, nil
	if fact == nil || len(fact.Spec.Topology) == 0 {
		clear(r.started)
	}
	// A rollout with neither waves nor topology records no turns, so waves that are added later start empty.
	if fact == nil || !fact.Spec.HasWavesOrTopology() {
		r.wave = wave{}
	}
}

func (r *rollout) run() *event.Run {
	if len(r.runs) == 0 {
		return &event.Run{}
	}
	return r.runs[len(r.runs)-1]
}

func (r *rollout) markStale(node string) {
	if r.counts != nil {
		r.counts.stale[node] = struct{}{}
	}
}

func (r *rollout) forget(node string) {
	delete(r.progress, node)
	delete(r.wave.nodes, node)
	delete(r.started, node)
	r.markStale(node)
}

func (r *rollout) applyProgress(p *event.Progress) {
	was := r.progress[p.Node]
	if was == nil {
		was = &nodeProgress{Progress: &event.Progress{}}
		r.progress[p.Node] = was
	}
	// A skipped node is Failed without counting as such.
	was.failed = (p.Failed || p.Phase == event.Failed) && (was.failed || p.Phase == event.Failed || r.cluster.restoring)
	if p.Phase == event.Pending || p.Phase == event.Deferred {
		was.onTarget = p.OnTarget
		delete(r.wave.nodes, p.Node)
		delete(r.started, p.Node)
	}
	if (p.Phase == event.Failed || p.Reason.Code == event.Skipped) && r.mayGiveUpPlace(p.Node) {
		delete(r.wave.nodes, p.Node)
	}
	if p.Turn.Digest != was.Turn.Digest {
		was.turnSequence = r.cluster.now.Sequence
	}
	was.Progress = p
	r.markStale(p.Node)
}

func (r *rollout) applyRun(run *event.Run) {
	if r.run().Number == run.Number && len(r.runs) > 0 {
		r.runs = r.runs[:len(r.runs)-1]
	}
	r.runs = append(r.runs, run)
	if r.cluster.restoring {
		r.begunInSnapshot, r.endedInSnapshot = run.Number, run.Number-oneIf(run.Outcome == "")
	}
}

// selectedSets returns the rollout's DaemonSets.
func (r *rollout) selectedSets() []selectedSet {
	if r.sets != nil {
		return r.sets
	}
	r.sets = []selectedSet{}
	for _, uid := range slices.Sorted(maps.Keys(r.cluster.daemonSets)) {
		ds := r.cluster.daemonSets[uid]
		group := slices.IndexFunc(r.Spec.Groups, func(g event.Group) bool {
			return g.Namespace == ds.Namespace && (slices.Contains(g.Names, ds.Name) || g.Selector.Matches(ds.Labels))
		})
		if group >= 0 && !ds.Deleting {
			r.sets = append(r.sets, selectedSet{ds, group})
		}
	}
	return r.sets
}

// ownerOf returns the selected DaemonSet that owns the pod, or nil.
func (r *rollout) ownerOf(p *pod) *selectedSet {
	sets := r.selectedSets()
	if at := slices.IndexFunc(sets, func(s selectedSet) bool { return s.UID == p.DaemonSet }); at >= 0 {
		return &sets[at]
	}
	return nil
}

// orphanGroup returns the pod's group if the pod belongs to the rollout and its owner is gone. Otherwise it returns -1.
func (r *rollout) orphanGroup(p *pod) int {
	if p.Finished || p.Controller != "" && p.DaemonSet == "" {
		return -1
	}
	if owner := r.cluster.daemonSets[p.DaemonSet]; owner != nil && !owner.Deleting {
		return -1
	}
	return r.groupOf(p)
}

// groupOf returns the pod's group according to the last decision about its node, or -1.
func (r *rollout) groupOf(p *pod) int {
	if progress := r.progress[p.Node]; progress != nil {
		if at := slices.IndexFunc(progress.Members, func(m event.Member) bool { return m.Pod == p.UID }); at >= 0 {
			return progress.Members[at].Group
		}
	}
	return -1
}

func (r *rollout) selects(n *node) bool {
	return r.Spec.NodeSelector.Matches(n.Labels) && (r.appliesTo(n) ||
		n.has(func(p *pod) bool { return !p.Finished && r.ownerOf(p) != nil || r.orphanGroup(p) >= 0 }))
}

// appliesTo reports whether the rollout has something to do on the node, regardless of the pods that are
// there. Under KubeletRules, a node that was in the rollout when it went down stays in it, whatever taints it gets.
func (r *rollout) appliesTo(n *node) bool {
	wentDown := r.cluster.rules >= event.KubeletRules && !n.Ready && r.progress[n.Name] != nil
	return r.Spec.Version != nil || r.holdsNodes() ||
		slices.ContainsFunc(r.selectedSets(), func(s selectedSet) bool {
			return s.shouldHavePod(n, r.cluster.rules) || wentDown && s.Placement.Selects(n.Node)
		})
}

// shouldHavePod reports whether the node should have a pod of the DaemonSet. Under KubeletRules,
// the taints of an outage are ignored.
func (s selectedSet) shouldHavePod(n *node, rules event.Rules) bool {
	if rules >= event.KubeletRules {
		return s.Placement.FitsWhenUp(n.Node)
	}
	return s.WouldSchedule(n.Node)
}

// missingDaemonSet returns a selected DaemonSet that should have a Ready pod on the node but has none, or nil.
func (r *rollout) missingDaemonSet(n *node, rules event.Rules) *event.DaemonSet {
	for _, s := range r.selectedSets() {
		expected := s.shouldHavePod(n, rules) ||
			s.Placement.Selects(n.Node) && n.has(func(p *pod) bool { return p.DaemonSet == s.UID && !p.Terminating && !p.Finished })
		if expected && !n.has(func(p *pod) bool { return p.Serving() && (p.DaemonSet == s.UID || r.orphanGroup(p) == s.group) }) {
			return s.DaemonSet
		}
	}
	return nil
}

// askedBy returns who set the current target, and when. It looks at earlier runs too, because a later run to
// the same target names no one.
func (r *rollout) askedBy() (manager string, at event.Time) {
	for _, run := range slices.Backward(r.runs) {
		if run.Target.Name != r.run().Target.Name {
			break
		}
		if run.Manager != "" {
			return run.Manager, run.Started
		}
	}
	return "", 0
}

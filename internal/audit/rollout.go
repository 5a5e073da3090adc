package audit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// rollout is all that has gone by one name.
type rollout struct {
	name string
	// Rollout is nil while none has the name.
	*event.Rollout
	runs     []*event.Run
	standing event.RolloutStatus
	rows     map[string]*row
	opening  *event.WindowState
	// gates is the last check that they all passed, at passed.
	gates   *event.Command
	passed  event.Time
	answers map[string]*event.GateAnswer
	wave    wave
	// names are those that the present target has had.
	names []string
	// started are the nodes that took a turn under oneAtATime for this target, and domain is the last one's.
	started map[string]bool
	domain  domain

	// sets and census are nil until they are needed again.
	sets   []set
	census *census
}

// row is the last decision on a node, with what the earlier ones said of it.
type row struct {
	*event.Progress
	// failed is set from a failure until the node is healthy, and onTarget if it last waited with nothing new to get.
	failed, onTarget bool
	// turned is the sequence of the decision that gave the node its turn.
	turned uint64
}

// set is a selected DaemonSet.
type set struct {
	*event.DaemonSet
	group int
}

func (a *Auditor) rollout(name string) *rollout {
	r := a.rollouts[name]
	if r == nil {
		r = &rollout{name: name, rows: map[string]*row{}, started: map[string]bool{}, answers: map[string]*event.GateAnswer{}}
		a.rollouts[name] = r
	}
	return r
}

// holding returns the rollout behind a holder, or nil if that is gone.
func (a *Auditor) holding(h *event.Holder) *rollout {
	if r := a.rollouts[h.Rollout]; r != nil && r.Rollout != nil && r.UID == h.UID {
		return r
	}
	return nil
}

func (r *rollout) see(fact *event.Rollout) {
	r.Rollout, r.sets, r.census = fact, nil, nil
	if fact == nil || len(fact.Spec.Topology) == 0 {
		clear(r.started)
	}
	// A rollout with neither keeps no turns, so waves that are added later begin empty.
	if fact == nil || !fact.Spec.Ordered() {
		r.wave = wave{}
	}
}

func (r *rollout) run() *event.Run {
	if len(r.runs) == 0 {
		return &event.Run{}
	}
	return r.runs[len(r.runs)-1]
}

func (r *rollout) touch(node string) {
	if r.census != nil {
		r.census.stale[node] = struct{}{}
	}
}

func (r *rollout) forget(node string) {
	delete(r.rows, node)
	delete(r.wave.nodes, node)
	delete(r.started, node)
	r.touch(node)
}

func (a *Auditor) seeProgress(p *event.Progress) {
	r := a.rollout(p.Rollout)
	was := r.rows[p.Node]
	if was == nil {
		was = &row{Progress: &event.Progress{}}
		r.rows[p.Node] = was
	}
	a.about(r, p.Node).check(Explained, when(p.Phase != event.Current && p.Reason.Code == "", "the node is not Current, and has no reason"))
	a.judgeEndOfWait(r, was.Progress, p)
	was.failed = p.Failed && (was.failed || p.Phase == event.Failed || a.restoring)
	if p.Phase == event.Pending || p.Phase == event.Deferred {
		was.onTarget = p.OnTarget
		delete(r.wave.nodes, p.Node)
		delete(r.started, p.Node)
	}
	if p.Turn.Digest != was.Turn.Digest {
		was.turned = a.now.Sequence
	}
	was.Progress = p
	r.touch(p.Node)
}

func (a *Auditor) seeRun(run *event.Run) {
	r := a.rollout(run.Rollout)
	if r.run().Number == run.Number && len(r.runs) > 0 {
		r.runs = r.runs[:len(r.runs)-1]
	}
	r.runs = append(r.runs, run)
	if run.Outcome != event.RunComplete || r.Rollout == nil || a.restoring {
		return
	}
	held := ""
	for name, n := range a.nodes {
		if n.Node != nil && n.Marks.Claim.Holder(r.UID) != nil {
			held = max(held, name)
		}
	}
	a.about(r, held).check(Progress, when(held != "", "the run was called Complete while it held the node"))
}

// selected returns the rollout's DaemonSets.
func (a *Auditor) selected(r *rollout) []set {
	if r.sets != nil {
		return r.sets
	}
	r.sets = []set{}
	for _, uid := range slices.Sorted(maps.Keys(a.daemonSets)) {
		ds := a.daemonSets[uid]
		group := slices.IndexFunc(r.Spec.Groups, func(g event.Group) bool {
			return g.Namespace == ds.Namespace && (slices.Contains(g.Names, ds.Name) || g.Selector.Matches(ds.Labels))
		})
		if group >= 0 && !ds.Deleting {
			r.sets = append(r.sets, set{ds, group})
		}
	}
	return r.sets
}

// ownerOf returns the selected DaemonSet that has the pod, or nil.
func (a *Auditor) ownerOf(r *rollout, p *pod) *set {
	sets := a.selected(r)
	if at := slices.IndexFunc(sets, func(s set) bool { return s.UID == p.DaemonSet }); at >= 0 {
		return &sets[at]
	}
	return nil
}

// orphanOf returns the group in which the rollout counts a pod that has no living owner, or -1.
func (a *Auditor) orphanOf(r *rollout, p *pod) int {
	if p.Finished || p.Controller != "" && p.DaemonSet == "" {
		return -1
	}
	if owner := a.daemonSets[p.DaemonSet]; owner != nil && !owner.Deleting {
		return -1
	}
	return r.groupOf(p)
}

// groupOf returns the group in which the last decision on the pod's node counted it, or -1.
func (r *rollout) groupOf(p *pod) int {
	if row := r.rows[p.Node]; row != nil {
		if at := slices.IndexFunc(row.Members, func(m event.Member) bool { return m.Pod == p.UID }); at >= 0 {
			return row.Members[at].Group
		}
	}
	return -1
}

func (a *Auditor) selects(r *rollout, n *node) bool {
	return r.Spec.NodeSelector.Matches(n.Labels) && (a.meantFor(r, n) ||
		n.has(func(p *pod) bool { return !p.Finished && a.ownerOf(r, p) != nil || a.orphanOf(r, p) >= 0 }))
}

// meantFor reports whether the rollout has something to put on the node, whatever pods are there.
// Under KubeletRules no taint takes a node out that was in the rollout when it went down.
func (a *Auditor) meantFor(r *rollout, n *node) bool {
	wentDown := a.rules >= event.KubeletRules && !n.Ready && r.rows[n.Name] != nil
	return r.Spec.Version != nil ||
		slices.ContainsFunc(a.selected(r), func(s set) bool { return s.owesPod(n, a.rules) || wentDown && s.Placement.Selects(n.Node) })
}

// owesPod reports whether the node should have a pod of the DaemonSet. Under KubeletRules an outage's taints do not change that.
func (s set) owesPod(n *node, rules event.Rules) bool {
	if rules >= event.KubeletRules {
		return s.Placement.Wants(n.Node)
	}
	return s.Places(n.Node)
}

// unserved returns a DaemonSet of the rollout's that should have a Ready pod on the node and has none, or nil.
func (a *Auditor) unserved(r *rollout, n *node, rules event.Rules) *event.DaemonSet {
	for _, s := range a.selected(r) {
		expected := s.owesPod(n, rules) ||
			s.Placement.Selects(n.Node) && n.has(func(p *pod) bool { return p.DaemonSet == s.UID && !p.Terminating && !p.Finished })
		if expected && !n.has(func(p *pod) bool { return p.Serving() && (p.DaemonSet == s.UID || a.orphanOf(r, p) == s.group) }) {
			return s.DaemonSet
		}
	}
	return nil
}

// askedBy returns who set the present target. A later run to the same target names no one.
func (r *rollout) askedBy() (manager string) {
	for _, run := range slices.Backward(r.runs) {
		if run.Target.Name != r.run().Target.Name {
			break
		}
		manager = cmp.Or(manager, run.Manager)
	}
	return manager
}

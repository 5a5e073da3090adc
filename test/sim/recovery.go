package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// recover stops the faults and removes the blockers. It goes by the truth, and
// touches nothing of rollbook's: what it does not mend, rollbook has to get over alone.
func (s *story) recover() {
	s.tracef("act", "faults stop")
	s.over, s.onWrite, s.Cluster.Sluggish = true, nil, false
	clear(s.Faults)
	// Blockers often outlast the timeouts, and a migration or a recreated node may be under way.
	s.Wait(model.Pick(s.dice, 20*time.Second, 20*time.Second, 4*time.Minute))
	s.tracef("act", "blockers stop")
	s.mendPace()
	s.mendNodes()
	s.mendPods()
	s.mendSpecs()
	s.mendVersions()
	s.Rest()
	for range 30 * len(s.Cluster.Nodes) {
		if s.checker.Violation() != nil || !s.doWhatIsAsked() {
			return
		}
		s.Rest()
	}
}

func (s *story) mendNodes() {
	for _, n := range s.Cluster.Nodes {
		n.Full, n.NoRegistry, n.UnmountHangs, n.Damage = false, false, false, ""
		if n.Sick || !n.Ready || n.Leaving || n.Marks.KeepCordoned || n.Marks.Skip || slices.Contains(n.Taints, model.Dedicated) {
			s.Cluster.EditNode(n, func() {
				n.Sick, n.Ready, n.Leaving, n.Marks.KeepCordoned = false, n.Up(), false, false
				n.Marks.Skip = n.Marks.Skip && n.Marks.Claim == nil && s.dice.Chance(0.5)
				n.SetTaint(model.Dedicated, false)
			})
		}
	}
}

func (s *story) mendPods() {
	c := s.Cluster
	for _, p := range c.Pods {
		p.Broken, p.FailsProbe, p.Stuck, p.StuckUnmounting = false, false, false, false
		if p.App == "batch" && !p.Finished {
			c.Finish(p)
		}
		if p.Orphan() && badImage(p.Template) {
			c.Terminate(p)
		}
	}
	for _, w := range c.Workloads {
		if w.Node != "" || w.EmptyDir || w.Controller == model.Bare {
			c.DeleteWorkload(w)
		}
	}
	var protected []*model.Workload
	for _, b := range c.Budgets {
		if slices.Contains(protected, b.Workload) {
			c.DeleteBudget(b)
		}
		// On so few nodes, a pod that was evicted may have nowhere to go.
		b.MaxUnavailable, protected = b.Workload.Replicas, append(protected, b.Workload)
	}
	c.Stir()
}

func badImage(t model.Template) bool {
	return t.Image == model.Crashing || t.Image == model.Unpullable || t.Image == model.Misnamed
}

func (s *story) mendSpecs() {
	c := s.Cluster
	for _, ds := range c.DaemonSets {
		ds.Refused, ds.Exclusive = false, false
		if badImage(ds.Spec) {
			s.setImage(ds, model.Pick(s.dice, "v1", "v"+s.next()))
		}
	}
	for _, r := range c.Rollouts {
		if r.Name == rivalName {
			c.DeleteRollout(r, false)
		} else if r.Spec.Paused {
			c.EditRollout(r, func(spec *event.Spec) { spec.Paused = false })
		}
	}
}

// doWhatIsAsked does one thing that rollbook rightly leaves to a person, and reports whether there was any.
func (s *story) doWhatIsAsked() bool {
	return s.steer() || s.deleteStrays() || s.retryContested() || s.restoreSuccessor() || s.liftCordon() ||
		s.replaceBrokenDaemon() || s.retryFailed() || s.makeRoom() || s.freeBudget() || s.drainAwaited()
}

func (s *story) deleteStrays() bool {
	strays := model.Where(s.Cluster.Pods, s.isStray)
	if len(strays) == 0 || !s.unfinished() {
		return false
	}
	s.tracef("act", "a person deletes the orphans that no rollout will replace")
	for _, p := range strays {
		s.Cluster.Terminate(p)
	}
	return true
}

func (s *story) retryContested() bool {
	for row := range s.View().Progress.All() {
		r, held := s.Cluster.Rollout(row.Rollout), row.FailedDrain
		if r != nil && held.Reason.Code == event.CordonContested && held.Generation == r.Generation && s.checker.Lifts(row.NodeUID) > 0 {
			s.tracef("act", "a person edits %s to try %s again", r.Name, row.Node)
			s.Cluster.EditRollout(r, func(*event.Spec) {})
			return true
		}
	}
	return false
}

// restoreSuccessor mends a migration that left a changed node without any DaemonSet.
func (s *story) restoreSuccessor() bool {
	for row := range s.View().Progress.All() {
		n := s.Cluster.Node(row.Node)
		// An adopted failure does not say what it waited for.
		if n == nil || row.Phase != event.Failed || row.Reason.Cause != event.NoSuccessor && row.Reason.Code != event.Adopted || s.pooled && row.Rollout == driverApp {
			continue
		}
		for _, ds := range s.Cluster.DaemonSets {
			if t := ds.Spec; ds.App == row.Rollout && !ds.Places(&n.Node) {
				s.tracef("act", "a person has %s select %s again", ds.Name, n.Name)
				t.Pool = ""
				s.setTemplate(ds, t)
				return true
			}
		}
	}
	return false
}

// liftCordon takes back an abandoned node, or one whose cordon may be using up a budget.
func (s *story) liftCordon() bool {
	for _, n := range s.Cluster.Nodes {
		if claim := n.Marks.Claim; n.Marks.Cordoned && (claim == nil && s.unfinished() || claim != nil && len(claim.Holders) == 0) {
			s.tracef("act", "a person uncordons %s", n.Name)
			s.Cluster.EditNode(n, func() { n.Marks.Cordoned = false })
			return true
		}
	}
	return false
}

// drainAwaited empties a node for mode WhenDrained, a failed one first.
func (s *story) drainAwaited() bool {
	var failed, waiting []*model.Node
	for row := range s.View().Progress.All() {
		n, r := s.Cluster.Node(row.Node), s.Cluster.Rollout(row.Rollout)
		switch {
		case n == nil || r == nil || r.Spec.Mode != event.WhenDrained || !s.occupied(n):
		case row.Phase == event.Failed:
			failed = append(failed, n)
		case row.Reason.Code == event.NotDrained && s.View().RolloutStatus(r.Name).Phase != event.Halted:
			waiting = append(waiting, n)
		}
	}
	// Any of them, or two whose turn it is not would be drained onto each other for ever.
	next := cmp.Or(model.Pick(s.dice, failed...), model.Pick(s.dice, waiting...))
	if next == nil {
		return false
	}
	s.tracef("act", "a person drains %s", next.Name)
	s.Cluster.EditNode(next, func() { next.Marks.Cordoned = true })
	s.evacuate(next)
	return true
}

// isStray reports whether the pod is an orphan that rollbook only observes, that lost its
// successor after the mark, or that it never saw under its DaemonSet and has no orphanSelector for.
func (s *story) isStray(p *model.Pod) bool {
	if !p.Orphan() {
		return false
	}
	r, row := s.Cluster.Rollout(p.App), s.View().Progress.Get(p.App, p.Node)
	if r == nil || row == nil || r.Spec.Mode == event.Observe {
		return true
	}
	if n := s.Cluster.Node(p.Node); row.Claimed && !slices.ContainsFunc(s.Cluster.DaemonSets, func(ds *model.DaemonSet) bool {
		return ds.App == p.App && n != nil && ds.Places(&n.Node)
	}) {
		return true
	}
	group := r.Spec.Groups[len(r.Spec.Groups)-1]
	return group.OrphanSelector == nil && !slices.ContainsFunc(row.Members, func(m event.Member) bool { return m.Pod == p.UID })
}

func (s *story) occupied(n *model.Node) bool {
	return slices.ContainsFunc(s.Cluster.PodsOn(n.Name), func(p *model.Pod) bool { return p.Workload != nil && !p.Finished && !s.staysPut(p) })
}

// staysPut reports whether the pod is rollbook's own, and rollbook has not asked for it to be moved.
func (s *story) staysPut(p *model.Pod) bool {
	n := s.Cluster.Node(p.Node)
	return p.App == ownApp && n.Marks.Cordoned && !n.Marks.KeepOff
}

// unfinished reports whether a rollout has not ended.
func (s *story) unfinished() bool {
	for standing := range s.View().RolloutStatuses.All() {
		if standing.Phase != event.Complete {
			return true
		}
	}
	return false
}

// replaceBrokenDaemon deletes a pod that fails a node's version: one that a reboot has
// brought up from a bad template, or an orphan that keeps its DaemonSet's pod off the node.
func (s *story) replaceBrokenDaemon() bool {
	for row := range s.View().Progress.All() {
		if r := s.Cluster.Rollout(row.Rollout); r == nil || r.Spec.Version == nil || !row.Failed {
			continue
		}
		for _, p := range s.Cluster.PodsOn(row.Node) {
			inTheWay := p.Orphan() && slices.ContainsFunc(s.Cluster.Pods, func(next *model.Pod) bool { return next.App == p.App && next.Node == p.Node && next.Unbound })
			if (badImage(p.Template) || inTheWay) && !p.Terminating {
				s.tracef("act", "a person deletes %s, which fails %s", p.Name, row.Node)
				s.Cluster.Terminate(p)
				return true
			}
		}
	}
	return false
}

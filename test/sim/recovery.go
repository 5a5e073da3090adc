package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// removeBlockers stops the faults, and then plays an operator who removes what blocks the rollouts. It does not touch what
// rollbook has written, so rollbook has to recover from everything else by itself.
func (s *scenario) removeBlockers() {
	s.tracef("act", "faults stop")
	s.faultsStopped, s.onWrite, s.Cluster.SlowDaemonSetController = true, nil, false
	clear(s.Faults)
	// Blockers often outlast the timeouts, and a migration or a recreated node may be under way.
	s.Wait(model.Pick(s.random, 20*time.Second, 20*time.Second, 4*time.Minute))
	if s.neighbour.Name != "" || s.random.Chance(0.1) || s.hasNodeSetAside() {
		s.WatchWhileBlocked()
	}
	s.tracef("act", "blockers stop")
	s.SetNeighbour(Neighbour{})
	s.MissingCredentials = false
	s.Cluster.FixHooks()
	s.fixPacing()
	s.fixFreezes()
	s.endHolds()
	s.fixNodes()
	s.fixWorkloads()
	s.fixPods()
	s.fixSpecs()
	s.fixVersions()
	s.runAndPlaceHooks()
	for range 30 * len(s.Cluster.Nodes) {
		if s.checker.Violation() != nil || !s.doOperatorTask() {
			return
		}
		s.runAndPlaceHooks()
	}
}

func (s *scenario) fixNodes() {
	for _, n := range s.Cluster.Nodes {
		n.Full, n.NoRegistry, n.UnmountHangs, n.BootFailure = false, false, false, ""
		n.SlowRegistry, n.RefusesClaims = false, false
		if n.CrashesNewPods || !n.Ready || n.Leaving || n.Marks.KeepCordoned || n.Marks.Skip || slices.Contains(n.Taints, model.Dedicated) {
			s.Cluster.EditNode(n, func() {
				n.CrashesNewPods, n.Ready, n.Leaving, n.Marks.KeepCordoned = false, n.Up(), false, false
				n.Marks.Skip = n.Marks.Skip && n.Marks.Claim == nil && s.random.Chance(0.5)
				n.SetTaint(model.Dedicated, false)
			})
		}
	}
}

func (s *scenario) fixPods() {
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
	for _, b := range c.PDBs {
		if slices.Contains(protected, b.Workload) {
			c.DeletePDB(b)
		}
		// On so few nodes, a pod that was evicted may have nowhere to go.
		b.MaxUnavailable, protected = b.Workload.Replicas, append(protected, b.Workload)
	}
	c.Resync()
}

func badImage(t model.Template) bool {
	return t.Image == model.Crashing || t.Image == model.Unpullable || t.Image == model.InvalidImage
}

func (s *scenario) fixSpecs() {
	c := s.Cluster
	for _, ds := range c.DaemonSets {
		ds.Refused, ds.Exclusive = false, false
		if badImage(ds.Spec) {
			s.setImage(ds, model.Pick(s.random, "v1", "v"+s.nextSerial()))
		}
	}
	for _, r := range c.Rollouts {
		if r.Name == conflictingName {
			c.DeleteRollout(r, false)
		} else if r.Spec.Paused {
			c.EditRollout(r, func(spec *event.Spec) { spec.Paused = false })
		}
	}
}

// doOperatorTask does one thing that rollbook deliberately leaves to a person, and reports whether there was one.
func (s *scenario) doOperatorTask() bool {
	return s.endHolds() || s.deleteUnusableBudget() || s.unblockRollout() || s.unblockHooks() || s.unblockGang(event.GangTooLarge) || s.deleteLeftoverOrphans() || s.retryCordonContested() || s.restoreSuccessor() || s.uncordonNode() ||
		s.replaceBrokenDaemon() || s.retryFailed() || s.raiseLimits() || s.deleteBrokenPodsOfWaitingNode() || s.drainWaitingNode() ||
		s.failRestoredAgentStatus() || s.retryForOperatorPDB() || s.deleteUsedUpBudget() || s.unblockGang(event.GangBlocked) ||
		s.giveUpHold()
}

func (s *scenario) deleteLeftoverOrphans() bool {
	orphans := model.Where(s.Cluster.Pods, s.isLeftoverOrphan)
	if len(orphans) == 0 || !s.unfinished() {
		return false
	}
	s.tracef("act", "a person deletes the orphans that no rollout will replace")
	for _, p := range orphans {
		s.Cluster.Terminate(p)
	}
	return true
}

func (s *scenario) retryCordonContested() bool {
	for row := range s.View().Progress.All() {
		r, claimed := s.Cluster.Rollout(row.Rollout), row.FailedDrain
		if r != nil && claimed.Reason.Code == event.CordonContested && claimed.Generation == r.Generation && s.checker.Uncordons(row.NodeUID) > 0 {
			s.tracef("act", "a person edits %s to try %s again", r.Name, row.Node)
			s.Cluster.EditRollout(r, func(*event.Spec) {})
			return true
		}
	}
	return false
}

// restoreSuccessor fixes a migration that left a changed node without any DaemonSet.
func (s *scenario) restoreSuccessor() bool {
	for row := range s.View().Progress.All() {
		n := s.Cluster.Node(row.Node)
		if n == nil || row.Phase != event.Failed || s.driverPerPool && row.Rollout == driverApp {
			continue
		}
		// An adopted failure does not say what it waited for, nor does one from before the DaemonSet was deleted.
		if row.Reason.Cause != event.NoSuccessor && row.Reason.Code != event.Adopted && !s.replacedPodOfDeletedSet(n) {
			continue
		}
		for _, ds := range s.Cluster.DaemonSets {
			if t := ds.Spec; ds.App == row.Rollout && !ds.WouldSchedule(&n.Node) {
				s.tracef("act", "a person has %s select %s again", ds.Name, n.Name)
				t.Pool = ""
				s.setTemplate(ds, t)
				return true
			}
		}
	}
	return false
}

func (s *scenario) replacedPodOfDeletedSet(n *model.Node) bool {
	for _, h := range n.Marks.Claim.AllHolders() {
		for _, r := range h.Replacing {
			if !slices.ContainsFunc(s.Cluster.DaemonSets, func(ds *model.DaemonSet) bool { return ds.Name == r.DaemonSet }) {
				return true
			}
		}
	}
	return false
}

// uncordonNode uncordons an abandoned node, or one whose cordon may be using up a limit.
func (s *scenario) uncordonNode() bool {
	for _, n := range s.Cluster.Nodes {
		if claim := n.Marks.Claim; n.Marks.Cordoned && (claim == nil && s.unfinished() || claim != nil && len(claim.Holders) == 0) {
			s.tracef("act", "a person uncordons %s", n.Name)
			s.Cluster.EditNode(n, func() { n.Marks.Cordoned = false })
			return true
		}
	}
	return false
}

// drainWaitingNode empties a node for mode WhenDrained, a failed one first.
func (s *scenario) drainWaitingNode() bool {
	var failed, waiting []*model.Node
	for row := range s.View().Progress.All() {
		n, r := s.Cluster.Node(row.Node), s.Cluster.Rollout(row.Rollout)
		switch {
		case n == nil || r == nil || r.Spec.Mode != event.WhenDrained || !s.hasWorkloadPods(n):
		case row.Phase == event.Failed:
			failed = append(failed, n)
		case row.Reason.Code == event.NotDrained && s.View().RolloutStatus(r.Name).Phase != event.Halted:
			waiting = append(waiting, n)
		}
	}
	// The choice is random. With a fixed one, two nodes that may not start yet could be drained onto each other forever.
	next := cmp.Or(model.Pick(s.random, failed...), model.Pick(s.random, waiting...))
	if next == nil {
		return false
	}
	s.tracef("act", "a person drains %s", next.Name)
	s.Cluster.EditNode(next, func() { next.Marks.Cordoned = true })
	s.deleteWorkloadPods(next)
	return true
}

// isLeftoverOrphan reports whether the pod is an orphan that rollbook will not replace. That is so if the mode is Observe, if
// no DaemonSet selects the claimed node any more, or if rollbook never saw the pod under its DaemonSet and has no
// orphanSelector.
func (s *scenario) isLeftoverOrphan(p *model.Pod) bool {
	if !p.Orphan() {
		return false
	}
	r, row := s.Cluster.Rollout(p.App), s.View().Progress.Get(p.App, p.Node)
	if r == nil || row == nil || r.Spec.Mode == event.Observe {
		return true
	}
	if n := s.Cluster.Node(p.Node); row.Claimed && !slices.ContainsFunc(s.Cluster.DaemonSets, func(ds *model.DaemonSet) bool {
		return ds.App == p.App && n != nil && ds.WouldSchedule(&n.Node)
	}) {
		return true
	}
	group := r.Spec.Groups[len(r.Spec.Groups)-1]
	return group.OrphanSelector == nil && !slices.ContainsFunc(row.Members, func(m event.Member) bool { return m.Pod == p.UID })
}

func (s *scenario) hasWorkloadPods(n *model.Node) bool {
	return slices.ContainsFunc(s.Cluster.PodsOn(n.Name), func(p *model.Pod) bool { return p.Workload != nil && !p.Finished && !s.ownPodStays(p) })
}

// ownPodStays reports whether the pod is rollbook's own, and rollbook has not asked for it to be moved.
func (s *scenario) ownPodStays(p *model.Pod) bool {
	n := s.Cluster.Node(p.Node)
	return p.App == ownApp && n.Marks.Cordoned && !n.Marks.KeepOff
}

// unfinished reports whether a rollout has not ended.
func (s *scenario) unfinished() bool {
	for status := range s.View().RolloutStatuses.All() {
		if status.Phase != event.Complete {
			return true
		}
	}
	return false
}

// replaceBrokenDaemon deletes a pod that makes a node fail its version upgrade or its hold: one that a reboot has started from a bad
// template, or an orphan that keeps its DaemonSet's pod off the node.
func (s *scenario) replaceBrokenDaemon() bool {
	for row := range s.View().Progress.All() {
		if r := s.Cluster.Rollout(row.Rollout); r == nil || r.Spec.Groups != nil || !row.Failed {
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

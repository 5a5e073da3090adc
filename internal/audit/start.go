package audit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// start is one rollout beginning work on a node. A patch has several if rollouts share a drain.
type start struct {
	subject
	rollout *rollout
	node    *node
	holder  *event.Holder
	// repair and slotless are set if the claim says so and the facts agree.
	repair, slotless bool
	// joint is set if several rollouts start the node in one patch, and maxUnavailable
	// allows it in at least one of them.
	joint bool
	// set has the node, and the others that the rollout starts in this batch and that gangs tie to it.
	set []*node
}

func (l *commandLog) startsOf(c *event.Command) (starts []start) {
	n, to := l.nodes[c.Node.Name], c.Patch.To.Claim
	if to == nil {
		return nil
	}
	for i := range to.Holders {
		h := &to.Holders[i]
		before := n.Marks.Claim.Holder(h.UID)
		if !inProgress(h) || inProgress(before) || adoptsHold(n.Marks.Claim, to, h) {
			continue
		}
		r := l.rolloutOf(h)
		if r == nil {
			l.aboutCommand(h.Rollout, c).check(Budget, "the node was started for a rollout that did not exist")
			continue
		}
		progress := r.progress[n.Name]
		starts = append(starts, start{
			subject: l.aboutCommand(h.Rollout, c), rollout: r, node: n, holder: h,
			repair:   h.Repair && (before != nil || progress != nil && progress.failed),
			slotless: h.DrainedByOthers && r.Spec.Mode == event.WhenDrained && n.cordonedByOthers(),
		})
	}
	return starts
}

// adoptsHold reports whether a holder takes over a deleted rollout's hold. The node is out already, and that is no start.
func adoptsHold(from, to *event.Claim, h *event.Holder) bool {
	return h.Hold != nil && from != nil && slices.ContainsFunc(from.Abandoned, func(left event.Holder) bool {
		return left.Hold != nil && inProgress(&left) && !abandons(to, left.UID)
	})
}

// checkStarts checks each start in a batch's patches. It uses the state from before the batch, plus
// the same rollout's earlier starts in the batch or, for a NodeBudget, those of any rollout.
func (l *commandLog) checkStarts() {
	var patches [][]start
	for _, c := range l.patches {
		starts := l.startsOf(c)
		for _, s := range starts {
			s.rollout.updateCounts()
		}
		patches = append(patches, starts)
	}
	sets := linkSets(patches)
	var taken *node
	for _, starts := range patches {
		joint := len(starts) > 1 && slices.ContainsFunc(starts, func(s start) bool { return s.overMaxUnavailable() == "" })
		for _, s := range starts {
			s.joint = joint
			s.checkRules()
			s.checkLimits()
			for _, t := range l.trackers {
				t.checkStart(s)
			}
			if spec := &s.rollout.Spec; s.node.ControlPlane && (spec.Version != nil || drains(spec.Mode) && !s.slotless) {
				problem := l.controlPlaneAtRisk(s.node)
				if taken != nil && taken != s.node {
					problem = "control-plane node " + taken.Name + " was started at the same time"
				}
				s.check(Quorum, problem)
				taken = s.node
			}
			s.recordStart()
			s.addToCounts()
			s.addToBudgets()
		}
	}
	checkWaves(sets)
}

// checkLimits checks the start against the rollout's own spec, and the NodeBudgets.
func (s start) checkLimits() {
	r := s.rollout
	s.check(Budget, cmp.Or(s.overLimit(), when(!s.joint, s.overMaxUnavailable()), s.borrowedDomain(), s.leftDomainUnfinished(), s.falselyBroken(), s.budgetProblem()))
	s.check(Controls, r.pausedOrAborted())
	if !s.repair {
		s.checkWindowsAndGates(r)
	}
}

// falselyBroken returns a problem if a new claim says that a healthy node was broken before, which would excuse its failure.
func (s start) falselyBroken() string {
	r, n := s.rollout, s.node
	if !s.holder.BrokenBefore || s.holder.Repair {
		return ""
	}
	unhealthy := r.missingDaemonSet(n, s.rules) != nil || n.has(func(p *pod) bool {
		return r.orphanGroup(p) >= 0 || !p.Serving() && (r.ownerOf(p) != nil || r.Spec.Validation != nil && r.Spec.Validation.Contains(p.Pod))
	})
	return when(!unhealthy, "the node was claimed as broken before, though it was healthy")
}

// addToCounts makes this start count against the later ones in the batch.
func (s start) addToCounts() {
	r := s.rollout
	w := r.counts.nodes[s.node.Name]
	w.node, w.turn, w.selected = s.node.Node, r.slotDomains(s.node.Node), 1
	w.unavailable = max(w.unavailable, oneIf(!s.joint))
	slot := !s.slotless && s.holder.Hold == nil
	w.slots, w.domainSlots = oneIf(slot), oneIf(slot && !r.goesFirst(s.node))
	r.counts.put(s.node.Name, w)
}

// overLimit returns a problem if the start exceeds maxParallel or maxFailed, or breaks oneAtATime.
func (s start) overLimit() string {
	spec, c := &s.rollout.Spec, s.rollout.counts
	if limit := spec.MaxParallel.Of(c.selected); !s.slotless && c.slots >= limit {
		return fmt.Sprintf("the node was started with %d in progress, and maxParallel is %d", c.slots, limit)
	}
	// A node that was broken before holds back only others like it.
	failed := c.failed
	if !s.holder.BrokenBefore {
		failed -= c.brokenFailed
	}
	if !s.repair && failed > spec.MaxFailed {
		return fmt.Sprintf("the node was started with %d failed, and maxFailed is %d", failed, spec.MaxFailed)
	}
	for i, d := range s.rollout.slotDomains(s.node.Node) {
		if elsewhere := c.domainSlots - c.domains[d].domainSlots; spec.Topology[i].OneAtATime && !s.slotless && !s.rollout.goesFirst(s.node) && elsewhere > 0 {
			return fmt.Sprintf("the node was started in %s with %d in progress in another domain, in spite of oneAtATime", d, elsewhere)
		}
	}
	return ""
}

// overMaxUnavailable returns a problem if the start exceeds the maxUnavailable of the rollout or of a domain.
func (s start) overMaxUnavailable() string {
	spec, c := &s.rollout.Spec, s.rollout.counts
	if c.nodes[s.node.Name].unavailable > 0 {
		return ""
	}
	if limit := spec.MaxUnavailable.Of(c.selected); c.unavailable >= limit {
		return fmt.Sprintf("the node was started with %d unavailable, and maxUnavailable is %d", c.unavailable, limit)
	}
	for _, t := range spec.Topology {
		d := domainOf(s.node.Node, t.Key)
		own := c.domains[d]
		if limit := t.MaxUnavailable.Of(own.selected); limit > 0 && own.unavailable >= limit {
			return fmt.Sprintf("the node was started with %d unavailable in %s, where maxUnavailable is %d", own.unavailable, d, limit)
		}
	}
	return ""
}

func drains(mode event.Mode) bool { return mode == event.Drain || mode == event.WhenDrained }

// checkRules checks that a new claim does not avoid checks by naming the rules of an earlier release.
func (s start) checkRules() {
	if s.node.Marks.Claim.Holder(s.holder.UID) == nil && s.holder.Rules < s.rules {
		s.violation(Once, "the claim was made under rules %d by a release that has rules %d", s.holder.Rules, s.rules)
	}
}

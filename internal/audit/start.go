package audit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// start is a patch that sets a rollout to work on a node.
type start struct {
	subject
	rollout *rollout
	node    *node
	holder  *event.Holder
	// repair and slotless are what the claim says, where the facts bear it out.
	repair, slotless bool
	// joint is set if several rollouts start the node in one patch, and one of them has room to make it unavailable.
	joint bool
}

func (a *Auditor) startsOf(c *event.Command) (starts []start) {
	n, to := a.nodes[c.Node.Name], c.Patch.To.Claim
	if to == nil {
		return nil
	}
	for i := range to.Holders {
		h := &to.Holders[i]
		before := n.Marks.Claim.Holder(h.UID)
		if !atWork(h) || atWork(before) {
			continue
		}
		r := a.holding(h)
		if r == nil {
			a.aboutCommand(h.Rollout, c).check(Budget, "the node was started for a rollout that did not exist")
			continue
		}
		row := r.rows[n.Name]
		starts = append(starts, start{
			subject: a.aboutCommand(h.Rollout, c), rollout: r, node: n, holder: h,
			repair:   h.Repair && (before != nil || row != nil && row.failed),
			slotless: h.Slotless && r.Spec.Mode == event.WhenDrained && n.cordonedByOthers(),
		})
	}
	return starts
}

// judgeStarts holds each start of the batch against the cluster before the batch, and the same rollout's starts before it.
func (a *Auditor) judgeStarts() {
	var patches [][]start
	for _, c := range a.patches {
		starts := a.startsOf(c)
		for _, s := range starts {
			a.takeCensus(s.rollout)
		}
		patches = append(patches, starts)
	}
	var taken *node
	for _, starts := range patches {
		joint := len(starts) > 1 && slices.ContainsFunc(starts, func(s start) bool { return s.lacksRoom() == "" })
		for _, s := range starts {
			s.joint = joint
			s.judgeRules()
			s.judgeLimits()
			if spec := &s.rollout.Spec; s.node.ControlPlane && (spec.Version != nil || drains(spec.Mode) && !s.slotless) {
				fault := a.controlPlaneAtRisk(s.node)
				if taken != nil && taken != s.node {
					fault = "control-plane node " + taken.Name + " was started at the same time"
				}
				s.check(Quorum, fault)
				taken = s.node
			}
			a.begin(s)
			s.weighIn()
		}
	}
}

// judgeLimits checks what the rollout's own spec allows.
func (s start) judgeLimits() {
	r := s.rollout
	s.check(Budget, cmp.Or(s.overBudget(), when(!s.joint, s.lacksRoom()), s.leavesDomain()))
	s.check(Controls, r.stopped())
	if !s.repair {
		s.judgeClearance(r)
		s.judgeTurn(r.census.selected)
	}
}

// weighIn counts the start against those that follow it in the batch.
func (s start) weighIn() {
	r := s.rollout
	w := r.census.nodes[s.node.Name]
	w.node, w.selected = s.node.Node, 1
	w.unavailable = max(w.unavailable, one(!s.joint))
	w.slots, w.turns = one(!s.slotless), one(!s.slotless && !r.goesFirst(s.node))
	r.census.put(s.node.Name, w)
}

// overBudget says which limit on nodes in progress, or failed, the start passes.
func (s start) overBudget() string {
	spec, c := &s.rollout.Spec, s.rollout.census
	if limit := spec.MaxParallel.Of(c.selected); !s.slotless && c.slots >= limit {
		return fmt.Sprintf("the node was started with %d in progress, and maxParallel is %d", c.slots, limit)
	}
	if !s.repair && c.failed > spec.MaxFailed {
		return fmt.Sprintf("the node was started with %d failed, and maxFailed is %d", c.failed, spec.MaxFailed)
	}
	for _, t := range spec.Topology {
		d := domainOf(s.node.Node, t.Key)
		if elsewhere := c.turns - c.domains[d].turns; t.OneAtATime && !s.slotless && !s.rollout.goesFirst(s.node) && elsewhere > 0 {
			return fmt.Sprintf("the node was started in %s with %d in progress in another domain, in spite of oneAtATime", d, elsewhere)
		}
	}
	return ""
}

// lacksRoom says which maxUnavailable the start passes.
func (s start) lacksRoom() string {
	spec, c := &s.rollout.Spec, s.rollout.census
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

// controlPlaneAtRisk names another control-plane node that is out of service.
func (a *Auditor) controlPlaneAtRisk(n *node) string {
	return a.otherControlPlane(n, func(other *node) string {
		// Where people keep the whole control plane cordoned, their cordons take nothing out.
		cordoned := other.Marks.Cordoned && (!n.Marks.Cordoned || !other.cordonedByOthers()) ||
			other.coming() != nil && other.coming().Cordon == event.CordonOurs
		changing := false
		for _, h := range other.Marks.Claim.AllHolders() {
			changing = changing || h.Step != nil && !h.Step.Task.Done
		}
		return cmp.Or(a.isDown(other), when(cordoned, "cordoned"), when(changing, "having its version changed"))
	})
}

func (c *cluster) isDown(n *node) string {
	for _, h := range n.Marks.Claim.AllHolders() {
		if fault := baselineOf(&h).mirrorNotRecovered(n); fault != "" && c.rulesOf(&h) >= event.KubeletRules {
			return "down: " + fault
		}
	}
	return when(!n.Ready || n.staticPodDown(c.rules), "down")
}

func (a *Auditor) otherControlPlane(n *node, trouble func(*node) string) (fault string) {
	for _, other := range a.controlPlane {
		if state := trouble(other); other != n && state != "" {
			fault = max(fault, "control-plane node "+other.Name+" was "+state)
		}
	}
	return fault
}

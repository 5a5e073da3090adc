package planner

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

// patch issues the one patch that gives the node the marks its visits want, if it lacks any.
func (d *pass) patch(node *event.Node, st *stop) {
	from := node.Marks
	to := from
	to.Fence = ""
	to.Outdated = slices.ContainsFunc(st.visits, (*visit).taints)
	to.KeepOff = slices.ContainsFunc(st.visits, func(v *visit) bool { return v.keepsOff && (v.holder != nil || v.sc.mayMark()) })
	if !from.Unreadable {
		d.reclaim(&to, st.visits)
		to.State = to.Claim.State()
		withdrawInstruction(from.Claim, &to)
	}
	for _, v := range st.visits {
		if v.sc.Spec.Version != nil && !from.Unreadable {
			v.versionMarks(&to)
		}
		if v.steps {
			v.takeRequests(&to, st.visits)
		}
	}
	if to.Equal(from) {
		return
	}
	c := &event.Command{
		Action: event.PatchNode, Node: node.Ref, Object: node.Ref,
		Patch: &event.Patch{From: from, To: to, Ready: node.Ready},
	}
	if claim := cmp.Or(to.Claim, from.Claim); claim != nil {
		c.Claim = claim.ID
	}
	c.Rollout = served(c.Patch, st.visits)
	d.issue(c, st.cause)
	// A claimed node stands still from now on, and so is no candidate for a repair.
	for _, v := range st.visits {
		if v.row.Claimed {
			v.sc.strike(node.Name)
		}
	}
}

// served returns the rollout whose holder the patch changes or, failing that, any that has the node.
func served(p *event.Patch, visits []*visit) (rollout string) {
	for _, v := range visits {
		if !reflect.DeepEqual(p.From.Claim.Holder(v.sc.UID), p.To.Claim.Holder(v.sc.UID)) {
			return v.sc.Name
		}
		if rollout == "" && v.left == none && v.policy.replaces {
			rollout = v.sc.Name
		}
	}
	return rollout
}

// taints reports whether evicted pods should be steered away from the node.
func (v *visit) taints() bool {
	return v.row.Phase == event.Pending && v.policy.evicts && v.sc.mayMark() && v.sc.climate.steering
}

// reclaim rewrites the claim in m, and the cordon and shields that go with it.
func (d *pass) reclaim(m *event.Marks, visits []*visit) {
	claim := event.Claim{Cordon: event.CordonNone}
	if m.Claim != nil {
		claim = *m.Claim
	}
	claim.Holders, claim.Abandoned = d.holders(claim, visits)
	if !m.Cordoned {
		// Lifting the cordon is how a person takes an abandoned node back.
		claim.Abandoned = nil
	}
	if len(claim.Holders)+len(claim.Abandoned) == 0 {
		if m.Claim != nil {
			m.Cordoned = m.Cordoned && (claim.Cordon != event.CordonOurs || m.KeepCordoned)
			if m.ScaleDownGuards.ClusterAutoscaler && claim.Added.ClusterAutoscaler {
				m.ScaleDownGuards.ClusterAutoscaler, m.ScaleDownValues.ClusterAutoscaler = false, claim.Overwritten.ClusterAutoscaler
			}
			if m.ScaleDownGuards.Karpenter && claim.Added.Karpenter {
				m.ScaleDownGuards.Karpenter, m.ScaleDownValues.Karpenter = false, claim.Overwritten.Karpenter
			}
			m.Claim = nil
		}
		return
	}
	switch {
	case !m.Cordoned && slices.ContainsFunc(visits, func(v *visit) bool { return v.cordons }):
		m.Cordoned, claim.Cordon = true, event.CordonOurs
	case !m.Cordoned:
		claim.Cordon = event.CordonNone
	case claim.Cordon != event.CordonOurs:
		claim.Cordon = event.CordonTheirs
	}
	if m.Claim == nil {
		claim.ID = visits[slices.IndexFunc(visits, func(v *visit) bool { return v.holder != nil })].row.Work.Claim
		claim.Added = event.ScaleDownGuards{ClusterAutoscaler: !m.ScaleDownGuards.ClusterAutoscaler, Karpenter: !m.ScaleDownGuards.Karpenter}
		claim.Overwritten = m.ScaleDownValues
		m.ScaleDownGuards, m.ScaleDownValues = event.ScaleDownGuards{ClusterAutoscaler: true, Karpenter: true}, event.ScaleDownValues{}
	}
	m.Claim = &claim
}

// holders returns who should hold the claim, and what rollouts that are gone have left in it.
func (d *pass) holders(claim event.Claim, visits []*visit) (holders, abandoned []event.Holder) {
	for _, h := range claim.Abandoned {
		if !slices.ContainsFunc(visits, func(v *visit) bool { return v.adopts == h.UID }) {
			abandoned = append(abandoned, h)
		}
	}
	for _, h := range claim.Holders {
		gone := !slices.ContainsFunc(visits, func(v *visit) bool { return v.sc.UID == h.UID })
		if gone && (h.State != event.StateClaimed || h.Repair) {
			h.State, h.Failure, h.Repair = event.StateFailed, cmp.Or(h.Failure, event.RolloutDeleted), true
			h.Step = spent(h.Step)
			abandoned = append(abandoned, h)
		}
	}
	for _, v := range visits {
		switch {
		case v.holder == nil:
		case v.row.Reason.Code == event.Abandoned:
			abandoned = append(abandoned, *v.holder)
		default:
			holders = append(holders, *v.holder)
		}
	}
	return holders, abandoned
}

// takeRequests removes what asked this rollout for the step. A request to all
// rollouts is narrowed to those that have yet to take it.
func (v *visit) takeRequests(m *event.Marks, visits []*visit) {
	for _, driver := range v.sc.Spec.Nvidia {
		m.Nvidia[driver].Requested, m.Nvidia[driver].SafeLoad = false, false
	}
	if !m.Requested.Includes(v.sc.Name) {
		return
	}
	names := strings.Split(string(m.Requested), ",")
	if m.Requested == event.RequestAll {
		names = nil
		for _, other := range visits {
			if other.left == none && other.policy.replaces {
				names = append(names, other.sc.Name)
			}
		}
	}
	m.Requested = event.Request(strings.Join(slices.DeleteFunc(names, func(name string) bool { return name == v.sc.Name }), ","))
}

package claim

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// Patch returns the one command that gives the node all the marks that the rollouts want, or nil if it has them.
// If the patch has to wait, it returns nil and when to ask again.
func Patch(s *state.State, n *event.Node, all []*node.Desired) (*event.Command, event.Steady) {
	from := n.Marks
	to := from
	to.Fence = ""
	to.Outdated = slices.ContainsFunc(all, wantsOutdatedTaint)
	to.KeepOff = slices.ContainsFunc(all, func(d *node.Desired) bool { return d.KeepOff && (d.Holder != nil || d.View.Rollout.MayMarkNodes()) })
	// An annotation that is not a claim is left for a person to look at.
	if !from.Unreadable {
		writeClaim(&to, all)
		to.State, to.WhileClaimed = to.Claim.State(), to.Claim.WhileClaimed()
		if awaitsAgent(from.Claim, to.Agent.To) && !awaitsAgent(to.Claim, to.Agent.To) {
			// The step has left the claim, so the agent's instruction is taken back.
			to.Agent.To = ""
		}
	}
	for _, d := range all {
		if d.EditMarks != nil && d.Holder != nil && !from.Unreadable {
			d.EditMarks(&to)
		}
		if d.TakesRequests {
			removeRequests(&to, d.View.Rollout, all)
		}
	}
	to, notBefore := skipRevertedMarks(s, from, to)
	if to.Equal(from) {
		return nil, notBefore
	}
	patch := &event.Patch{From: from, To: to, Ready: n.Ready}
	command := &event.Command{Action: event.PatchNode, Rollout: rolloutOf(patch, all), Node: n.Ref, Object: n.Ref, Patch: patch}
	if current := cmp.Or(to.Claim, from.Claim); current != nil {
		command.Claim = current.ID
	}
	return command, 0
}

// wantsOutdatedTaint reports whether evicted pods should be steered away from the node, so that they are not evicted twice.
func wantsOutdatedTaint(d *node.Desired) bool {
	v, r := d.View, d.View.Rollout
	if d.Row.Phase != event.Pending || !v.Policy.Evicts || !r.MayMarkNodes() || !r.Conditions.TaintsOutdated {
		return false
	}
	if !v.State.KnowsBudgets() {
		// Taking the taints off would patch the whole fleet twice for each restart.
		return v.Node.Marks.Outdated
	}
	return !v.MayBeFrozen()
}

// mayUpgrade reports whether the node is part of the rollout, and the rollout does more than observe.
func mayUpgrade(d *node.Desired) bool { return d.Left == event.NoReason && d.View.Policy.Claims }

// rolloutOf returns the rollout whose entry in the claim the patch changes or, if there is none, the first that may upgrade the node.
func rolloutOf(p *event.Patch, all []*node.Desired) string {
	for _, d := range all {
		if r := d.View.Rollout; !reflect.DeepEqual(p.From.Claim.Holder(r.UID), p.To.Claim.Holder(r.UID)) {
			return r.Name
		}
	}
	if at := slices.IndexFunc(all, mayUpgrade); at >= 0 {
		return all[at].Row.Rollout
	}
	return ""
}

// writeClaim rewrites the claim, and the cordon and the autoscalers' annotations that go with it.
func writeClaim(marks *event.Marks, all []*node.Desired) {
	next := *cmp.Or(marks.Claim, &event.Claim{})
	next.Holders, next.Abandoned = holders(next, all)
	if !marks.Cordoned {
		// Lifting the cordon is how a person takes an abandoned node back.
		next.Abandoned = nil
	}
	if len(next.Holders)+len(next.Abandoned) == 0 {
		*marks = marks.WithoutClaim()
		return
	}
	switch {
	case !marks.Cordoned && slices.ContainsFunc(all, func(d *node.Desired) bool { return d.Cordon }):
		marks.Cordoned, next.Cordon = true, event.CordonOurs
	case !marks.Cordoned:
		next.Cordon = event.CordonNone
	case next.Cordon != event.CordonOurs:
		next.Cordon = event.CordonTheirs
	}
	if marks.Claim == nil {
		next.ID = all[slices.IndexFunc(all, func(d *node.Desired) bool { return d.Holder != nil })].Row.Work.Claim
		next.Added = event.ScaleDownGuards{ClusterAutoscaler: !marks.ScaleDownGuards.ClusterAutoscaler, Karpenter: !marks.ScaleDownGuards.Karpenter}
		next.Overwritten = marks.ScaleDownValues
		marks.ScaleDownGuards, marks.ScaleDownValues = event.ScaleDownGuards{ClusterAutoscaler: true, Karpenter: true}, event.ScaleDownValues{}
	}
	marks.Claim = &next
}

// holders returns who should hold the claim, and the failures that deleted rollouts leave in it.
func holders(old event.Claim, all []*node.Desired) (active, abandoned []event.Holder) {
	for _, h := range old.Abandoned {
		if !slices.ContainsFunc(all, func(d *node.Desired) bool { return d.Adopts == h.UID }) {
			abandoned = append(abandoned, h)
		}
	}
	for _, h := range old.Holders {
		// The rollout was deleted without its finalizer. A node that it had changed is not known to be healthy, and no after can run now.
		gone := !slices.ContainsFunc(all, func(d *node.Desired) bool { return d.View.Rollout.UID == h.UID })
		if gone && h.Hold.Active() {
			abandoned = append(abandoned, h)
		} else if gone && (h.State != event.StateClaimed || h.Repair || h.Hooks != nil) {
			if h.Hooks != nil && h.Outcome == "" {
				// A rollout that adopts the node runs them.
				h.Outcome, h.EndedFor = event.HookFailed, event.RolloutDeleted
			}
			failHolder(&h, cmp.Or(h.Failure, event.RolloutDeleted))
			abandoned = append(abandoned, h)
		}
	}
	for _, d := range all {
		switch {
		case d.Holder == nil:
		case d.Row.Reason.Code == event.Abandoned:
			abandoned = append(abandoned, *d.Holder)
		default:
			active = append(active, *d.Holder)
		}
	}
	return active, abandoned
}

// awaitsAgent reports whether the claim, which may be nil, has an unfinished step that asks an agent for this version.
func awaitsAgent(c *event.Claim, wanted string) bool {
	return slices.ContainsFunc(c.AllHolders(), func(h event.Holder) bool {
		return h.Step != nil && h.Step.Task.Template == "" && !h.Step.Task.Done && h.Step.Version == wanted && !c.Superseded(h.Step)
	})
}

// removeRequests removes what asked the rollout for this upgrade. A request to all rollouts becomes one to those that have yet to take it.
func removeRequests(marks *event.Marks, r *node.Rollout, all []*node.Desired) {
	for _, driver := range r.Spec.Nvidia {
		marks.Nvidia[driver].Requested, marks.Nvidia[driver].SafeLoad = false, false
	}
	if !marks.Requested.Includes(r.Name) {
		return
	}
	names := strings.Split(string(marks.Requested), ",")
	if marks.Requested == event.RequestAll {
		names = nil
		for _, d := range all {
			if mayUpgrade(d) && !d.View.Rollout.HoldsNodes {
				names = append(names, d.Row.Rollout)
			}
		}
	}
	marks.Requested = event.Request(strings.Join(slices.DeleteFunc(names, func(name string) bool { return name == r.Name }), ","))
}

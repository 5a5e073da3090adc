package claim

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/admit"
	"github.com/rollbook/rollbook/internal/planner/drain"
	"github.com/rollbook/rollbook/internal/planner/node"
)

// Start decides to claim a node that has been admitted. all is what every rollout wants of the node, d included.
func Start(d *node.Desired, key admit.Key, all []*node.Desired) {
	v := d.View
	r := v.Rollout
	holder := event.Holder{Rollout: r.Name, UID: r.UID, Target: r.Target.Digest, Rules: event.CurrentRules}
	holder.BrokenBefore = d.Row.BrokenBefore && !key.Repair
	if d.Holder != nil {
		// A repair goes on from what the failed attempt has changed.
		holder = *d.Holder
	}
	holder.State, holder.Failure = event.StateClaimed, ""
	if len(holder.Replacing) > 0 || holder.Step != nil || holder.Hold != nil {
		holder.State = event.StateChanged
	}
	holder.Mode, holder.Repair, holder.DrainedByOthers = v.Mode(), key.Repair, key.DrainedByOthers
	holder.WhileClaimed = r.Spec.WhileClaimed
	if !key.Repair {
		holder.Domains = domainsToRemember(v, key)
	}
	d.Holder, d.Cordon, d.Offer = &holder, node.PolicyOf(holder.Mode).NeedsDrain, nil

	row := &d.Row
	row.BrokenBefore = holder.BrokenBefore
	row.Work = event.Work{Claim: claimID(v, all), WaitAt: row.Work.WaitAt, GatesPassed: checksGatesAgain(r)}
	if r.Policy.Evicts {
		row.Work.ClosedPDBs = drain.ClosedPDBs(v)
		row.Work.Free = r.Spec.Prepare != nil && len(drain.Leaving(v)) == 0
	}
	if r.Spec.HasWavesOrTopology() {
		key.RecordTurn(row, r, v.State.Sequence+1)
	}
	key.SetStarted(row)
}

func domainsToRemember(v *node.View, key admit.Key) (labels []string) {
	for _, topology := range v.Rollout.Spec.Topology {
		if value := v.Node.Domain(topology.Key); topology.Together && value != "" {
			labels = append(labels, topology.Key+"="+value)
		}
	}
	for _, scope := range key.Budgets {
		if label := scope.Key + "=" + scope.Domain; scope.Domain != "" && !slices.Contains(labels, label) {
			labels = append(labels, label)
		}
	}
	return labels
}

// claimID returns the ID of the claim that the node has, or is about to get.
func claimID(v *node.View, all []*node.Desired) event.ID {
	if v.Node.Marks.Claim != nil {
		return v.Node.Marks.Claim.ID
	}
	for _, d := range all {
		if d.Row.Work.Claim != "" {
			return d.Row.Work.Claim
		}
	}
	// The time keeps a new journal from repeating an ID of one that was lost.
	return event.NewID("", v.State.Sequence, "claim at "+v.State.Time.UTC().String(), v.Node.UID)
}

// checksGatesAgain reports whether windows and gates are checked a second time, when waitFor ends.
func checksGatesAgain(r *node.Rollout) bool {
	return r.Spec.WaitFor != nil && len(r.Spec.Windows)+len(r.Spec.Gates) > 0
}

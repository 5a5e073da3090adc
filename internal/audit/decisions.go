package audit

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// checkProgress checks a decision about a node, before it is applied.
func (a *Auditor) checkProgress(r *rollout, p *event.Progress) {
	a.about(r, p.Node).check(Explained, when(p.Phase != event.Current && p.Reason.Code == "", "the node is not Current, and has no reason"))
	if was := r.progress[p.Node]; was != nil {
		a.checkEndOfWait(r, was.Progress, p)
	}
}

// checkEndOfWait checks the windows and gates again when a node's waitFor has ended.
func (a *Auditor) checkEndOfWait(r *rollout, was, now *event.Progress) {
	goesAhead := now.Phase == event.Draining || now.Reason.Code == event.BeforeHook
	if was.Phase != event.Waiting || !goesAhead || r.Rollout == nil || r.Spec.WaitFor == nil ||
		!slices.Contains([]event.Code{event.WaitingForPods, event.OutsideWindow, event.GateClosed, event.CheckingGates}, was.Reason.Code) {
		return
	}
	if n := a.findNode(event.Ref{Name: now.Node, UID: now.NodeUID}); n != nil {
		if h := n.Marks.Claim.Holder(r.UID); h != nil && h.State == event.StateClaimed && !h.Repair {
			a.about(r, now.Node).checkWindowsAndGates(r)
		}
	}
}

// checkNodeLeft checks that a node is not dropped from the rollout because it is down. That would
// end a halt, and free the node's share of maxUnavailable.
func (a *Auditor) checkNodeLeft(left *event.NodeLeft) {
	r, n := a.rollout(left.Rollout), a.findNode(event.Ref{Name: left.Node, UID: left.NodeUID})
	if a.rules >= event.KubeletRules && left.Reason.Code == event.NotSelected && r.Rollout != nil && n != nil {
		down := !n.Ready || slices.ContainsFunc(n.Taints, event.Taint.MeansNodeDown)
		if down && r.Spec.NodeSelector.Matches(n.Labels) && r.appliesTo(n) {
			a.about(r, n.Name).violation(Budget, "the node was dropped from the rollout's counts while it was down")
		}
	}
}

// checkRunEnd checks that a completed run has released all its nodes.
func (a *Auditor) checkRunEnd(r *rollout, run *event.Run) {
	if run.Outcome != event.RunComplete || r.Rollout == nil || a.restoring {
		return
	}
	claimed := ""
	for name, n := range a.nodes {
		if n.Node == nil {
			continue
		}
		lostClaim := n.ClaimLost && r.progress[name] != nil && r.Spec.Mode != event.Observe && !r.skips(n)
		if lostClaim || n.Marks.Claim.Holder(r.UID) != nil {
			claimed = max(claimed, name)
		}
	}
	a.about(r, claimed).check(Progress, when(claimed != "", "the run was called Complete while it held the node"))
}

// applyRolloutStatus records a rollout's new status, and checks each wave that it ends.
func (a *Auditor) applyRolloutStatus(now *event.RolloutStatus) {
	r := a.rollout(now.Rollout)
	from := r.status.Waves.Passed
	if now.UID != r.status.UID || now.Digest != r.status.Digest {
		from, r.wave, r.names, r.started = 0, wave{}, nil, map[string]bool{}
	}
	if !slices.Contains(r.names, now.Target.Name) {
		r.names = append(r.names, now.Target.Name)
	}
	moved := now.Run != r.status.Run || now.Digest != r.status.Digest
	if r.status = *now; moved {
		a.upgrades.assignToRun(r)
	}
	r.followAbort()
	for i := from; r.Rollout != nil && i < min(now.Waves.Passed, len(r.Spec.Waves)); i++ {
		a.about(r, "").check(Waves, r.waveUnfinished(i))
		r.wave = wave{}
	}
	if now.Waves.Passed != from {
		r.wave = wave{}
	}
}

package audit

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

// hold is a rollout's time in a node's claim. It becomes a row of the report once the node shows that it is changed.
type hold struct {
	Upgrade
	reading *reading
	// landed is set once the node has shown the holder, listed once it is in the report,
	// and verified while the last patch to release it found it healthy.
	landed, listed, verified bool
	// aimed is set once the run and its target are known for the holder's digest, which is target.
	aimed  bool
	target string
}

func (n *node) hold(rollout event.UID) *hold {
	if n.holds == nil {
		n.holds = map[event.UID]*hold{}
	}
	if n.holds[rollout] == nil {
		n.holds[rollout] = &hold{}
	}
	return n.holds[rollout]
}

func (h *hold) end(outcome Outcome, at event.Time) { h.Outcome, h.Ended = outcome, at }

// begin notes what was in force at a start. A repair is a row of its own.
func (a *Auditor) begin(s start) {
	r, spec, c := s.rollout, &s.rollout.Spec, s.rollout.census
	if earlier := s.node.holds[r.UID]; earlier != nil && earlier.listed {
		earlier.end(Failed, cmp.Or(earlier.Ended, a.now.Time))
	}
	delete(s.node.holds, r.UID)
	h := s.node.hold(r.UID)
	h.Started, h.Sequence, h.AskedBy = a.now.Time, s.finding.Sequence, r.askedBy()
	if s.node.Marks.Requested.Includes(r.name) {
		h.AskedBy = s.node.Requester
	}
	h.Limits = Limits{
		Mode: spec.Mode, MaxParallel: spec.MaxParallel.Of(c.selected), MaxUnavailable: spec.MaxUnavailable.Of(c.selected),
		MaxFailed: spec.MaxFailed, Windows: len(spec.Windows),
	}
	passed := min(r.standing.Waves.Passed, len(spec.Waves))
	if passed < len(spec.Waves) && !s.repair {
		h.Limits.Wave = spec.Waves[passed].Name
	}
	if slices.ContainsFunc(spec.Waves[:passed], func(w event.Wave) bool { return w.Manual }) {
		h.ApprovedBy = cmp.Or(r.Controls.Promote.ClaimedBy, r.Controls.Promote.Manager)
	}
	for _, t := range spec.Topology {
		d := domainOf(s.node.Node, t.Key)
		limit := t.MaxUnavailable.Of(c.domains[d].selected)
		h.Limits.Topology = append(h.Limits.Topology, d.String()+when(limit > 0, " maxUnavailable "+strconv.Itoa(limit))+when(t.OneAtATime, " oneAtATime"))
	}
	for _, gate := range spec.Gates {
		h.Limits.Gates = append(h.Limits.Gates, gate.Name)
	}
}

// noteLag is how long after a rollback or a retry its note may be heard. The command writes that last.
const noteLag = 5000

// claimant returns the name that came with the control behind an upgrade or, failing that, its field manager.
func (a *Auditor) claimant(u *Upgrade) string {
	for _, c := range slices.Backward(a.controls) {
		if verb := c.Request.Verb; (verb == event.Rollback || verb == event.Retry) && c.Rollout == u.Rollout && c.Request.Manager == u.AskedBy && c.At <= u.Started+noteLag {
			return cmp.Or(c.Request.ClaimedBy, u.AskedBy)
		}
	}
	return u.AskedBy
}

// followHolds reads the rows off the node's claim, so that they say what landed and not what was sent.
func (a *Auditor) followHolds(n *node) {
	claim := n.Marks.Claim
	for uid, h := range n.holds {
		if !h.landed || claim.Holder(uid) != nil {
			continue
		}
		switch delete(n.holds, uid); {
		case abandons(claim, uid):
			h.end(Abandoned, a.now.Time)
		case h.verified:
			h.end(Upgraded, a.now.Time)
		default:
			h.end(Unverified, a.now.Time)
		}
	}
	if claim == nil {
		return
	}
	for i := range claim.Holders {
		holder := &claim.Holders[i]
		h := n.hold(holder.UID)
		h.landed = true
		// A release that is still open was judged on this holder, or it cannot land.
		h.verified = h.verified && n.patch != nil
		h.Outcome = InProgress
		if holder.State == event.StateFailed {
			h.Failure = holder.Failure
			h.end(Failed, cmp.Or(h.Ended, a.now.Time))
		} else {
			h.Ended = 0
		}
		if holder.State == event.StateChanged || isChanged(holder) && h.Started == 0 {
			a.describe(h, n, holder)
		}
	}
}

// describe says from what to what a changed node goes.
func (a *Auditor) describe(h *hold, n *node, holder *event.Holder) {
	r := a.rollout(holder.Rollout)
	if !h.listed {
		h.listed, h.Rollout, h.Node = true, holder.Rollout, n.Name
		a.upgrades = append(a.upgrades, &h.Upgrade)
		a.describeOrigin(h, r, n, holder)
	}
	if h.aimed && h.target == holder.Target {
		return
	}
	if h.Started != 0 {
		h.Changed = a.now.Time
	}
	h.aim(r, holder)
}

// aim gives a row to the present run. A claim that was found, and not started, may be for another target than that run's.
func (h *hold) aim(r *rollout, holder *event.Holder) {
	run := r.run()
	h.target, h.Run, h.To, h.ToImages = holder.Target, run.Number, "", nil
	if h.aimed = run.Number != 0 && (h.Started != 0 || holder.Target == r.standing.Digest); h.aimed {
		h.To, h.ToImages = run.Target.Name, imagesOf(run.Target)
	}
	if holder.Step != nil {
		h.To = holder.Step.Version
	}
}

// takeOver aims the rows whose claims were seen before their run, as they are in a snapshot and after a gap.
func (a *Auditor) takeOver(r *rollout) {
	for _, n := range a.nodes {
		if h := n.holds[r.standing.UID]; h != nil && h.listed && !h.aimed {
			h.aim(r, n.Marks.Claim.Holder(r.standing.UID))
		}
	}
}

func imagesOf(target event.Target) (images []string) {
	for _, ds := range target.DaemonSets {
		images = append(images, ds.Images...)
	}
	return images
}

func (a *Auditor) describeOrigin(h *hold, r *rollout, n *node, holder *event.Holder) {
	if step := holder.Step; step != nil {
		h.From = n.Marks.Installed.Of(holder.Rollout)
		if (step.Verify == event.ByKubelet || step.Forced && h.From == "") && h.Started != 0 {
			h.From = n.Version
		}
		return
	}
	var revisions []string
	// A repair begins with the list of the attempt that failed, whose pods are gone.
	repair := h.Started != 0 && r.Rollout != nil && !n.has(func(p *pod) bool { return replaces(holder, p.UID) })
	for _, p := range n.pods {
		if replaces(holder, p.UID) || repair && a.ownerOf(r, p) != nil {
			revisions = append(revisions, cmp.Or(p.Revision, "orphan"))
			if rev := a.revisionOf(p.DaemonSet, p.Revision); rev != nil {
				h.FromImages = append(h.FromImages, a.images[rev.Template.Digest]...)
			}
		}
	}
	h.From = strings.Join(revisions, " ")
}

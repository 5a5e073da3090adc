package audit

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

// upgradeLog builds the report's list of upgrades.
type upgradeLog struct {
	*cluster
	list     []*Upgrade
	controls []*event.Control
}

// attempt is one rollout's work on a claimed node. It is added to the report once the node's claim
// shows that the node is changed.
type attempt struct {
	Upgrade
	liveRead *liveRead
	// landed is set once the holder has been seen on the node. listed is set once the attempt is in
	// the report. verified is set if the node was healthy at the last patch that would release it.
	landed, listed, verified bool
	// hasTarget is set once the run and the target's name are known. target is the holder's digest that they are for.
	hasTarget bool
	target    string
	// askers are the names in AskedBy, for a hold.
	askers []string
}

func (n *node) attempt(rollout event.UID) *attempt {
	if n.attempts == nil {
		n.attempts = map[event.UID]*attempt{}
	}
	if n.attempts[rollout] == nil {
		n.attempts[rollout] = &attempt{}
	}
	return n.attempts[rollout]
}

func (a *attempt) end(outcome Outcome, at event.Time) { a.Outcome, a.Ended = outcome, at }

// recordStart begins an attempt, and records the limits that applied to it. A repair is a new attempt.
func (s start) recordStart() {
	r, spec, c := s.rollout, &s.rollout.Spec, s.rollout.counts
	if earlier := s.node.attempts[r.UID]; earlier != nil && earlier.listed {
		earlier.end(Failed, cmp.Or(earlier.Ended, s.now.Time))
	}
	delete(s.node.attempts, r.UID)
	a := s.node.attempt(r.UID)
	a.Started, a.Sequence, a.AskedBy = s.now.Time, s.finding.Sequence, r.askedBy()
	if s.node.Marks.Requested.Includes(r.name) {
		a.AskedBy = s.node.Requester
	}
	a.Limits = Limits{
		Mode: spec.Mode, MaxParallel: spec.MaxParallel.Of(c.selected), MaxUnavailable: spec.MaxUnavailable.Of(c.selected),
		MaxFailed: spec.MaxFailed, Windows: len(spec.Windows),
	}
	if r.holdsNodes() {
		// A request for no cordon is served in another mode than the spec's.
		a.AskedBy, a.Limits.Mode = "", s.holder.Mode
	}
	for _, b := range s.budgetsOf(s.node) {
		a.Limits.NodeBudgets = append(a.Limits.NodeBudgets, b.Name)
	}
	passed := min(r.status.Waves.Passed, len(spec.Waves))
	if passed < len(spec.Waves) && !s.repair {
		a.Limits.Wave = spec.Waves[passed].Name
	}
	if slices.ContainsFunc(spec.Waves[:passed], func(w event.Wave) bool { return w.Manual }) {
		a.ApprovedBy = cmp.Or(r.Controls.Promote.ClaimedBy, r.Controls.Promote.Manager)
	}
	for _, t := range spec.Topology {
		d := domainOf(s.node.Node, t.Key)
		limit := t.MaxUnavailable.Of(c.domains[d].selected)
		a.Limits.Topology = append(a.Limits.Topology, d.String()+when(limit > 0, " maxUnavailable "+strconv.Itoa(limit))+when(t.OneAtATime, " oneAtATime"))
	}
	for _, gate := range spec.Gates {
		a.Limits.Gates = append(a.Limits.Gates, gate.Name)
	}
}

// maxNoteDelay is how many milliseconds after a node's start the note of a rollback or a retry may
// be seen. The CLI writes the note last.
const maxNoteDelay = 5000

// requester returns the name given with the rollback or retry that caused an upgrade. If there is
// none, it returns the field manager.
func (l *upgradeLog) requester(u *Upgrade) string {
	for _, c := range slices.Backward(l.controls) {
		if verb := c.Request.Verb; (verb == event.Rollback || verb == event.Retry) && c.Rollout == u.Rollout && c.Request.Manager == u.AskedBy && c.At <= u.Started+maxNoteDelay {
			return cmp.Or(c.Request.ClaimedBy, u.AskedBy)
		}
	}
	return u.AskedBy
}

// updateFromClaim updates the node's attempts from its claim, so that the report shows
// what landed and not what was sent.
func (l *upgradeLog) updateFromClaim(n *node) {
	claim := n.Marks.Claim
	for uid, a := range n.attempts {
		if !a.landed || claim.Holder(uid) != nil {
			continue
		}
		switch delete(n.attempts, uid); {
		case abandons(claim, uid):
			a.end(Abandoned, l.now.Time)
		case a.verified:
			a.end(Upgraded, l.now.Time)
		default:
			a.end(Unverified, l.now.Time)
		}
	}
	if claim == nil {
		return
	}
	for i := range claim.Holders {
		holder := &claim.Holders[i]
		a := n.attempt(holder.UID)
		a.landed = true
		// If a release is still open, it was either checked against this holder or cannot land.
		a.verified = a.verified && n.patch != nil
		a.Outcome = InProgress
		if holder.State == event.StateFailed {
			a.Failure = holder.Failure
			a.end(Failed, cmp.Or(a.Ended, l.now.Time))
		} else {
			a.Ended = 0
		}
		l.addAskers(a, holder.Hold)
		if holder.State == event.StateChanged || isChanged(holder) && a.Started == 0 {
			l.describe(a, n, holder)
		}
	}
}

// addAskers adds those in the hold, which may be nil, to the attempt's AskedBy.
func (l *upgradeLog) addAskers(a *attempt, hold *event.Hold) {
	if !hold.Active() {
		return
	}
	names := []string{when(hold.Annotation, v1alpha1.Hold)}
	for _, uid := range hold.Requests {
		if m := l.requests[uid]; m != nil {
			names = append(names, m.Requestor)
		}
	}
	for _, name := range names {
		if name != "" && !slices.Contains(a.askers, name) {
			a.askers = append(a.askers, name)
		}
	}
	a.AskedBy = strings.Join(a.askers, " ")
}

// describe adds the attempt to the report, with the versions that the node goes from and to.
func (l *upgradeLog) describe(a *attempt, n *node, holder *event.Holder) {
	r := l.rollout(holder.Rollout)
	if !a.listed {
		a.listed, a.Rollout, a.Node = true, holder.Rollout, n.Name
		l.list = append(l.list, &a.Upgrade)
		l.describeOrigin(a, r, n, holder)
	}
	if a.hasTarget && a.target == holder.Target {
		return
	}
	if a.Started != 0 {
		a.Changed = l.now.Time
	}
	a.setTarget(r, holder)
}

// setTarget assigns the attempt to the current run. If the claim's start is not in the journal, its
// target may differ from that run's, and is left empty.
func (a *attempt) setTarget(r *rollout, holder *event.Holder) {
	run := r.run()
	a.target, a.Run, a.To, a.ToImages = holder.Target, run.Number, "", nil
	if a.hasTarget = run.Number != 0 && (a.Started != 0 || holder.Target == r.status.Digest); a.hasTarget {
		a.To, a.ToImages = run.Target.Name, imagesOf(run.Target)
	}
	if holder.Step != nil {
		a.To = holder.Step.Version
	}
}

// assignToRun sets the target of attempts whose claim was seen before their run. That
// happens in a snapshot and after a gap.
func (l *upgradeLog) assignToRun(r *rollout) {
	for _, n := range l.nodes {
		if a := n.attempts[r.status.UID]; a != nil && a.listed && !a.hasTarget {
			a.setTarget(r, n.Marks.Claim.Holder(r.status.UID))
		}
	}
}

func imagesOf(target event.Target) (images []string) {
	for _, ds := range target.DaemonSets {
		images = append(images, ds.Images...)
	}
	return images
}

func (l *upgradeLog) describeOrigin(a *attempt, r *rollout, n *node, holder *event.Holder) {
	if r.actsOnDemand() {
		// A reboot or a hold comes from no version.
		return
	}
	if step := holder.Step; step != nil {
		a.From = n.Marks.Installed.Of(holder.Rollout)
		if (step.Verify == event.ByKubelet || step.Forced && a.From == "") && a.Started != 0 {
			a.From = n.Version
		}
		return
	}
	var revisions []string
	// A repair starts with the failed attempt's list of pods to replace, which are already gone.
	repair := a.Started != 0 && r.Rollout != nil && !n.has(func(p *pod) bool { return replaces(holder, p.UID) })
	for _, p := range n.pods {
		if replaces(holder, p.UID) || repair && r.ownerOf(p) != nil {
			revisions = append(revisions, cmp.Or(p.Revision, "orphan"))
			if rev := l.revisionOf(p.DaemonSet, p.Revision); rev != nil {
				a.FromImages = append(a.FromImages, l.images[rev.Template.Digest]...)
			}
		}
	}
	a.From = strings.Join(revisions, " ")
}

package audit

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

// attempt is one rollout's work on a claimed node. It has one row in the report, and another
// for each later run that takes the claim over.
type attempt struct {
	*row
	liveRead *liveRead
	// holder is the attempt's entry in the claim as it was last seen on the node, or nil if it has not landed.
	holder *event.Holder
	// listed is set once the row is in the report.
	listed bool
	// verified is set if the node was healthy at the last patch that would release it, and
	// outrun if its pods were then those of a later run's target.
	verified, outrun bool
	// askers are the names in AskedBy, for a hold.
	askers []string
}

type row struct {
	Upgrade
	// hasTarget is false for a claim whose start is not in the journal, and that was not made for its run's target.
	hasTarget bool
	// askedAt is when the change that AskedBy made was seen.
	askedAt event.Time
}

func (n *node) attempt(rollout event.UID) *attempt {
	if n.attempts == nil {
		n.attempts = map[event.UID]*attempt{}
	}
	if n.attempts[rollout] == nil {
		n.attempts[rollout] = &attempt{row: &row{}}
	}
	return n.attempts[rollout]
}

func (r *row) scope() Scope { return Scope{r.Rollout, r.Run} }

func (r *row) end(outcome Outcome, at event.Time) { r.Outcome, r.Ended = outcome, at }

// recordStart begins an attempt, and records the limits that applied to it. A repair is a new attempt.
func (s start) recordStart() {
	r, spec, c := s.rollout, &s.rollout.Spec, s.rollout.counts
	if earlier := s.node.attempts[r.UID]; earlier != nil && earlier.listed {
		earlier.end(Failed, cmp.Or(earlier.Ended, s.now.Time))
	}
	delete(s.node.attempts, r.UID)
	a := s.node.attempt(r.UID)
	a.Started, a.Sequence = s.now.Time, s.finding.Sequence
	a.AskedBy, a.askedAt = r.askedBy()
	a.setTarget(r, s.holder)
	if s.node.Marks.Requested.Includes(r.name) {
		a.AskedBy, a.askedAt = s.node.Requester, s.node.requestedAt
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
		a.ApprovedBy, a.ApprovedReason = cmp.Or(r.Controls.Promote.ClaimedBy, r.Controls.Promote.Manager), r.Controls.Promote.Reason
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

// setTarget assigns the row to the current run. If the claim's start is not in the journal, its
// target may differ from that run's, and is left empty.
func (r *row) setTarget(of *rollout, holder *event.Holder) {
	run := of.run()
	r.Run, r.To, r.ToImages = run.Number, "", nil
	if r.hasTarget = run.Number != 0 && (r.Started != 0 || holder.Target == of.status.Digest); r.hasTarget {
		r.To, r.ToImages = run.Target.Name, imagesOf(run.Target)
	}
	if holder.Step != nil && r.Started == 0 {
		r.To = holder.Step.Version
	}
}

func imagesOf(target event.Target) (images []string) {
	for _, ds := range target.DaemonSets {
		images = append(images, ds.Images...)
	}
	return images
}

// setOrigin records the revisions or the version that the node has now.
func (r *row) setOrigin(of *rollout, n *node, holder *event.Holder) {
	r.From, r.FromImages = "", nil
	switch step := holder.Step; {
	case of.actsOnDemand():
		// A reboot or a hold comes from no version.
	case step != nil:
		r.From = n.Marks.Installed.Of(holder.Rollout)
		if (step.Verify == event.ByKubelet || step.Forced && r.From == "") && r.Started != 0 {
			r.From = n.Version
		}
	case of.Rollout != nil && of.Spec.Version != nil:
		r.From = n.Marks.Installed.Of(holder.Rollout)
		if of.Spec.Version.Verify == event.ByKubelet {
			r.From = n.Version
		}
	default:
		r.setRevisions(of, n, holder)
	}
}

func (r *row) setRevisions(of *rollout, n *node, holder *event.Holder) {
	// A new claim lists no pods to replace yet. A repair starts with the failed attempt's list, whose pods are already gone.
	unlisted := (r.Started != 0 || !isChanged(holder)) && of.Rollout != nil && !n.has(func(p *pod) bool { return replaces(holder, p.UID) })
	var revisions []string
	for _, p := range n.pods {
		if replaces(holder, p.UID) || unlisted && of.ownerOf(p) != nil {
			revisions = append(revisions, cmp.Or(p.Revision, "orphan"))
			if rev := of.cluster.revisionOf(p.DaemonSet, p.Revision); rev != nil {
				r.FromImages = append(r.FromImages, of.cluster.images[rev.Template.Digest]...)
			}
		}
	}
	r.From = strings.Join(revisions, " ")
}

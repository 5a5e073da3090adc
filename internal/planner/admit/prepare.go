package admit

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// aheadFactor times maxParallel nodes are prepared ahead. More would not save time, and a kubelet removes images that stay unused.
const aheadFactor = 3

// jobChecks are the checks that a prepare.job obeys.
var jobChecks = []check{checkPaused, checkControlPlaneFirst, checkBudgetsUsable, checkWave, checkFreeze, checkWindow}

// ChooseToPrepare returns the nodes whose pull or Job should begin now.
func (q *Queue) ChooseToPrepare(c *Checker) (chosen []*Candidate) {
	r := c.Rollout
	if r.Aborted() || c.Halt != event.NoReason || r.StopsPreparing(c.State) {
		return nil
	}
	quota := q.preparationQuota(c)
	add := func(candidate *Candidate) {
		if chosen = append(chosen, candidate); candidate.stage == "" {
			quota.nodes--
		}
		if candidate.needsJob() {
			quota.jobs--
		}
	}
	// Nodes that could start at once are always prepared. Those prepared earlier may all be held up, and fill the quota.
	if !c.IsFull() && c.Counts.PrepareRefused == 0 {
		for _, candidate := range q.search(c, search{}).unprepared {
			if candidate.mayBegin() {
				add(candidate)
			}
		}
	}
	urgent, distance := len(chosen), q.distances(c)
	for _, farthest := range []Distance{AtLimit, InLaterDomain, InLaterWave} {
		for _, candidate := range q.candidates {
			switch {
			case quota.nodes <= 0 && candidate.stage == "" || !candidate.mayBegin():
			case max(distance(candidate), AtLimit) != farthest || slices.Contains(chosen[:urgent], candidate):
			case !candidate.needsJob() || quota.jobs > 0 && c.allowsJob(candidate.Key):
				add(candidate)
			}
		}
	}
	return chosen
}

// preparationQuota is how many more nodes may be prepared, and on how many more the Job may run in the present wave.
type preparationQuota struct{ nodes, jobs int }

func (q *Queue) preparationQuota(c *Checker) preparationQuota {
	limit := aheadFactor * c.Rollout.Spec.MaxParallel.Of(c.Counts.Selected)
	quota := preparationQuota{nodes: limit - c.Counts.PrepareRefused, jobs: len(q.candidates)}
	if !c.Rollout.PreparationWorks(c.State) {
		quota.nodes -= c.Counts.PrepareFailed
	}
	if c.Rollout.Wave() != nil {
		quota.jobs = c.Layout().Wave.Places(quota.jobs)
	}
	for _, candidate := range q.candidates {
		if candidate.stage != "" {
			quota.nodes--
		}
		if c.Rollout.Wave() != nil && (candidate.stage == event.RunningJob || candidate.stage == event.Prepared) {
			quota.jobs--
		}
	}
	return quota
}

func (c *Checker) allowsJob(k Key) bool {
	return !slices.ContainsFunc(jobChecks, func(check check) bool { return check(c, k) != event.NoReason })
}

// needsJob reports whether the next part of the node's preparation is the Job.
func (c *Candidate) needsJob() bool {
	return c.stage == event.Pulled || !c.offer.HasImages
}

// mayBegin reports whether the node has a part of its preparation to begin. A Job waits while another rollout is at work on the node.
func (c *Candidate) mayBegin() bool {
	claim := c.Node.Marks.Claim
	inProgress := claim != nil && slices.ContainsFunc(claim.Holders, func(h event.Holder) bool { return h.State != event.StateFailed })
	return c.offer.Unprepared && (c.stage == "" || c.stage == event.Pulled) && (!c.needsJob() || !inProgress)
}

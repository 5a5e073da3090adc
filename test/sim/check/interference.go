package check

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// Activity is how much rollbook did in some time.
type Activity struct {
	Requests, Events int
	Over             time.Duration
}

// The most that rollbook may do in a minute, for each node and rollout, while it is blocked.
const (
	maxBlockedRequests = 30
	maxBlockedEvents   = 30
)

// CheckQuiet checks a time in which nothing has removed what blocks the rollouts.
func (c *Checker) CheckQuiet(a Activity) {
	c.noDrainIsRepeated(a.Over)
	units := int(a.Over/time.Minute) * len(c.actual.nodes) * max(1, len(c.actual.rollouts))
	for key, at := range c.releasedAt {
		// A node can get its turn meanwhile. Each stage of its hooks then costs about as much as a minute allows, once.
		if r := c.actual.rollouts.get(key.rollout); r != nil && at > c.now()-a.Over {
			units += 2 * len(r.Spec.Hooks)
		}
	}
	// Each after that is owed is asked for at a pace of its own.
	polling, jobs := 0, 0
	for _, w := range c.hookWork {
		for _, h := range model.Where(w.hooks, (*begunHook).isOwed) {
			polling += int(a.Over / time.Minute)
			jobs += h.pacedAfterJobs(c.now() - a.Over)
		}
	}
	if a.Requests > (units+polling)*maxBlockedRequests || a.Events > units*maxBlockedEvents+jobs*eventsPerJob {
		c.Failf(NoWriteLoop, "while it was blocked for %v, rollbook sent %d requests and wrote %d events for %d nodes", a.Over, a.Requests, a.Events, len(c.actual.nodes))
	}
}

// Undone requires that an after is tried until it succeeds. For a Job, the manual gives these pauses between the tries.
const (
	quickAfterPause = 5 * time.Second
	quickAftersFor  = time.Minute
	slowAfterPause  = 2 * time.Minute
	eventsPerJob    = 25
)

// pacedAfterJobs counts the Jobs of the hook's after that began since a time, and no sooner than the manual says. Their events are no write loop.
func (h *begunHook) pacedAfterJobs(since time.Duration) (count int) {
	for i, run := range h.afters {
		pause := slowAfterPause
		if run.began-h.afters[0].began <= quickAftersFor {
			pause = quickAfterPause
		}
		if run.Job != nil && run.began > since && (i == 0 || run.began-h.afters[i-1].began >= pause) {
			count++
		}
	}
	return count
}

// Rewritten says that admission has changed what a request writes, or would write.
func (r *Request) Rewritten() { r.state.altered = true }

// alteredPatchLands checks a patch that admission has rewritten, and each write that undoes it.
// rollbook is not to blame for what admission did, so these may leave marks that make no sense.
func (c *Checker) alteredPatchLands(by *Request, before, after *event.Node) {
	p, was, now, h := by.command.Patch, before.Marks, after.Marks, c.history(after.UID)
	switch {
	case was.Cordoned && !now.Cordoned && (h.foreignCordon || was.KeepCordoned):
		c.Failf(OwnCordon, "undoing patch %d lifted a cordon from %s that was to stay", by.command.Issued, after.Name)
	case was.Cordoned && !now.Cordoned && p.From.Cordoned && p.To.Cordoned && slices.ContainsFunc(allHolders(p.From), func(h event.Holder) bool { return h.State != event.StateClaimed }):
		c.Failf(HealthyFirst, "undoing patch %d uncordoned %s, which is changed and not verified", by.command.Issued, after.Name)
	case !was.Cordoned && now.Cordoned:
		h.cordonedAt = c.now()
	}
	if p.From.Claim == nil {
		h.scaleDownGuards, h.scaleDownValues = p.From.ScaleDownGuards, p.From.ScaleDownValues
	}
	h.keptByRequest = now.KeepCordoned || h.keptByRequest && was.Cordoned
	h.alteredBy, h.cordonInJournal = by, now.Cordoned && !h.foreignCordon
	// The step in the patch counts as one attempt, whichever of its halves has landed. If it cannot run, it is as good as removed.
	if instructed := p.To.Agent.To != "" && was.Agent != now.Agent; instructed || !was.Claim.Equal(now.Claim) && now.Claim.Equal(p.To.Claim) {
		from, to := *before, *after
		from.Marks, to.Marks = p.From, p.To
		from.Marks.Installed = to.Marks.Installed
		known := len(h.attempts)
		c.stepsHaveCauses(by, &from, &to)
		for _, t := range h.attempts[known:] {
			t.removed = !instructed
		}
	}
}

// noteAlteration follows what the executor reports of an altered patch.
func (c *Checker) noteAlteration(result *event.Result) {
	c.commandState(result.Command).reportedAltered = true
	if undo := result.Altered.Correction; undo == nil || !undo.From.Cordoned {
		c.history(result.Object.UID).cordonInJournal = false
	}
}

// AdmissionChanged says that a webhook has come or gone. If rollbook has not had the response to a patch that
// the old one rewrote, it can no longer tell what that left on the node from someone else's doing.
func (c *Checker) AdmissionChanged() {
	for _, h := range c.nodes {
		if h.alteredBy != nil && !h.alteredBy.state.reportedAltered {
			h.alteredBy, h.cordonInJournal = nil, false
		}
	}
}

// alterationIsUndone requires that an altered patch does not end while the node has rollbook's cordon and no claim that says so.
func (c *Checker) alterationIsUndone(result *event.Result) {
	n := c.actual.nodes.get(result.Object.UID)
	if n == nil {
		return
	}
	h := c.history(n.UID)
	if by := h.alteredBy; by == nil || by.command.ID != result.Command {
		return
	}
	p := h.alteredBy.command.Patch
	unanswered := h.alteredBy.state.unanswered
	h.alteredBy, h.cordonInJournal = nil, false
	switch {
	case !ourCordon(p.From) && !ourCordon(p.To), !n.Marks.Cordoned, ourCordon(n.Marks):
	case unanswered && p.From.Claim != nil && !p.From.Cordoned:
		// A patch that joins a claim adds nothing else that only rollbook writes. So without its response, the cordon could be anyone's.
		h.foreignCordon = true
	case !h.keptByRequest && h.foreignCordonChangeAt < h.cordonedAt:
		c.Failf(OwnCordon, "a patch that admission rewrote is over, and %s keeps rollbook's cordon without a claim", n.Name)
	}
}

// noPatchIsAltered checks that no node starts once rollbook has been told of an altered patch on another node of the rollout.
func (c *Checker) noPatchIsAltered(s nodeStart) {
	for _, patch := range c.openPatches {
		if row := s.view.Progress.Get(s.rollout.Name, patch.Node.Name); c.commandState(patch.ID).reportedAltered && row != nil && row.NodeUID == patch.Node.UID {
			c.Failf(NoWriteLoop, "%s starts %s while admission rewrites the patch of %s", s.rollout.Name, s.node.Name, patch.Node.Name)
		}
	}
}

package audit

import (
	"cmp"
	"net/http"

	"github.com/rollbook/rollbook/internal/event"
)

// closedKept is how many commands, at least, are remembered after their end, for a result that comes late.
const closedKept = 1 << 16

// ledger is the commands that the journal holds.
type ledger struct {
	open map[event.ID]*event.Command
	// closed is the present generation of commands that have ended, and the one before.
	closed [2]map[event.ID]struct{}
	// forgetful is set while the process may have commands in flight from before the first event.
	forgetful bool
	// suspended are the Jobs, by name, that were ordered since the last gap and have no command to resume them.
	suspended map[string]*event.Command
}

func newLedger() ledger {
	return ledger{open: map[event.ID]*event.Command{}, closed: [2]map[event.ID]struct{}{{}, {}}, suspended: map[string]*event.Command{}}
}

func (a *Auditor) seeCommand(c *event.Command) {
	a.open[c.ID] = c
	n := a.known(c.Node)
	switch {
	case n == nil:
	case c.Action == event.PatchNode && a.restoring:
		// This finds nothing, but notes whether a release that is about to land was of a healthy node.
		a.judgePatch(n, c)
		n.patch = c
	case a.restoring:
	case c.Action == event.PatchNode:
		a.patches = append(a.patches, c)
	case c.Action == event.DeletePod || c.Action == event.ResumeJob:
		delete(a.suspended, c.Object.Name)
		a.judgeStep(n, c)
	case c.Action == event.CreateJob:
		a.suspended[c.Object.Name] = c
		a.aboutCommand(c.Rollout, c).check(Once, when(hasRun(n.Marks.Claim.Holder(c.Holder), c.Object.Name), "a Job that may have run was created again"))
	case c.Action == event.Evict:
		// A node that is changed, or failed, finishes in spite of a pause.
		if h := n.Marks.Claim.Holder(c.Holder); h != nil && h.State == event.StateClaimed && !h.Repair && a.holding(h) != nil {
			a.aboutCommand(c.Rollout, c).check(Controls, when(a.holding(h).Spec.Paused, "pod "+c.Object.String()+" was evicted while the rollout was paused"))
		}
	}
}

func hasRun(h *event.Holder, job string) bool {
	ran := func(e *event.NodeTask) bool { return e != nil && e.JobName() == job && e.Job != "" }
	return h != nil && (ran(h.Validation) || h.Step != nil && ran(&h.Step.Task))
}

func (a *Auditor) close(ended event.CommandRef) {
	delete(a.open, ended.Command)
	if len(a.closed[0]) == closedKept {
		a.closed = [2]map[event.ID]struct{}{{}, a.closed[0]}
	}
	a.closed[0][ended.Command] = struct{}{}
	if n := a.nodes[ended.Node]; n != nil && n.patch != nil && n.patch.ID == ended.Command {
		n.patch = nil
		a.touch(ended.Node)
	}
}

func (a *Auditor) seeResult(r *event.Result) {
	c := a.open[r.Command]
	_, recent := a.closed[0][r.Command]
	_, earlier := a.closed[1][r.Command]
	if journalled := c != nil || recent || earlier; journalled || !a.forgetful {
		a.about(a.rollouts[r.Rollout], r.Node).check(WriteAhead, when(!journalled, "a request was answered whose command is not in the journal"))
	}
	if r.Outcome.Final() {
		a.close(r.CommandRef)
	}
	n := a.nodes[r.Node]
	switch done := r.Outcome == event.Done; {
	case r.Action == event.Evict || r.Action == event.DeletePod:
		a.seeRemoval(r)
	case c == nil:
	case r.Action == event.CheckGates && done:
		a.rollout(r.Rollout).passGates(c, r.At)
	case n == nil || n.Node == nil || n.UID != c.Node.UID:
	case r.LiveRead != nil:
		n.hold(c.Holder).reading = &reading{LiveRead: r.LiveRead, id: c.ID, claim: c.Claim, issued: c.Issued, at: r.At}
	case c.Patch != nil:
		a.judgeAnswer(n, c, r)
	}
}

// seeRemoval takes a pod to be on its way out once the API server has said so, which the watch may show only later.
func (a *Auditor) seeRemoval(r *event.Result) {
	if p := a.pods[r.Object.UID]; p != nil && (r.Outcome == event.Done || r.Outcome == event.AlreadyDone) {
		leaving := *p.Pod
		leaving.Terminating = true
		p.Pod, p.deleted = &leaving, p.deleted || r.Action == event.DeletePod
		a.touchFor(p)
	}
	if n, rollout := a.nodes[r.Node], a.rollouts[r.Rollout]; r.Action == event.Evict && r.Outcome == event.Done && n != nil && rollout != nil && rollout.Rollout != nil {
		if h := n.holds[rollout.UID]; h != nil {
			h.Evictions++
		}
	}
}

func (a *Auditor) judgeAnswer(n *node, c *event.Command, r *event.Result) {
	from, to, now := c.Patch.From, c.Patch.To, n.Marks
	switch {
	case r.Outcome == event.Expired || r.Outcome == event.PremiseFalse:
		if from.Claim == nil && to.Claim != nil && now.Claim == nil {
			n.void = to.Claim.ID
		}
	case r.Status == http.StatusUnprocessableEntity && from.Claim != nil && to.Claim == nil && now.Claim == nil && now.Cordoned != to.Cordoned:
		// This status says that the node is the API server's reply to the patch, so no one else came between.
		a.about(a.rollouts[c.Rollout], n.Name).check(OwnCordon,
			cmp.Or(when(now.Cordoned, "the release left rollbook's cordon on the node"), "the release lifted a cordon that was to stay"))
	}
}

// traceClaim looks for the command behind a claim that has appeared.
func (a *Auditor) traceClaim(n *node, claim *event.Claim) {
	switch coming := n.coming(); {
	case coming != nil && coming.ID == claim.ID:
	case n.void == claim.ID:
		var r *rollout
		if len(claim.Holders) > 0 {
			r = a.rollouts[claim.Holders[0].Rollout]
		}
		a.about(r, n.Name).check(Once, "a claim landed after its patch had been given up as impossible")
	default:
		a.gaps = append(a.gaps, Gap{Kind: UnknownClaim, From: a.now, To: a.now, Detail: "node " + n.Name + " has a claim whose start is not in this journal"})
	}
}

// seeJob expects a Job to stay suspended until a command resumes it.
func (a *Auditor) seeJob(job *event.Job) {
	c := a.suspended[job.Name]
	a.jobs[job.UID] = job
	if c == nil {
		return
	}
	promise := WriteAhead
	if n := a.known(c.Node); n != nil && !c.Job.Validation {
		if h := n.Marks.Claim.Holder(c.Holder); h != nil && drains(h.Mode) {
			promise = DrainedFirst
		}
	}
	if s := a.about(a.rollouts[c.Rollout], c.Node.Name); job.Unstarted || job.Deleting || job.Failed {
		s.check(WriteAhead, "")
	} else {
		delete(a.suspended, job.Name)
		s.broke(promise, "Job %s ran with no command to resume it", job.Ref)
	}
}

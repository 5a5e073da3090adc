package audit

import (
	"net/http"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// minClosedKept is how many closed commands, at least, are remembered in case a result arrives late.
const minClosedKept = 1 << 16

// commandLog tracks the journal's commands, and checks each command and result.
type commandLog struct {
	*recorder
	open map[event.ID]*event.Command
	// closed has the IDs of closed commands, in a current and a previous generation.
	closed [2]map[event.ID]struct{}
	// incomplete is set while results may arrive for commands that retention has deleted.
	incomplete bool
	// suspended has, by Job name, the CreateJob commands since the last gap whose Job has no ResumeJob command yet.
	suspended map[string]*event.Command
	// patches are those of the current batch, which endBatch checks.
	patches []*event.Command
	// altered has the node of each open patch that admission has rewritten.
	altered map[event.ID]string
	// revertsForgotten is when rollbook last had cause to forget which of its writes were undone.
	revertsForgotten event.Time
	// trackers are told of each batch's end, and of its starts.
	trackers []tracker
}

func newCommandLog(r *recorder) *commandLog {
	return &commandLog{
		recorder: r, open: map[event.ID]*event.Command{}, closed: [2]map[event.ID]struct{}{{}, {}},
		suspended: map[string]*event.Command{}, altered: map[event.ID]string{}, trackers: newTrackers(r),
	}
}

func (l *commandLog) applyCommand(c *event.Command) {
	l.open[c.ID] = c
	n := l.findNode(c.Node)
	switch {
	case n == nil:
	case c.Action == event.PatchNode && l.restoring:
		// This produces no findings, but records whether a pending release is of a healthy node.
		l.checkPatch(n, c)
		n.patch = c
	case l.restoring:
	case c.Action == event.PatchNode:
		l.patches = append(l.patches, c)
	case c.Prepares:
		l.checkPrepareJob(n, c)
	case c.Action == event.ResumeJob && c.Hook.Name != "":
		delete(l.suspended, c.Object.Name)
		l.checkHookJob(n, c)
	case c.Action == event.DeletePod || c.Action == event.ResumeJob:
		delete(l.suspended, c.Object.Name)
		l.checkStep(n, c)
	case c.Action == event.CreateJob:
		l.suspended[c.Object.Name] = c
		l.aboutCommand(c.Rollout, c).check(Once, when(hasRun(n.Marks.Claim.Holder(c.Holder), c.Object.Name), "a Job that may have run was created again"))
	case c.Action == event.Evict:
		// A changed or failed node may be drained even during a pause.
		if h := n.Marks.Claim.Holder(c.Holder); h != nil && h.State == event.StateClaimed && !h.Repair && l.rolloutOf(h) != nil {
			l.aboutCommand(c.Rollout, c).check(Controls, when(l.rolloutOf(h).Spec.Paused, "pod "+c.Object.String()+" was evicted while the rollout was paused"))
		}
	}
}

// endBatch checks the batch's patches. They are checked together, because the journal lists them by
// node and not in the order in which they were admitted.
func (l *commandLog) endBatch() {
	for _, t := range l.trackers {
		t.settle()
	}
	if len(l.patches) == 0 {
		return
	}
	l.checkStarts()
	for _, c := range l.patches {
		n := l.nodes[c.Node.Name]
		l.checkPatch(n, c)
		l.checkNoneAltered(c)
		n.patch, n.uncordonedSincePatch = c, false
		l.markStale(c.Node.Name)
	}
	l.patches = l.patches[:0]
}

func hasRun(h *event.Holder, job string) bool {
	ran := func(e *event.NodeTask) bool { return e != nil && e.JobName() == job && e.Job != "" }
	hookRan := func(hook event.BegunHook) bool { return ran(&hook.Before) || ran(&hook.After) }
	return h != nil && (ran(h.Validation) || h.Step != nil && ran(&h.Step.Task) || slices.ContainsFunc(h.Hooks, hookRan))
}

func (l *commandLog) close(ended event.CommandRef) {
	delete(l.open, ended.Command)
	if len(l.closed[0]) == minClosedKept {
		l.closed = [2]map[event.ID]struct{}{{}, l.closed[0]}
	}
	l.closed[0][ended.Command] = struct{}{}
	if n := l.nodes[ended.Node]; n != nil && n.patch != nil && n.patch.ID == ended.Command {
		n.patch = nil
		l.markStale(ended.Node)
	}
}

func (l *commandLog) applyResult(r *event.Result) {
	c := l.open[r.Command]
	_, recent := l.closed[0][r.Command]
	_, earlier := l.closed[1][r.Command]
	if journalled := c != nil || recent || earlier; journalled || !l.incomplete {
		l.about(l.rollouts[r.Rollout], r.Node).check(WriteAhead, when(!journalled, "a request was answered whose command is not in the journal"))
	}
	if c != nil && r.Outcome == event.Done {
		l.checkSentInTime(c)
	}
	if r.Outcome.Final() {
		l.close(r.CommandRef)
	}
	n := l.nodes[r.Node]
	switch done := r.Outcome == event.Done; {
	case r.Action == event.Evict || r.Action == event.DeletePod || r.Action == event.DeletePullPod:
		l.applyRemoval(r)
	case c == nil:
	case r.Action == event.CheckGates && done:
		l.rollout(r.Rollout).recordGatesPassed(c, r.At)
	case n == nil || n.Node == nil || n.UID != c.Node.UID:
	case r.Action == event.CallHook && done:
		n.answered.add(c)
	case r.LiveRead != nil:
		n.attempt(c.Holder).liveRead = &liveRead{LiveRead: r.LiveRead, id: c.ID, claim: c.Claim, issued: c.Issued, at: r.At}
	case c.Patch != nil:
		l.checkPatchResult(n, c, r)
		l.checkAltered(n, c, r)
		l.checkRepeats(n, c, r)
	}
}

// applyRemoval marks a pod as terminating once the API server has accepted its eviction or
// deletion. The watch may show that only later.
func (c *cluster) applyRemoval(r *event.Result) {
	if p := c.pods[r.Object.UID]; p != nil && (r.Outcome == event.Done || r.Outcome == event.AlreadyDone) {
		leaving := *p.Pod
		leaving.Terminating = true
		p.Pod, p.deleted = &leaving, p.deleted || r.Action == event.DeletePod
		c.markPodStale(p)
	}
}

func (l *commandLog) checkPatchResult(n *node, c *event.Command, r *event.Result) {
	from, to, now := c.Patch.From, c.Patch.To, n.Marks
	switch {
	case r.Outcome == event.Expired || r.Outcome == event.PremiseFalse:
		if from.Claim == nil && to.Claim != nil && now.Claim == nil {
			n.cancelledClaim = to.Claim.ID
		}
	case from.Claim == nil || to.Claim != nil || now.Claim != nil || now.Cordoned == to.Cordoned:
	case r.Status == http.StatusUnprocessableEntity && now.Cordoned:
		// That is how the first release ended a rewritten patch. The last fact about the node is the
		// API server's response to it, so no one else can have changed the cordon.
		l.about(l.rollouts[c.Rollout], n.Name).violation(OwnCordon, "the release left rollbook's cordon on the node")
	case to.Cordoned && (r.Status == http.StatusUnprocessableEntity || r.Altered != nil && slices.Contains(r.Altered.Marks, event.MarkCordon)):
		l.about(l.rollouts[c.Rollout], n.Name).violation(OwnCordon, "the release lifted a cordon that was to stay")
	}
}

// checkNewClaim looks for the command behind a claim that has appeared on a node. It
// returns false if the journal has none.
func (l *commandLog) checkNewClaim(n *node, claim *event.Claim) bool {
	switch pending := n.pendingClaim(); {
	case pending != nil && pending.ID == claim.ID:
	case n.cancelledClaim == claim.ID:
		var r *rollout
		if len(claim.Holders) > 0 {
			r = l.rollouts[claim.Holders[0].Rollout]
		}
		l.about(r, n.Name).check(Once, "a claim landed after its patch had been given up as impossible")
	default:
		return false
	}
	return true
}

// checkJob checks that a Job stays suspended until a command resumes it.
func (l *commandLog) checkJob(job *event.Job) {
	c := l.suspended[job.Name]
	if c == nil {
		return
	}
	promise := WriteAhead
	if n := l.findNode(c.Node); n != nil && !c.Job.Validation && !c.Prepares && c.Job.Hook.Name == "" {
		if h := n.Marks.Claim.Holder(c.Holder); h != nil && drains(h.Mode) {
			promise = DrainedFirst
		}
	}
	if s := l.about(l.rollouts[c.Rollout], c.Node.Name); job.Unstarted || job.Deleting || job.Failed {
		s.check(WriteAhead, "")
	} else {
		delete(l.suspended, job.Name)
		s.violation(promise, "Job %s ran with no command to resume it", job.Ref)
	}
}

package audit

import "github.com/rollbook/rollbook/internal/event"

// Auditor checks the events of one journal, in order. It passes each event to the parts that need it.
type Auditor struct {
	*recorder
	commands *commandLog
	gaps     *gapTracker
	upgrades *upgradeLog
	missed   *missedAfterLog
	first    Moment
	// summaries has the facts that name the runs' summaries.
	summaries map[Scope]*event.Summary
}

// New returns an Auditor that has seen no events.
func New(scope Scope) *Auditor {
	c := newCluster()
	rec := newRecorder(c, scope)
	return &Auditor{
		recorder: rec, commands: newCommandLog(rec), gaps: &gapTracker{cluster: c}, upgrades: &upgradeLog{cluster: c},
		missed: newMissedAfterLog(rec), summaries: map[Scope]*event.Summary{},
	}
}

// Restore applies one event of the snapshot that a journal begins with after retention has deleted
// its oldest segments. The snapshot is trusted, and produces no findings.
func (a *Auditor) Restore(e event.Event) {
	a.restoring, a.now, a.lost.syncedAt = true, Moment{e.Sequence, e.Time}, e.Time
	a.dispatch(e.Body)
	a.gaps.trackSync(e.Body)
	a.restoring, a.dropped, a.commands.incomplete = false, a.now, true
}

// Apply checks the next event, and updates the audit's state with it.
func (a *Auditor) Apply(e event.Event) {
	switch e.Body.(type) {
	case *event.Progress, *event.NodeLeft, *event.RolloutStatus, *event.RolloutLeft, *event.Run, *event.Control, *event.Command, *event.Withdrawn,
		*event.LoopLimit, *event.Disruption:
	default:
		// A batch has its facts first and its decisions last, so a fact means that the previous batch has ended.
		a.commands.endBatch()
	}
	before := a.now
	a.now = Moment{e.Sequence, e.Time}
	if a.first.Sequence == 0 {
		a.first = a.now
	}
	if e.Time < before.Time {
		a.about(nil, "").violation(Replay, "the event is %s older than the one before it", between(e.Time, before.Time))
	}
	a.advanceClocks(e.Body, before.Time, a.gaps.isSynced())
	a.gaps.apply(e.Body, before)
	a.dispatch(e.Body)
}

func (a *Auditor) dispatch(body event.Body) {
	for _, t := range a.commands.trackers {
		t.follow(body)
	}
	a.missed.follow(body)
	switch b := body.(type) {
	case *event.Pod:
		a.applyPod(b)
	case *event.Node:
		a.dispatchNode(b)
	case *event.Gone:
		a.applyGone(b)
	case *event.DaemonSet:
		a.applyDaemonSet(b)
	case *event.Revision:
		a.revisions[b.UID] = b
		if b.Images != nil {
			a.images[b.Template.Digest] = b.Images
		}
	case *event.ResourceClaim:
		a.devices[event.Ref{Namespace: b.Namespace, Name: b.Name}] = b
	case *event.Budget:
		a.pdbs.put(b)
	case *event.Job:
		a.jobs[b.UID] = b
		a.commands.checkJob(b)
	case *event.Rollout:
		a.rollout(b.Name).apply(b)
	case *event.NodeBudget:
		a.budgets[b.Name] = &nodeBudget{NodeBudget: b}
	case *event.FreezeState:
		a.frozen[b.Budget.Name] = b.Frozen
	case *event.NodeMaintenance:
		a.applyRequest(b)
	case *event.WindowState:
		a.rollout(b.Rollout.Name).window = b
	case *event.GateAnswer:
		a.rollout(b.Rollout.Name).answers[b.Gate] = b
	case *event.Control:
		a.upgrades.controls = append(a.upgrades.controls, b)
	case *event.Started:
		a.applyStarted(b)
		a.commands.incomplete = false
	case *event.View:
		a.views[b.Kind], a.commands.revertsForgotten = *b, a.now.Time
	case *event.Lease:
		clear(a.views)
		a.commands.revertsForgotten = a.now.Time
	case *event.Reverted:
		if b.Count == 0 {
			a.commands.revertsForgotten = a.now.Time
		}
	case *event.JournalGap:
		// The missing events may have resumed these Jobs.
		clear(a.commands.suspended)
	case *event.OwnPlacement:
		a.placement = b
	case *event.Progress:
		a.checkProgress(a.rollout(b.Rollout), b)
		a.rollout(b.Rollout).applyProgress(b)
	case *event.NodeLeft:
		a.checkNodeLeft(b)
		a.rollout(b.Rollout).forget(b.Node)
	case *event.RolloutStatus:
		a.applyRolloutStatus(b)
	case *event.RolloutLeft:
		a.rollout(b.Rollout).status = event.RolloutStatus{}
	case *event.Run:
		a.rollout(b.Rollout).applyRun(b)
		a.checkRunEnd(a.rollout(b.Rollout), b)
	case *event.Summary:
		if a.summaries[Scope{b.Rollout, b.Run}] = b; b.Digest == "" {
			delete(a.summaries, Scope{b.Rollout, b.Run})
		}
	case *event.Command:
		a.commands.applyCommand(b)
	case *event.Withdrawn:
		a.commands.close(b.CommandRef)
	case *event.Result:
		a.commands.applyResult(b)
		a.upgrades.countEviction(b)
	}
}

func (a *Auditor) dispatchNode(fact *event.Node) {
	n, claim := a.node(fact.Name), fact.Marks.Claim
	isNew := claim != nil && (n.Node == nil || n.Marks.Claim == nil || n.Marks.Claim.ID != claim.ID)
	a.applyNode(fact)
	if isNew && !a.restoring && !a.commands.checkNewClaim(n, claim) {
		a.gaps.addUnknownClaim(n.Name)
	}
	a.upgrades.updateFromClaim(n)
}

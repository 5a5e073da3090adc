package run_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
	"github.com/rollbook/rollbook/internal/planner/run"
	"github.com/rollbook/rollbook/internal/state"
)

type cluster = plannertest.Cluster

func track(c *cluster) *run.Tracker {
	return &run.Tracker{Rollout: c.Rollout, PendingControlPlane: func(*state.State) event.Reason { return event.NoReason }}
}

// addRows gives the nodes n1, n2 and so on one row each.
func addRows(c *cluster, rows ...event.Progress) {
	for i, row := range rows {
		row.Node = c.AddNode("n" + strconv.Itoa(i+1)).Name
		c.AddRow(row)
	}
}

func pending(why event.Code) event.Progress {
	return event.Progress{Phase: event.Pending, Reason: why.Reason()}
}

func claimed(phase event.NodePhase, why event.Code) event.Progress {
	return event.Progress{Phase: phase, Reason: why.Reason(), Claimed: true, Slot: true, Unavailable: true}
}

func failed(why event.Code) event.Progress {
	return event.Progress{Phase: event.Failed, Reason: why.Reason(), Failed: true, Unavailable: true}
}

var (
	current  = event.Progress{Phase: event.Current}
	deferred = event.Progress{Phase: event.Deferred, Reason: event.Skipped.Reason()}
	queued   = pending(event.Queued)
	draining = claimed(event.Draining, event.Evicting)
)

func TestPhase(t *testing.T) {
	type rows = []event.Progress
	waitsFor := func(why event.Code) run.QueueSummary { return run.QueueSummary{HasNodes: true, Wait: why.Reason()} }
	pause, allowFailure := func(c *cluster) { c.Spec.Paused = true }, func(c *cluster) { c.Spec.MaxFailed = 1 }
	repairing := draining
	repairing.Failed = true
	for name, tc := range map[string]struct {
		rows  rows
		given func(*cluster)
		queue run.QueueSummary
		phase event.RolloutPhase
		why   event.Code
	}{
		"deleted":                     {rows: rows{current}, given: func(c *cluster) { c.Rollout.Deleting = true }, phase: event.Progressing, why: event.RolloutDeleted},
		"a fault, though paused":      {rows: rows{current}, given: func(c *cluster) { pause(c); c.Rollout.Fault = event.RollingUpdate.Reason() }, phase: event.Stalled, why: event.RollingUpdate},
		"one node's conflict":         {rows: rows{queued, {Phase: event.Deferred, Reason: event.Conflict.Reason()}}, phase: event.Stalled, why: event.Conflict},
		"an empty group":              {given: func(c *cluster) { c.Rollout.Target.EmptyGroups = []int{0} }, phase: event.Stalled, why: event.NoDaemonSet},
		"a group with only an orphan": {rows: rows{{Phase: event.Deferred, Members: []event.Member{{Orphan: true}}}}, given: func(c *cluster) { c.Rollout.Target.EmptyGroups = []int{0} }, phase: event.Complete, why: event.UpToDate},
		"the finalizer is refused": {rows: rows{queued}, given: func(c *cluster) {
			c.PutCommand(state.IssuedCommand{Command: &event.Command{Action: event.AddFinalizer, Object: c.Rollout.Ref}, Result: &event.Result{Outcome: event.Denied}})
		}, phase: event.Stalled, why: event.Refused},
		"the target is unknown":        {rows: rows{current}, given: func(c *cluster) { c.Rollout.Unknown = event.TargetUnknown.Reason() }, phase: event.Progressing, why: event.TargetUnknown},
		"all Current or Deferred":      {rows: rows{current, deferred}, phase: event.Complete, why: event.UpToDate},
		"complete, though paused":      {rows: rows{current}, given: pause, phase: event.Complete, why: event.UpToDate},
		"the last patch is open":       {rows: rows{current}, given: func(c *cluster) { c.AddCommand(event.PatchNode, c.Node.Ref, nil) }, phase: event.Progressing, why: event.InProgress},
		"aborted, though paused":       {rows: rows{queued}, given: func(c *cluster) { pause(c); c.Rollout.ControlState.Abort = "stamp" }, phase: event.Aborted, why: event.RolloutAborted},
		"paused, though halted":        {rows: rows{failed(event.CrashLoop)}, given: pause, phase: event.Paused, why: event.RolloutPaused},
		"a repair is under way":        {rows: rows{repairing, queued}, phase: event.Progressing, why: event.Repairing},
		"a repair may start":           {rows: rows{failed(event.CrashLoop)}, queue: run.QueueSummary{HasNodes: true, HasRepair: true}, phase: event.Progressing, why: event.Repairing},
		"too many failures":            {rows: rows{failed(event.CrashLoop), draining}, phase: event.Halted, why: event.MaxFailed},
		"a failed soak":                {rows: rows{failed(event.SoakFailed), queued}, given: allowFailure, phase: event.Halted, why: event.SoakFailed},
		"claimed, behind a gate":       {rows: rows{claimed(event.Waiting, event.GateClosed)}, phase: event.RolloutWaiting, why: event.GateClosed},
		"one of two behind a gate":     {rows: rows{claimed(event.Waiting, event.GateClosed), draining}, phase: event.Progressing, why: event.InProgress},
		"the last node is upgraded":    {rows: rows{draining, current}, phase: event.Progressing, why: event.InProgress},
		"others wait for its slot":     {rows: rows{draining, queued}, queue: waitsFor(event.MaxParallel), phase: event.Progressing, why: event.MaxParallel},
		"the gates are being asked":    {rows: rows{queued}, queue: waitsFor(event.CheckingGates), phase: event.Progressing, why: event.CheckingGates},
		"Kubernetes does the work":     {rows: rows{pending(event.AwaitingRollout)}, phase: event.Progressing, why: event.InProgress},
		"the wait needs a person":      {rows: rows{queued}, queue: waitsFor(event.ControlPlaneBehind), phase: event.Stalled, why: event.ControlPlaneBehind},
		"the wait ends by itself":      {rows: rows{queued, pending(event.EmptyDir)}, queue: waitsFor(event.OutsideWindow), phase: event.RolloutWaiting, why: event.OutsideWindow},
		"the control plane is blocked": {rows: rows{queued, pending(event.EmptyDir)}, queue: waitsFor(event.ControlPlaneFirst), phase: event.Stalled, why: event.NodesBlocked},
		"only blocked nodes remain":    {rows: rows{pending(event.EmptyDir), current}, phase: event.Stalled, why: event.NodesBlocked},
		"someone else has to drain":    {rows: rows{pending(event.NotDrained)}, phase: event.RolloutWaiting, why: event.NotDrained},
		"only failed nodes remain":     {rows: rows{failed(event.CrashLoop), current}, given: allowFailure, phase: event.Stalled, why: event.NodesFailed},
	} {
		c := plannertest.New(t)
		r := track(c)
		c.Record(0, r.Begin(c.State))
		if addRows(c, tc.rows...); tc.given != nil {
			tc.given(c)
		}
		r.UpdateConditions(c.State)
		phase, why := r.Phase(c.State, tc.queue)
		require.Equal(t, tc.why, why.Code, name)
		require.Equal(t, tc.phase, phase, name)
	}
}

func TestCountsThatFollowChangesEqualAFreshCount(t *testing.T) {
	rows := []event.Progress{current, deferred, queued, draining, failed(event.SoakFailed), pending(event.EmptyDir), pending(event.NotDrained), claimed(event.Waiting, event.GateClosed)}
	for _, from := range rows {
		for _, to := range rows {
			c := plannertest.New(t)
			addRows(c, from, draining, queued)
			r, was := track(c), c.Progress.Get("r", "n1")
			r.Counts(c.State)
			r.RowChanged(was, c.AddRow(to))
			require.Equal(t, track(c).Counts(c.State), r.Counts(c.State), "from %s to %s", from.Reason.Code, to.Reason.Code)
		}
	}
}

func TestWhenOutdatedNodesAreTainted(t *testing.T) {
	for name, tc := range map[string]struct {
		given func(*cluster)
		want  bool
	}{
		"during a run":         {func(*cluster) {}, true},
		"in the first wave":    {func(c *cluster) { c.Spec.Waves = []event.Wave{{}} }, false},
		"after the first wave": {func(c *cluster) { c.Spec.Waves, c.Rollout.Waves.Passed = []event.Wave{{}}, 1 }, true},
		"paused":               {func(c *cluster) { c.Spec.Paused = true }, false},
		"halted":               {func(c *cluster) { addRows(c, failed(event.CrashLoop)) }, false},
		"outside a window":     {func(c *cluster) { c.Spec.Windows = []event.Window{{}} }, false},
	} {
		c := plannertest.New(t)
		tc.given(c)
		r := track(c)
		r.UpdateConditions(c.State)
		require.Equal(t, tc.want, r.Conditions.TaintsOutdated, name)
		require.False(t, r.UpdateConditions(c.State), name)
	}
}

func TestRunsAreNumberedAndOnlyOneIsOpen(t *testing.T) {
	c := plannertest.New(t)
	r := track(c)
	require.Nil(t, run.End(c.State, "r", event.RunComplete))
	for number := 1; number <= 2; number++ {
		c.Record(0, r.Begin(c.State))
		require.Equal(t, number, run.Number(c.State, "r"))
		require.Nil(t, r.Begin(c.State))
		open := c.LastRun("r")
		c.Record(0, run.End(c.State, "r", event.RunComplete))
		require.Equal(t, event.RunComplete, c.LastRun("r").Outcome)
		require.Empty(t, open.Outcome, "the state's own event is not changed")
	}
	r.Target.Digest = ""
	require.Nil(t, r.Begin(c.State))
}

func TestWhatKeepsARolloutFromItsTarget(t *testing.T) {
	dryRun := func(c *cluster, template string, outcome event.Outcome) {
		c.Spec.ValidationJob = template
		command := &event.Command{Action: event.CheckJobs, Object: c.Rollout.Ref, Job: &event.JobRequest{Template: c.Spec.JobsDigest()}}
		c.PutCommand(state.IssuedCommand{Command: command, Result: &event.Result{Outcome: outcome}})
		c.Spec.ValidationJob = "present"
	}
	cannotEvict := []event.Right{event.RightToEvict}
	for name, tc := range map[string]struct {
		given          func(*cluster)
		fault, unknown event.Code
		jobsUnchecked  bool
	}{
		"nothing":                    {given: func(*cluster) {}},
		"an invalid spec":            {given: func(c *cluster) { c.Rollout.Invalid = "bad" }, fault: event.InvalidSpec, unknown: event.InvalidSpec},
		"may not evict":              {given: func(c *cluster) { c.Missing = cannotEvict }, fault: event.MissingPermission},
		"need not evict":             {given: func(c *cluster) { c.Missing = cannotEvict; c.SetMode(event.Replace) }},
		"Observe needs no right":     {given: func(c *cluster) { c.Missing = event.RightsToAct[:]; c.SetMode(event.Observe) }},
		"the dry run has passed":     {given: func(c *cluster) { dryRun(c, "present", event.Done) }},
		"it was of another template": {given: func(c *cluster) { dryRun(c, "earlier", event.Done) }, jobsUnchecked: true},
		"it was refused":             {given: func(c *cluster) { dryRun(c, "present", event.Denied) }, fault: event.JobRefused, jobsUnchecked: true},
		"may not watch ResourceClaims": {given: func(c *cluster) {
			c.Spec.Drain.Only = &event.PodFilter{ClaimDrivers: []string{"gpu.nvidia.com"}}
			c.Record(0, &event.View{Kind: event.ResourceClaims, Forbidden: true})
		}, fault: event.MissingPermission, unknown: event.NotSynced},
	} {
		c := plannertest.New(t)
		tc.given(c)
		r := track(c)
		r.SetTarget(c.State, r.Target)
		require.Equal(t, tc.fault, r.Fault.Code, name)
		require.Equal(t, tc.unknown, r.Unknown.Code, name)
		require.Equal(t, tc.jobsUnchecked, r.Unchecked, name)
	}
}

package claim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/claim"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
	"github.com/rollbook/rollbook/internal/planner/upgrade"
	"github.com/rollbook/rollbook/internal/planner/upgrade/daemonset"
)

// fixture is a claimed node that has an outdated driver pod.
type fixture struct {
	*plannertest.Cluster
	t      *testing.T
	method upgrade.Method
	ds     *event.DaemonSet
	old    *event.Pod
	holder *event.Holder
}

func newFixture(t *testing.T, mode event.Mode) *fixture {
	c := plannertest.New(t)
	c.SetMode(mode)
	f := &fixture{Cluster: c, t: t, method: daemonset.New(c.Rollout.Rollout), ds: c.AddDaemonSet("driver")}
	c.Rollout.Target, c.Select = f.method.Resolve(c.State), f.method.Select
	f.old, f.holder = c.AddDaemonPod(f.ds, "old"), c.Claim(event.StateClaimed)
	return f
}

// markChanged makes the claim say that the old pod is being replaced.
func (f *fixture) markChanged() {
	f.holder.State, f.holder.Replacing = event.StateChanged, []event.Replacement{{Pod: f.old.UID, Namespace: "gpu", DaemonSet: "driver"}}
}

// replacePod takes the node to where its new pod is Ready, and returns that pod.
func (f *fixture) replacePod() *event.Pod {
	f.markChanged()
	f.Delete(f.old)
	return f.AddDaemonPod(f.ds, "new")
}

// answerRead answers a live read with what the watches show.
func (f *fixture) answerRead() *event.LiveRead {
	read := &event.LiveRead{
		Cordoned: f.Node.Marks.Cordoned, Running: []event.UID{f.old.UID},
		DaemonSets: []event.LiveDaemonSet{{UID: f.ds.UID, Generation: f.ds.Generation, Places: true}},
	}
	f.AddCommand(event.Confirm, f.Rollout.Ref, &event.Result{Outcome: event.Done, LiveRead: read})
	return read
}

func (f *fixture) advance() *node.Desired {
	f.t.Helper()
	return f.Visit(func(v *node.View, d *node.Desired) { claim.Advance(v, d, f.method) })
}

// expect visits the node, and checks its phase, its reason and all its commands.
func (f *fixture) expect(phase event.NodePhase, why event.Code, commands ...string) *node.Desired {
	f.t.Helper()
	d := f.advance()
	require.Equal(f.t, why, d.Row.Reason.Code)
	require.Equal(f.t, phase, d.Row.Phase)
	require.Equal(f.t, commands, plannertest.Commands(d.Commands))
	require.Equal(f.t, phase == event.Releasing && why != event.Abandoned, d.Holder == nil, "only a release leaves the claim")
	return d
}

func TestTheStepsBeforeTheUpgradeWaitInOrder(t *testing.T) {
	f := newFixture(t, event.Drain)
	training, web := f.AddPod("training"), f.AddPod("web")
	other := f.AddRow(event.Progress{Rollout: f.AddRollout("other").Name, Phase: event.Upgrading, Claimed: true})
	f.Node.Marks.Cordoned, f.Node.Marks.KeepOff, f.Node.Ready = false, true, false
	f.Rollout.Unknown, f.Spec.Paused = event.TargetUnknown.Reason(), true
	f.Spec.WaitFor, f.Spec.Windows = &event.WaitFor{Pods: plannertest.Selector("app", "training"), Cordon: true}, []event.Window{{}}

	// Everything is in the way at first. After each visit, the test removes what the node waited for.
	require.True(t, f.expect(event.Cordoning, event.Recordoning).Cordon)
	f.Node.Marks.Cordoned = true
	f.expect(event.Waiting, event.TargetUnknown)
	f.Rollout.Unknown = event.NoReason
	f.expect(event.Waiting, event.RolloutPaused)
	f.Spec.Paused = false
	f.expect(event.Waiting, event.WaitingForPods)
	training.Finished = true
	f.expect(event.Waiting, event.OutsideWindow)
	f.Record(0, &event.WindowState{Rollout: f.Rollout.Ref, Open: true})
	f.expect(event.Draining, event.NodeNotReady, "Evict web")
	f.Delete(web)
	f.expect(event.Draining, event.NodeNotReady)
	f.Node.Ready = true
	f.expect(event.Waiting, event.AnotherRollout)
	other.Claimed = false
	f.expect(event.Draining, event.MovingSelf)
	f.Node.Marks.KeepOff = false
	f.expect(event.Draining, event.Confirming)
	f.Advance(time.Second)
	require.Equal(t, []event.Ref{f.ds.Ref}, f.expect(event.Draining, event.Confirming, "Confirm r").Commands[0].DaemonSets)
}

func TestAPodIsDeletedOnlyAfterTheClaimListsIt(t *testing.T) {
	f := newFixture(t, event.Drain)
	f.advance()
	f.Advance(time.Second)
	f.answerRead()
	marked := f.expect(event.Upgrading, event.Replacing, "Confirm r")
	f.markChanged()
	require.Equal(t, f.holder, marked.Holder)

	d := f.expect(event.Upgrading, event.Replacing, "Confirm r", "DeletePod driver-old-n1")
	require.Equal(t, d.Commands[0].ID, d.Commands[1].Confirmation)
	require.True(t, d.Commands[1].Cordoned)

	sent := f.AddCommand(event.DeletePod, f.old.Ref, nil)
	require.Equal(t, []*event.Command{sent}, slices.Compact(f.advance().Commands), "it is not sent twice")

	f.AddCommand(event.DeletePod, f.old.Ref, &event.Result{Outcome: event.Denied})
	f.AddPod("late")
	f.expect(event.Draining, event.Evicting, "Evict late")
}

func TestWhichLiveReadsAllowTheUpgrade(t *testing.T) {
	for name, tc := range map[string]struct {
		given func(*fixture, *event.LiveRead)
		want  event.Code
	}{
		"it agrees with the watches": {func(*fixture, *event.LiveRead) {}, event.Replacing},
		"it is old":                  {func(f *fixture, _ *event.LiveRead) { f.Advance(6 * time.Second) }, event.Confirming},
		"no cordon":                  {func(_ *fixture, r *event.LiveRead) { r.Cordoned = false }, event.Confirming},
		"an unseen pod":              {func(_ *fixture, r *event.LiveRead) { r.Running = append(r.Running, "unseen") }, event.Confirming},
		"an unseen terminating pod":  {func(_ *fixture, r *event.LiveRead) { r.Terminating = []event.UID{"unseen"} }, event.Confirming},
		"the old pod is gone":        {func(_ *fixture, r *event.LiveRead) { r.Running = nil }, event.Confirming},
		"the DaemonSet has changed":  {func(_ *fixture, r *event.LiveRead) { r.DaemonSets[0].Generation++ }, event.Confirming},
		"it would place no pod":      {func(_ *fixture, r *event.LiveRead) { r.DaemonSets[0].Places = false }, event.Confirming},
		"a volume is still in use": {func(f *fixture, r *event.LiveRead) {
			r.Volumes, f.Node.VolumesInUse = []string{"disk"}, []string{"disk"}
		}, event.VolumeInUse},
		"the last deletion was refused": {func(f *fixture, _ *event.LiveRead) {
			f.AddCommand(event.DeletePod, f.old.Ref, &event.Result{Outcome: event.Denied})
		}, event.Refused},
	} {
		f := newFixture(t, event.Drain)
		f.markChanged()
		f.advance()
		f.Advance(time.Second)
		tc.given(f, f.answerRead())
		d := f.advance()
		require.Equal(t, tc.want, d.Row.Reason.Code, name)
		deletes := slices.ContainsFunc(d.Commands, func(c *event.Command) bool { return c.Action == event.DeletePod && c.ID == "" })
		require.Equal(t, tc.want == event.Replacing, deletes, name)
	}
}

func TestModeReplaceNeitherCordonsNorEvicts(t *testing.T) {
	f := newFixture(t, event.Replace)
	f.AddPod("web")
	require.False(t, f.expect(event.Upgrading, event.Confirming, "Confirm r").Cordon)
}

func TestModeWhenDrainedReleasesANodeThatGetsAPod(t *testing.T) {
	f := newFixture(t, event.WhenDrained)
	f.AddPod("web")
	f.expect(event.Releasing, event.NotDrained)
}

func TestAControlPlaneNodeWaitsWhileAnotherIsDown(t *testing.T) {
	f := newFixture(t, event.Drain)
	f.Node.ControlPlane, f.AddControlPlane("cp").Ready = true, false
	f.expect(event.Waiting, event.Quorum)
	require.Contains(t, f.Watches, node.ControlPlaneNodes)
}

func TestTheStepsAfterTheUpgradeWaitInOrder(t *testing.T) {
	f := newFixture(t, event.Drain)
	f.Spec.Validation = &event.PodSet{Namespace: "default", Selector: plannertest.Selector("app", "validator")}
	f.Spec.ValidationJob, f.Spec.MinReady = "template", time.Minute
	f.holder.Validators = []event.Validator{{Pod: "validator"}}
	other := f.AddRow(event.Progress{Rollout: f.AddRollout("other").Name, Phase: event.Draining, Claimed: true, Slot: true})
	pod := f.replacePod()
	pod.Ready, f.Node.Ready = false, false

	f.expect(event.Verifying, event.NodeNotReady)
	f.Node.Ready = true
	f.expect(event.Verifying, event.PodNotReady)
	pod.Ready = true
	f.expect(event.Verifying, event.NoValidator)
	validator := f.AddPod("validator")
	f.expect(event.Verifying, event.ValidatorStale, "Evict validator")
	validator.Ready = false
	f.expect(event.Verifying, event.ValidatorPending)
	validator.Ready, validator.ReadyAt = true, 1
	*f.holder = *f.expect(event.Verifying, event.Recording).Holder
	task := f.holder.Validation
	f.expect(event.Verifying, event.StartingJob, "CreateJob "+task.JobName())
	j := f.AddJob(*task)
	task.Job, j.Succeeded, j.Ended = j.UID, true, f.Time
	*f.holder = *f.expect(event.Verifying, event.Recording).Holder
	f.expect(event.Verifying, event.MinReady)
	f.Advance(time.Minute)
	require.True(t, f.expect(event.Waiting, event.SharingDrain).Row.Slot)
	other.Reason = event.DisruptionBudget.Reason()
	f.expect(event.Releasing, event.Verified)
}

func TestASharedDrainIsWaitedForUntilReadyTimeout(t *testing.T) {
	f := newFixture(t, event.Drain)
	f.AddRow(event.Progress{Rollout: f.AddRollout("other").Name, Phase: event.Draining, Claimed: true, Slot: true})
	f.replacePod()
	f.expect(event.Waiting, event.SharingDrain)
	f.Advance(f.Spec.ReadyTimeout)
	f.expect(event.Releasing, event.Verified)
}

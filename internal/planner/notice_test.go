package planner_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
)

func gone(o event.Object) event.Body { return &event.Gone{Kind: o.Kind(), Ref: o.Identity()} }

func (f *fixture) upgradeVersion() {
	f.Spec.Groups, f.Spec.Version = nil, &event.VersionSpec{Version: "v1.34.3", Verify: event.ByKubelet}
	f.Rollout.Target.Digest = f.Spec.Version.Version
}

// Each case returns a fact that is not about n1, and changes no target of n1's rollout.
func TestAFactReachesANodeThatHasReadIt(t *testing.T) {
	for name, tc := range map[string]struct {
		given         func(*fixture) event.Body
		before, after event.Code
	}{
		"a DaemonSet in a version step's baseline is deleted": {func(f *fixture) event.Body {
			f.upgradeVersion()
			f.Node.Version = f.Spec.Version.Version
			f.Claim(event.StateChanged).Baseline = &event.Baseline{DaemonSets: []event.BaselinePod{{Namespace: "gpu", Name: "logs"}}}
			return gone(f.AddDaemonSet("logs"))
		}, event.AwaitingPod, event.Verified},
		"a DaemonSet that left the rollout, and owes the node a pod, is deleted": {func(f *fixture) event.Body {
			f.Delete(f.Pods.Get("gpu", "driver-old-n1"))
			f.AddDaemonPod(f.ds, "new")
			f.Claim(event.StateChanged).Replacing = []event.Replacement{{Pod: "deleted", Namespace: "gpu", DaemonSet: "former"}}
			return gone(f.AddDaemonSet("former"))
		}, event.AwaitingPod, event.Verified},
		"the DaemonSet of an abandoned failure is deleted": {func(f *fixture) event.Body {
			failed := *f.Claim(event.StateFailed)
			failed.UID, failed.Replacing = "deleted", []event.Replacement{{Pod: "deleted", Namespace: "gpu", DaemonSet: "former"}}
			f.Node.Marks.Claim.Holders, f.Node.Marks.Claim.Abandoned = nil, []event.Holder{failed}
			f.Spec.Paused = true
			return gone(f.AddDaemonSet("former"))
		}, event.Queued, event.Adopted},
		"a gate closes after waitFor": {func(f *fixture) event.Body {
			f.Spec.WaitFor, f.Spec.Gates = &event.WaitFor{Cordon: true}, []event.Gate{{Name: "alerts"}}
			f.Claim(event.StateClaimed)
			return &event.GateAnswer{Rollout: f.Rollout.Ref, Gate: "alerts"}
		}, event.CheckingGates, event.GateClosed},
		"a window opens after waitFor": {func(f *fixture) event.Body {
			f.Spec.WaitFor, f.Spec.Windows = &event.WaitFor{Cordon: true}, []event.Window{{}}
			f.upgradeVersion()
			// In a first wave no node is tainted, so the window changes none of the rollout's conditions.
			f.Spec.Waves = []event.Wave{{Size: event.Amount{Value: 2}}}
			f.Claim(event.StateClaimed)
			return &event.WindowState{Rollout: f.Rollout.Ref, Open: true}
		}, event.OutsideWindow, event.Confirming},
		"another control-plane node's broken mirror pod is deleted": {func(f *fixture) event.Body {
			f.Node = f.AddControlPlane("n1")
			f.Claim(event.StateClaimed)
			f.Node = f.AddControlPlane("control")
			etcd := f.AddPod("etcd")
			etcd.Mirror, etcd.Ready = true, false
			return &event.Gone{Kind: event.Pods, Ref: etcd.Ref, Node: etcd.Node}
		}, event.Quorum, event.Confirming},
		"a node that is down leaves the control plane": {func(f *fixture) event.Body {
			f.Node = f.AddControlPlane("n1")
			f.Claim(event.StateClaimed)
			f.AddControlPlane("control").Ready = false
			return &event.Node{Ref: plannertest.Ref("", "control")}
		}, event.Quorum, event.Confirming},
		"a node that is down joins the control plane": {func(f *fixture) event.Body {
			f.Node = f.AddControlPlane("n1")
			f.Claim(event.StateClaimed)
			return &event.Node{Ref: plannertest.Ref("", "control"), ControlPlane: true}
		}, event.Confirming, event.Quorum},
		"an older rollout that has no rows yet comes to select the node": {func(f *fixture) event.Body {
			older := f.AddRollout("older").Rollout
			older.Created, older.Spec.NodeSelector, f.Spec.Paused = -1, *plannertest.Selector("pool", "none"), true
			// It also selects a DaemonSet that has no revision, so its target is unknown.
			older.Spec.Groups[0].Names = []string{"driver", "unseen"}
			f.Put(&event.DaemonSet{Ref: plannertest.Ref("gpu", "unseen"), OnDelete: true})
			edited := *older
			edited.Spec.NodeSelector = event.Selector{}
			return &edited
		}, event.Queued, event.Conflict},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			fact := tc.given(f)
			f.decide()
			require.Equal(t, tc.before, f.Progress.Get("r", "n1").Reason.Code)
			f.decide(fact)
			require.Equal(t, tc.after, f.Progress.Get("r", "n1").Reason.Code)
			f.planner = planner.New()
			require.Empty(t, f.decide(), "a planner that visits every node")
		})
	}
}

func TestADeletedRolloutsJobGoesFromANodeThatItNoLongerSelects(t *testing.T) {
	f := newFixture(t)
	f.Spec.NodeSelector = *plannertest.Selector("pool", "none")
	j := f.AddJob(event.NodeTask{ID: "step"})
	j.Succeeded, j.Ended = true, f.Time
	require.NotContains(t, f.decide(), "DeleteJob "+j.Name, "it is kept for its log")
	deleting := *f.Rollout.Rollout
	deleting.Deleting = true
	require.Contains(t, f.decide(&deleting), "DeleteJob "+j.Name)
}

func TestTheFirstOfSeveralTimersWakesThePlanner(t *testing.T) {
	f := newFixture(t)
	f.Spec.Paused, f.Spec.WaitFor = true, &event.WaitFor{Pods: plannertest.Selector("tier", "batch"), Timeout: time.Hour}
	f.decide()
	began, pods := f.Steady, map[string]*event.Pod{}
	for _, name := range []string{"n2", "n3", "n1"} {
		pods[name] = &event.Pod{Ref: plannertest.Ref("default", name), Node: name, Controller: "Job", Labels: plannertest.Labels("tier=batch")}
		f.decide(pods[name])
		f.Advance(time.Minute)
	}
	require.Equal(t, began.Add(time.Hour), f.wake)
	f.decide(&event.Gone{Kind: event.Pods, Ref: pods["n2"].Ref, Node: "n2"})
	require.Equal(t, began.Add(time.Hour+time.Minute), f.wake)
	f.Advance(f.wake.Sub(f.Steady))
	require.Equal(t, []string{"n3 Pending Queued"}, f.decide())
	require.Equal(t, began.Add(time.Hour+2*time.Minute), f.wake)
}

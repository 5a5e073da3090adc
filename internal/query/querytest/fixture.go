// Package querytest builds a journal and the matching state from events that a
// test lists, for the tests of the packages that read them.
package querytest

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/journal"
	"github.com/rollbook/rollbook/projector"
)

// Start is the time of a fixture's first batch. Each later batch comes one second after the one before.
var Start = time.Date(2026, 1, 31, 22, 0, 0, 0, time.UTC)

// DaemonSet is the one that a fixture's rollouts upgrade.
var DaemonSet = event.Ref{Namespace: "gpu", Name: "driver", UID: "uid-of-the-daemonset"}

// Target is the target of those rollouts.
var Target = event.Target{Name: "6f7d9c", DaemonSets: []event.TargetSet{{Ref: DaemonSet, Generation: 2, Revision: "6f7d9c", Images: []string{"driver:v2"}}}}

// Fixture is a journal in a temporary folder, and the state that its events produce.
type Fixture struct {
	Dir     string
	Journal *journal.Journal

	t       testing.TB
	state   *state.State
	view    atomic.Pointer[state.State]
	batches int
}

// New returns a fixture in which rollbook holds the Lease and is synced.
func New(t testing.TB) *Fixture {
	f := &Fixture{Dir: t.TempDir(), t: t, state: state.New()}
	var err error
	f.Journal, err = journal.Open(f.Dir, journal.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, f.Journal.Close()) })
	first := []event.Body{&event.Started{Version: "v1.0.0", User: "system:serviceaccount:rollbook:rollbook"}, &event.Lease{Held: true}}
	for _, kind := range event.Kinds[:event.RequiredKinds] {
		first = append(first, &event.View{Kind: kind, Synced: true})
	}
	f.Append(first...)
	return f
}

// Append appends one batch, in which each event is caused by the one before, and returns it.
func (f *Fixture) Append(bodies ...event.Body) (batch []event.Event) {
	at := event.TimeOf(Start.Add(time.Duration(f.batches) * time.Second))
	f.batches++
	var records [][]byte
	for i, body := range bodies {
		e := event.Event{Sequence: f.state.Sequence + 1, Time: at, Body: body}
		if i > 0 {
			e.Cause = e.Sequence - 1
		}
		record, err := event.Encode(e)
		require.NoError(f.t, err)
		projector.Apply(f.state, e)
		batch, records = append(batch, e), append(records, record)
	}
	require.NoError(f.t, f.Journal.Append(records))
	f.view.Store(f.state.Freeze())
	return batch
}

// View returns the read-only state after the last batch.
func (f *Fixture) View() *state.State { return f.view.Load() }

// Rollout returns a rollout with the default spec.
func Rollout(name string) *event.Rollout {
	return &event.Rollout{Ref: event.Ref{Name: name, UID: UID(name)}, Generation: 1, HasFinalizer: true, Spec: event.Spec{
		Groups: []event.Group{{Namespace: DaemonSet.Namespace, Names: []string{DaemonSet.Name}}}, Mode: event.Drain,
		MaxParallel: event.Amount{Value: 1}, MaxUnavailable: event.Amount{Value: 25, Percent: true},
		Drain: event.DrainRules{Timeout: 10 * time.Minute}, ReadyTimeout: 30 * time.Minute, MaxRestarts: 5,
	}}
}

// UID returns the UID of the rollout or node with this name.
func UID(name string) event.UID { return event.UID("uid-" + name) }

// RolloutStatus returns the status of a rollout in its first run.
func RolloutStatus(rollout string, phase event.RolloutPhase, reason event.Reason) *event.RolloutStatus {
	return &event.RolloutStatus{
		Rollout: rollout, UID: UID(rollout), Generation: 1, Phase: phase, Reason: reason,
		Since: event.TimeOf(Start), Run: 1, Target: Target, Digest: "digest",
	}
}

// Node returns a Ready node.
func Node(name string) *event.Node {
	return &event.Node{Ref: event.Ref{Name: name, UID: UID(name)}, Ready: true}
}

// Progress returns a node's progress, with the claim and the counts that its phase implies.
func Progress(rollout, node string, phase event.NodePhase, reason event.Reason) *event.Progress {
	claimed := phase != event.Current && phase != event.Pending && phase != event.Deferred
	return &event.Progress{
		Rollout: rollout, Node: node, NodeUID: UID(node), Run: 1, Phase: phase, Reason: reason, Since: event.TimeOf(Start),
		Claimed: claimed, Slot: claimed && phase != event.Failed && phase != event.Held, Unavailable: claimed, Failed: phase == event.Failed,
	}
}

// CrashLoop is a node's failure with the container's reason.
var CrashLoop = event.Reason{
	Code: event.CrashLoop, Object: event.Ref{Namespace: "gpu", Name: "driver-x7k2p"}, Count: 5, Detail: "CrashLoopBackOff: exit code 1",
}

// MidRun adds the rollout gpu-driver with five nodes. n1 is done, a PodDisruptionBudget blocks the
// drain of n2, n3 is Deferred, n4 has a pod with an emptyDir, and n5 is queued.
func (f *Fixture) MidRun() {
	const name = "gpu-driver"
	web := event.Ref{Namespace: "shop", Name: "web-1", UID: "uid-web-1"}
	f.Append(Node("n1"), Node("n2"), Node("n3"), Node("n4"), Node("n5"), &event.Pod{Ref: web, Node: "n2", Controller: "ReplicaSet", Ready: true}, Rollout(name))
	f.Append(
		&event.Run{Rollout: name, Number: 1, Target: Target, Started: event.TimeOf(Start)},
		Progress(name, "n1", event.Current, event.Reason{}),
		Progress(name, "n2", event.Draining, event.Reason{Code: event.DisruptionBudget, Object: web, Via: "web"}),
		Progress(name, "n3", event.Deferred, event.Reason{Code: event.Cordoned}),
		Progress(name, "n4", event.Pending, event.Reason{Code: event.EmptyDir, Object: event.Ref{Namespace: "shop", Name: "cache-0"}}),
		Progress(name, "n5", event.Pending, event.Reason{Code: event.Queued}),
		RolloutStatus(name, event.Progressing, event.Reason{Code: event.MaxParallel, Count: 1}),
	)
}

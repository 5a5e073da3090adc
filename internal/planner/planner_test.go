package planner_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
)

// fixture is a planner on three outdated nodes. No command is ever carried out.
type fixture struct {
	*plannertest.Cluster
	planner *planner.Planner
	ds      *event.DaemonSet
	wake    event.Steady
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{Cluster: plannertest.New(t), planner: planner.New()}
	f.ds = f.AddDaemonSet("driver")
	for _, name := range []string{"n3", "n2", "n1"} {
		f.Node = f.AddNode(name)
		f.AddDaemonPod(f.ds, "old")
	}
	return f
}

// decide tells the planner of the facts, and returns a line for each event that it then records.
func (f *fixture) decide(facts ...event.Body) (recorded []string) {
	for _, fact := range facts {
		f.Record(0, fact)
		f.planner.Notice(event.Event{Sequence: f.Sequence, Body: fact})
	}
	f.wake = f.planner.Decide(f.State, func(cause uint64, b event.Body) {
		f.Record(cause, b)
		recorded = append(recorded, strings.TrimSpace(describe(b)))
	})
	return recorded
}

func describe(body event.Body) string {
	switch b := body.(type) {
	case *event.Progress:
		return fmt.Sprintf("%s %s %s", b.Node, b.Phase, b.Reason.Code)
	case *event.NodeLeft:
		return fmt.Sprintf("%s left %s", b.Node, b.Reason.Code)
	case *event.RolloutStatus:
		return fmt.Sprintf("rollout %s %s", b.Phase, b.Reason.Code)
	case *event.Run:
		return fmt.Sprintf("run %d %s", b.Number, b.Outcome)
	case *event.Command:
		return fmt.Sprintf("%s %s", b.Action, b.Object.Name)
	case *event.Withdrawn:
		return fmt.Sprintf("withdraw %s %s", b.Action, b.Object.Name)
	}
	return fmt.Sprintf("%T", body)
}

func TestAPassRecordsRowsThenCommandsThenTheStatus(t *testing.T) {
	require.Equal(t, []string{
		"run 1", "n1 Pending Queued", "n2 Pending Queued", "n3 Pending Queued", "n1 Cordoning Claiming",
		"PatchNode n1", "PatchNode n2", "PatchNode n3", "rollout Progressing MaxParallel",
	}, newFixture(t).decide())
}

func TestASecondPassRecordsNothing(t *testing.T) {
	for name, given := range map[string]func(*fixture){
		"a node starts":     func(*fixture) {},
		"a node drains":     func(f *fixture) { f.Claim(event.StateClaimed); f.AddPod("web") },
		"a node has failed": func(f *fixture) { f.Claim(event.StateFailed); f.Spec.Paused = true },
		"with waves":        func(f *fixture) { f.Spec.Waves = []event.Wave{{Size: event.Amount{Value: 1}}} },
		"with gates":        func(f *fixture) { f.Spec.Gates = []event.Gate{{Name: "alerts"}} },
		"with a conflict":   func(f *fixture) { f.AddRollout("younger") },
		"mode Observe":      func(f *fixture) { f.SetMode(event.Observe) },
	} {
		f := newFixture(t)
		given(f)
		require.NotEmpty(t, f.decide(), name)
		require.Empty(t, f.decide(), name)
		wake := f.wake
		f.planner = planner.New()
		require.Empty(t, f.decide(), "%s, with a planner that visits every node", name)
		require.Equal(t, wake, f.wake, name)
	}
}

func TestOnlyTheNodesThatAFactCanAffectAreVisited(t *testing.T) {
	all := []string{"n1", "n2", "n3"}
	for name, tc := range map[string]struct {
		fact    func(*fixture) event.Body
		visited []string
	}{
		"a node":                     {func(f *fixture) event.Body { return f.State.Node("n2") }, []string{"n2"}},
		"a pod":                      {func(f *fixture) event.Body { return f.Pods.Get("gpu", "driver-old-n3") }, []string{"n3"}},
		"a result":                   {func(*fixture) event.Body { return &event.Result{CommandRef: event.CommandRef{Node: "n2"}} }, []string{"n2"}},
		"a deleted pod":              {func(*fixture) event.Body { return &event.Gone{Kind: event.Pods, Node: "n2"} }, []string{"n2"}},
		"a PDB that a drain watches": {func(f *fixture) event.Body { return f.AddPDB("pdb", "web") }, []string{"n1"}},
		"a PDB of another namespace": {func(*fixture) event.Body { return &event.Budget{Ref: plannertest.Ref("other", "pdb")} }, nil},
		"the time":                   {func(*fixture) event.Body { return &event.TimeReached{} }, nil},
		"a DaemonSet":                {func(f *fixture) event.Body { return f.ds }, nil},
		"the process":                {func(*fixture) event.Body { return &event.OwnPlacement{} }, all},
	} {
		f := newFixture(t)
		f.Claim(event.StateClaimed)
		f.AddPod("web")
		f.decide()
		// The planner is not told of this edit, so it shows in a node's row only if the node is visited for another reason.
		for n := range f.Nodes.All() {
			n.Marks.Skip = true
		}
		f.decide(tc.fact(f))
		var visited []string
		for row := range f.Progress.All() {
			if row.Reason.Code == event.Skipped {
				visited = append(visited, row.Node)
			}
		}
		require.Equal(t, tc.visited, visited, name)
	}
}

func TestDecideAsksToBeCalledWhenATimerEnds(t *testing.T) {
	f := newFixture(t)
	f.Claim(event.StateClaimed)
	f.AddPod("web")
	require.Contains(t, f.decide(), "Evict web")
	require.Equal(t, f.Steady.Add(f.Spec.Drain.Timeout), f.wake)
	f.Advance(f.Spec.Drain.Timeout)
	require.Equal(t, []string{"n1 Releasing DrainTimeout", "withdraw Evict web", "PatchNode n1"}, f.decide())
	require.Zero(t, f.wake)
}

func TestAFailureStopsAnotherNodesDrainInTheSamePass(t *testing.T) {
	f := newFixture(t)
	f.Claim(event.StateClaimed)
	f.AddPod("web")
	f.Node = f.State.Node("n3")
	f.Delete(f.Pods.Get("gpu", "driver-old-n3"))
	pod := f.AddDaemonPod(f.ds, "new")
	pod.Ready, pod.Pull = false, event.PullInvalid
	recorded := f.decide()
	require.Subset(t, recorded, []string{"n3 Failed ImagePullFailed", "n1 Releasing MaxFailed", "rollout Halted MaxFailed"})
	require.NotContains(t, recorded, "Evict web")
}

func TestNoNodeStartsBeforeTheRolloutsOwnCommandIsAnswered(t *testing.T) {
	for command, given := range map[string]func(*fixture){
		"AddFinalizer r": func(f *fixture) { f.Rollout.HasFinalizer = false },
		"CheckJobs r":    func(f *fixture) { f.Spec.ValidationJob = "template" },
		"CheckGates r":   func(f *fixture) { f.Spec.Gates = []event.Gate{{Name: "alerts"}} },
	} {
		f := newFixture(t)
		given(f)
		recorded := f.decide()
		require.Contains(t, recorded, command)
		require.NotContains(t, recorded, "n1 Cordoning Claiming", command)
	}
}

func TestNothingIsDecidedWithoutASyncedView(t *testing.T) {
	f := newFixture(t)
	require.Empty(t, f.decide(&event.View{Kind: event.Pods}))
	require.Equal(t, []string{"rollout Stalled MissingPermission"}, f.decide(&event.View{Kind: event.Pods, Forbidden: true}))
	require.Contains(t, f.decide(&event.View{Kind: event.Pods, Synced: true}), "n1 Cordoning Claiming")
}

func TestANewTargetSupersedesTheRun(t *testing.T) {
	f := newFixture(t)
	f.Spec.Paused = true
	f.decide()
	reverted := *f.ds
	reverted.Generation, reverted.Template.Digest = 3, "old"
	require.Equal(t, []string{
		"run 1 Superseded", "run 2", "n1 Current", "n2 Current", "n3 Current", "run 2 Complete", "rollout Complete UpToDate",
	}, f.decide(&reverted))
}

func TestWhatIsDeletedLosesItsRowsAndCommands(t *testing.T) {
	f := newFixture(t)
	f.decide()
	require.Equal(t, []string{"n3 left NodeGone", "withdraw PatchNode n3"}, f.decide(&event.Gone{Kind: event.Nodes, Ref: f.State.Node("n3").Ref}))
	require.Equal(t,
		[]string{"n1 left RolloutDeleted", "n2 left RolloutDeleted", "run 1 Deleted", "*event.RolloutLeft"},
		f.decide(&event.Gone{Kind: event.Rollouts, Ref: f.Rollout.Ref}), "a patch that may still land is not withdrawn")
}

func TestAssessStartsNothing(t *testing.T) {
	f := newFixture(t)
	all := planner.Assess(f.State, f.Record)
	require.Len(t, all, 1)
	require.Len(t, all[0].Nodes, 3)
	for _, d := range all[0].Nodes {
		require.Equal(t, event.Pending, d.Row.Phase)
		require.NotNil(t, d.Offer)
	}
	require.Empty(t, slices.Collect(f.Commands()))
}

package check

import (
	"reflect"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/projector"
)

// CheckSameState requires two states to be equal. It compares their tables and not their snapshots, because a snapshot that
// omits something would omit it from both.
func (c *Checker) CheckSameState(p Promise, got, want *state.State) {
	a, b := reflect.ValueOf(contents(got)), reflect.ValueOf(contents(want))
	for i := range reflect.TypeFor[tables]().NumField() {
		if !reflect.DeepEqual(a.Field(i).Interface(), b.Field(i).Interface()) {
			c.Failf(p, "at event %d the two states differ in %s", want.Sequence, reflect.TypeFor[tables]().Field(i).Name)
		}
	}
}

type tables struct {
	Sequence     uint64
	Time         event.Time
	Steady       event.Steady
	Process      event.Started
	Leading      bool
	Views        []event.View
	Missing      []event.Right
	Objects      []event.Object
	PodsOn       []podAt
	Progress     []*event.Progress
	Routine      []state.RoutineCounts
	Notable      []*event.Progress
	Cohorts      []*state.Cohort
	ControlPlane []*event.Node
	Statuses     []*event.RolloutStatus
	Runs         [][]*event.Run
	Commands     []state.IssuedCommand
	Controls     [][]*event.Control
	Windows      []*event.WindowState
	Answers      []*event.GateAnswer
	Disruptions  []*event.Disruption
	GangMembers  []*event.Progress
	Freezes      []*event.FreezeState
	BudgetIndex  budgetIndex
}

// podAt is an entry in the index of pods by node. One that is the table's own pod needs no second comparison.
type podAt struct {
	node   string
	pod    event.UID
	shared bool
}

func contents(s *state.State) tables {
	t := tables{
		Sequence: s.Sequence, Time: s.Time, Steady: s.Steady, Process: s.Process, Leading: s.Leading, Views: s.Views[:], Missing: s.Missing,
		Progress: slices.Collect(s.Progress.All()), Statuses: slices.Collect(s.RolloutStatuses.All()),
		Runs: slices.Collect(s.Runs.All()), Commands: slices.Collect(s.Commands()), ControlPlane: slices.Collect(s.ControlPlane()),
		Controls: slices.Collect(s.Controls.All()), Windows: slices.Collect(s.WindowStates.All()), Answers: slices.Collect(s.GateAnswers.All()),
	}
	t.Disruptions, t.Freezes, t.BudgetIndex = slices.Collect(s.Disruptions.All()), slices.Collect(s.FreezeStates.All()), storedIndex(s)
	for _, row := range t.Progress {
		for _, gang := range row.Gangs {
			t.GangMembers = slices.AppendSeq(t.GangMembers, s.GangMembers(row.Rollout, gang))
		}
	}
	for _, kind := range event.Kinds {
		t.Objects = slices.AppendSeq(t.Objects, s.Objects(kind))
	}
	for _, status := range t.Statuses {
		t.Routine, t.Notable = append(t.Routine, s.RoutineCounts(status.Rollout)), slices.AppendSeq(t.Notable, s.Notable(status.Rollout))
		t.Cohorts = slices.AppendSeq(t.Cohorts, s.Cohorts(status.Rollout))
	}
	for n := range s.Nodes.All() {
		for _, pod := range s.PodsOn(n.Name) {
			t.PodsOn = append(t.PodsOn, podAt{n.Name, pod.UID, pod == s.Pods.Get(pod.Namespace, pod.Name)})
		}
	}
	return t
}

// FullPass returns what a new planner, which looks at everything, adds to a view. That must be nothing.
func FullPass(view *state.State) (missed []event.Body) {
	s := state.New()
	for e := range projector.Restate(view) {
		projector.Apply(s, e)
	}
	planner.New().Decide(s, func(cause uint64, b event.Body) {
		missed = append(missed, b)
		projector.Apply(s, event.Event{Sequence: s.Sequence + 1, Time: s.Time, Cause: cause, Body: b})
	})
	return missed
}

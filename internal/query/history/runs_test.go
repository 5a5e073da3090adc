package history

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

func runsOf(t *testing.T, r *Reader) []client.Run {
	runs, err := momentOf(t, r, "").Runs(rolloutName, query.Page{})
	require.NoError(t, err)
	return runs.Items
}

func timelineOf(t *testing.T, r *Reader, run string) *client.Timeline {
	line, err := momentOf(t, r, "").Timeline(t.Context(), rolloutName, run, query.Page{})
	require.NoError(t, err)
	return line
}

func TestARunKeepsItsFailuresAndItsHaltAcrossSnapshots(t *testing.T) {
	fixture := querytest.New(t)
	fixture.Queue("n1", "n2")
	fixture.Halt("n1")
	rotate(t, fixture)
	sameFailure, sameHalt := *fixture.View().Progress.Get(rolloutName, "n1"), *fixture.View().RolloutStatus(rolloutName)
	sameFailure.Reason.Count++
	sameHalt.Generation++
	fixture.Append(&sameFailure, &sameHalt)
	fixture.Supersede("n1")
	fromEvents := runsOf(t, NewStoppedReader(fixture.Journal))
	rotate(t, fixture)
	fixture.Append(&event.Stopped{})

	runs := runsOf(t, NewStoppedReader(fixture.Journal))
	require.Len(t, runs, 2)
	assert.Equal(t, fromEvents[0], runs[0])
	assert.Equal(t, [2]int{1, 1}, [2]int{runs[0].Failures, runs[0].Halts})
	require.Len(t, runs[0].FirstFailures, 1)
	failure, halt := runs[0].FirstFailures[0], *runs[0].LastHalt
	assert.Equal(t, client.Setback{Time: second(4), Node: "n1", Reason: "CrashLoop", Message: failure.Message}, failure)
	assert.Contains(t, failure.Message, "CrashLoopBackOff: exit code 1")
	assert.Equal(t, client.Setback{Time: second(4), Reason: "MaxFailed", Message: halt.Message}, halt)
	assert.Contains(t, halt.Message, "maxFailed (0)")
	assert.Zero(t, runs[1].Failures+runs[1].Halts, "the next run only repairs the node")
}

func TestARunCountsEveryFailureAndNamesTheFirstFive(t *testing.T) {
	fixture := querytest.New(t)
	fixture.Queue("n0", "n1", "n2", "n3", "n4", "n5", "n6")
	for i := range 7 {
		fixture.Append(querytest.RolloutStatus(rolloutName, event.Progressing, event.Repairing.Reason()))
		fixture.Halt(fmt.Sprint("n", i))
	}
	run := runsOf(t, NewStoppedReader(fixture.Journal))[0]
	assert.Equal(t, [2]int{7, 7}, [2]int{run.Failures, run.Halts})
	require.Len(t, run.FirstFailures, 5)
	assert.Equal(t, "n4", run.FirstFailures[4].Node)
	assert.Equal(t, fixture.View().Time.UTC(), run.LastHalt.Time)
}

func TestAHaltThatIsInterruptedIsStillOneHalt(t *testing.T) {
	fixture := querytest.New(t)
	fixture.Queue("n1", "n2")
	fixture.Halt("n1")
	setStatus := func(phase event.RolloutPhase, code event.Code) {
		status := querytest.RolloutStatus(rolloutName, phase, code.Reason())
		status.Since = fixture.View().Time + 1000
		fixture.Append(status)
	}
	setStatus(event.Paused, event.RolloutPaused)
	setStatus(event.Halted, event.MaxFailed)
	setStatus(event.Progressing, event.NotSynced)
	setStatus(event.Halted, event.MaxFailed)
	rotate(t, fixture)
	fixture.Append(&event.Stopped{})
	for _, r := range []*Reader{NewReader(fixture.Journal, fixture.View), NewStoppedReader(fixture.Journal)} {
		run := runsOf(t, r)[0]
		assert.Equal(t, 1, run.Halts)
		assert.Equal(t, second(4), run.LastHalt.Time)
	}
}

func TestARollbackIsListedUnderTheRunThatItLeaves(t *testing.T) {
	manager := event.Rollback.FieldManager()
	for _, tc := range []struct {
		name, setBy string
		// seenIn is the latest run when the rollback's note is seen, and after is the time since run 2 began.
		seenIn, want int
		after        time.Duration
	}{
		{"the note is seen first", manager, 1, 1, 0},
		{"the template is seen first", manager, 2, 1, time.Second},
		{"a later rollback", manager, 2, 2, time.Minute},
		{"a rollback of a change just made", "helm", 2, 2, time.Second},
	} {
		t.Run(tc.name, func(t *testing.T) {
			fixture := querytest.New(t)
			fixture.Queue("n1")
			ended := fixture.Run(event.RunSuperseded)
			fixture.Append(ended, &event.Run{Rollout: rolloutName, Number: 2, Started: ended.Ended, Manager: tc.setBy}, &event.Control{
				Rollout: rolloutName, Run: tc.seenIn, At: event.TimeOf(ended.Ended.UTC().Add(tc.after)),
				Request: event.ControlRequest{Verb: event.Rollback, Manager: manager},
			})
			runs := runsOf(t, NewStoppedReader(fixture.Journal))
			assert.Len(t, runs[tc.want-1].Controls, 1)
			assert.Empty(t, runs[2-tc.want].Controls)
		})
	}
}

func TestARunThatIsCutShortEndsInThePhaseThatItHadComeTo(t *testing.T) {
	for name, end := range map[string]func(*querytest.Fixture){
		"by a new target": func(f *querytest.Fixture) { f.Supersede("n1") },
		"by a deletion":   (*querytest.Fixture).Delete,
	} {
		t.Run(name, func(t *testing.T) {
			fixture := querytest.New(t)
			fixture.Queue("n1", "n2")
			fixture.Halt("n1")
			end(fixture)
			r := NewReader(fixture.Journal, fixture.View)
			line := timelineOf(t, r, "1")
			assert.Equal(t, client.Span{Phase: "Halted", Reason: "MaxFailed", Start: second(4), End: second(6), Seconds: 2}, line.Spans[len(line.Spans)-1])
			then, err := momentOf(t, r, line.LastMoment.Format(time.RFC3339Nano)).Rollout(t.Context(), rolloutName)
			require.NoError(t, err)
			assert.Equal(t, "Halted", then.Phase)
		})
	}
}

func TestWhatIsOpenLastsUntilNowUnlessTheJournalHasStopped(t *testing.T) {
	fixture := querytest.New(t)
	fixture.Queue("n1")
	fixture.Append(querytest.Progress(rolloutName, "n1", event.Draining, event.Reason{Code: event.DisruptionBudget}))
	fixture.Append(querytest.Node("other"))
	for r, until := range map[*Reader]int{NewReader(fixture.Journal, fixture.View): 3600, NewStoppedReader(fixture.Journal): 3} {
		line := timelineOf(t, r, LatestRun)
		assert.Equal(t, second(until), line.Until)
		assert.EqualValues(t, until-1, line.Seconds)
		assert.EqualValues(t, until-2, line.Nodes[0].Spans[1].Seconds)
		assert.EqualValues(t, until-2, line.Waits[0].Seconds)
		assert.Zero(t, line.LastMoment)
	}
}

package keeper_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/summary"
	"github.com/rollbook/rollbook/journal"
)

// answers are what readers say of the recorded journal's finished runs, without where they have it from.
type answers struct {
	rows    []*audit.Upgrade
	runs    []audit.Report
	impacts []*client.Impact
}

func (w *writer) answers() (a answers, fromSummaries int) {
	all := w.audit(audit.Scope{})
	a.rows = slices.DeleteFunc(all.Upgrades, func(u *audit.Upgrade) bool { return u.Run == 3 })
	for _, run := range all.Runs[:2] {
		r := w.audit(audit.Scope{Rollout: run.Rollout, Run: run.Run})
		cost, err := w.impact(run.Rollout, strconv.Itoa(run.Run))
		require.NoError(w.t, err)
		if len(cost.Summaries) > 0 {
			assert.Equal(w.t, cost.Summaries[0].Made, r.Runs[0].Summarized.UTC())
			fromSummaries++
		}
		r.Runs[0].Summarized, cost.Summaries = 0, nil
		// Replay counts the snapshots that the journal has now.
		checks := slices.DeleteFunc(r.Checks, func(c audit.Check) bool { return c.Promise == audit.Replay })
		a.runs = append(a.runs, audit.Report{Passed: r.Passed, Checks: checks, Findings: r.Findings, Gaps: r.Gaps, Runs: r.Runs, Upgrades: r.Upgrades})
		a.impacts = append(a.impacts, cost)
	}
	return a, fromSummaries
}

func TestTheRunsOfAnEarlierReleaseReadTheSameAfterRetentionAndARestore(t *testing.T) {
	w := start(t, copyOf(t, recorded), atOnce)
	require.EqualValues(t, 1, w.Journal.Info().First, "the first start must wait for the summaries")
	before, fromSummaries := w.answers()
	require.Zero(t, fromSummaries)
	require.NotEmpty(t, before.rows)

	w.step()
	w.step()
	w.rotate()
	require.Greater(t, w.Journal.Info().First, uint64(1))
	midway, fromSummaries := w.answers()
	assert.Equal(t, before, midway, "with only the first segment dropped")
	assert.Positive(t, fromSummaries)

	w.waitOutOpenRuns()
	w.expire()
	var backup bytes.Buffer
	require.NoError(t, w.Journal.Backup(&backup))
	restored := t.TempDir()
	require.NoError(t, journal.Unpack(&backup, restored))
	for _, w := range []*writer{w, start(t, restored, atOnce)} {
		w.step()
		after, fromSummaries := w.answers()
		assert.Equal(t, before, after)
		assert.Len(t, before.runs, fromSummaries)
		assert.NoError(t, w.verify())
	}
}

func TestNothingIsMadeUntilRetentionIsNear(t *testing.T) {
	w := start(t, copyOf(t, recorded), journal.Options{})
	w.step()
	assert.Empty(t, w.files())
}

func TestABrokenPromiseStaysBrokenAndFailsOnlyItsRun(t *testing.T) {
	w := start(t, t.TempDir(), atOnce)
	w.begin("gpu")
	broken := w.breakPromise("gpu")
	w.end("gpu")
	w.begin("gpu")
	w.end("gpu")
	w.expire()

	for _, scope := range []audit.Scope{{}, {Rollout: "gpu"}, {Rollout: "gpu", Run: 1}} {
		report := w.audit(scope)
		assert.False(t, report.Passed)
		require.Len(t, report.Findings, 1)
		assert.Equal(t, broken, report.Findings[0].Sequence)
	}
	assert.True(t, w.audit(audit.Scope{Rollout: "gpu", Run: 2}).Passed)
	w.breakPromise("gpu")
	assert.Len(t, w.audit(audit.Scope{Rollout: "gpu", Run: 2}).Findings, 1, "what follows the summary still counts")
}

func TestAFindingAboutTheJournalIsKeptAndListedOnce(t *testing.T) {
	w := start(t, t.TempDir(), atOnce)
	for range 2 {
		w.begin("gpu")
		w.end("gpu")
	}
	w.append(&event.TimeReached{})
	w.state.Time -= 1500
	w.append(&event.TimeReached{})
	w.expire()
	findings := w.audit(audit.Scope{}).Findings
	require.Len(t, findings, 1)
	assert.Equal(t, audit.Replay, findings[0].Promise)
}

func TestANodeThatFailedInASummarizedRunIsNotListedAgainUnderTheNext(t *testing.T) {
	w := start(t, t.TempDir(), atOnce)
	claim := &event.Claim{ID: "1", Holders: []event.Holder{{Rollout: "gpu", UID: "gpu", State: event.StateFailed, Target: "v2", Replacing: []event.Replacement{{Pod: "old"}}}}}
	w.begin("gpu")
	w.append(&event.RolloutStatus{Rollout: "gpu", UID: "gpu", Run: 1, Digest: "v2"})
	w.append(&event.Node{Ref: event.Ref{Name: "n1", UID: "n1"}, Marks: event.Marks{Claim: claim}})
	w.end("gpu")
	w.begin("gpu")
	w.append(&event.RolloutStatus{Rollout: "gpu", UID: "gpu", Run: 2, Digest: "v3"})
	before := w.audit(audit.Scope{}).Upgrades
	require.Len(t, before, 1)
	w.waitOutOpenRuns()
	w.expire()
	assert.Equal(t, before, w.audit(audit.Scope{}).Upgrades)
}

func TestAnOpenRunKeepsItsEventsAndNoEarlierOnes(t *testing.T) {
	w := start(t, t.TempDir(), atOnce)
	w.begin("os")
	w.end("os")
	w.rotate()
	w.begin("gpu")
	beginning := w.state.Sequence
	w.rotate()
	broken := w.breakPromise("gpu")
	w.rotate()
	w.step()
	w.step()
	w.rotate()
	assert.Equal(t, beginning, w.Journal.Info().First)

	w.end("gpu")
	w.expire()
	report := w.audit(audit.Scope{Rollout: "gpu"})
	assert.False(t, report.Runs[0].Partial)
	require.Len(t, report.Findings, 1)
	assert.Equal(t, broken, report.Findings[0].Sequence)
}

func TestARunThatIsOpenForOverNinetyDaysLosesItsBeginningAndIsPartial(t *testing.T) {
	w := start(t, t.TempDir(), atOnce)
	w.begin("gpu")
	w.waitOutOpenRuns()
	w.expire()
	w.end("gpu")
	w.expire()

	report := w.audit(audit.Scope{Rollout: "gpu", Run: 1})
	assert.True(t, report.Runs[0].Partial)
	assert.NotZero(t, report.Runs[0].Summarized)
	require.Len(t, report.Gaps, 1)
	assert.Equal(t, audit.Retention, report.Gaps[0].Kind)
	cost, err := w.impact("gpu", "1")
	require.NoError(t, err)
	assert.Contains(t, cost.Missing[len(cost.Missing)-1], "dropped the beginning")
}

// grow adds about a segment's worth of events, under a size limit of 512 KiB.
func (w *writer) grow() {
	for range 4 {
		var detail []byte
		for len(detail) < 16<<10 {
			detail = append(detail, rand.Text()...)
		}
		w.append(&event.JournalGap{Head: string(detail)})
	}
	w.rotate()
}

func TestTheSizeLimitIsForeseenAndDoesNotWait(t *testing.T) {
	for _, keeperWorks := range []bool{true, false} {
		w := start(t, t.TempDir(), journal.Options{RetainSize: 512 << 10})
		w.begin("gpu")
		w.end("gpu")
		for w.Journal.Info().First == 1 {
			if keeperWorks {
				w.step()
			}
			w.grow()
		}
		w.step()
		run := w.audit(audit.Scope{}).Runs[0]
		assert.Equal(t, keeperWorks, run.Summarized != 0)
		assert.Equal(t, !keeperWorks, run.Gone)
	}
}

func TestAFinishedRunOutlastsABurstThatFillsASmallSizeLimitAtOnce(t *testing.T) {
	w := start(t, t.TempDir(), journal.Options{RetainSize: 256 << 10})
	w.begin("gpu")
	w.end("gpu")
	w.step()
	for w.Journal.Info().First == 1 {
		w.grow()
	}
	run := w.audit(audit.Scope{}).Runs[0]
	assert.NotZero(t, run.Summarized)
	assert.False(t, run.Partial)
}

func TestAnOpenSummaryIsMadeAgainWhileTheRunIsWhole(t *testing.T) {
	w := start(t, t.TempDir(), atOnce)
	node := event.Node{Ref: event.Ref{Name: "n1", UID: "n1"}}
	claimed := node
	claimed.Marks.Claim = &event.Claim{ID: "1", Holders: []event.Holder{{Rollout: "gpu", UID: "gpu", State: event.StateClaimed}}}
	w.begin("gpu")
	w.append(&claimed)
	w.end("gpu")
	w.rotate()
	w.step()
	require.True(t, w.state.Summary("gpu", 1).Open)

	w.append(&node)
	w = w.restart(atOnce)
	w.expire()
	assert.False(t, w.state.Summary("gpu", 1).Open)
	assert.Len(t, w.files(), 1)
	assert.Equal(t, audit.Released, w.audit(audit.Scope{}).Upgrades[0].Outcome)
}

func TestACrashAroundEachEventOfTheKeeperLosesNothing(t *testing.T) {
	want, _ := start(t, copyOf(t, recorded), journal.Options{}).answers()
	// The file is on disk before its event is recorded. An odd point is before the event is, and an even one after.
	for point := 1; point <= 2*len(want.runs); point++ {
		w := start(t, copyOf(t, recorded), atOnce)
		w.rotate()
		ctx, crash := context.WithCancel(t.Context())
		var crashed string
		reached := 0
		pass := func() {
			if reached++; reached == point {
				crashed = copyOf(t, w.dir)
				crash()
			}
		}
		w.Record = func(fact event.Body) {
			pass()
			w.append(fact)
			pass()
		}
		_ = w.Step(ctx)
		crash()
		require.NotEmpty(t, crashed, "point %d", point)

		w = start(t, crashed, atOnce)
		require.NoError(t, w.verify())
		w.waitOutOpenRuns()
		w.expire()
		got, _ := w.answers()
		assert.Equal(t, want, got, "point %d", point)
		assert.Len(t, w.files(), len(want.runs))
	}
}

// signal is a log that passes each line on.
type signal chan string

func (s signal) Write(line []byte) (int, error) {
	s <- string(line)
	return len(line), nil
}

func TestAFailureIsLoggedAndCountedAndStopsOnlyRetentionByAge(t *testing.T) {
	w := start(t, copyOf(t, recorded), atOnce)
	path := filepath.Join(w.dir, "0000000001.segment")
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, whole[:len(whole)/2], 0o600))

	logged := make(signal, 10)
	w.Log = slog.New(slog.NewTextHandler(logged, &slog.HandlerOptions{Level: slog.LevelError}))
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	go func() {
		w.Run(ctx)
		close(logged)
	}()
	assert.Contains(t, <-logged, "0000000001.segment is damaged")
	stop()
	for range logged {
	}
	assert.Positive(t, w.Failures())
	w.append(&event.TimeReached{})
	w.rotate()
	assert.EqualValues(t, 1, w.Journal.Info().First)

	require.NoError(t, os.WriteFile(path, whole, 0o600))
	w.waitOutOpenRuns()
	w.expire()
	assert.NotEmpty(t, w.files())
}

func TestTheOldestSummariesGoWhenTheyPassAQuarterOfTheSizeLimit(t *testing.T) {
	w := start(t, t.TempDir(), atOnce)
	for range 20 {
		w.begin("gpu")
		w.end("gpu")
	}
	w.expire()
	require.Len(t, w.files(), 20)

	const limit = 16 << 10
	w = w.restart(journal.Options{RetainSize: limit})
	w.step()
	sizes, _, err := w.Journal.Summaries()
	require.NoError(t, err)
	var total int64
	for _, size := range sizes {
		total += size
	}
	assert.InDelta(t, limit/4-512, total, 512)
	runs := w.audit(audit.Scope{}).Runs
	assert.True(t, runs[0].Gone)
	assert.NotZero(t, runs[19].Summarized)
	assert.NoError(t, w.verify())
}

func TestADamagedOrMissingSummaryIsNamed(t *testing.T) {
	w := start(t, t.TempDir(), atOnce)
	for _, rollout := range []string{"../gpu", "os"} {
		w.begin(rollout)
		w.end(rollout)
	}
	w.expire()
	path := w.pathOf("../gpu", 1)
	other, err := os.ReadFile(w.pathOf("os", 1))
	require.NoError(t, err)

	require.NoError(t, os.WriteFile(path, other, 0o600))
	assert.ErrorContains(t, w.verify(), filepath.Base(path)+" is damaged")
	_, err = summary.Audit(t.Context(), w.Journal, audit.Scope{})
	assert.ErrorContains(t, err, "summary of run 1 of ../gpu")
	_, err = w.impact("../gpu", "1")
	assert.ErrorContains(t, err, "is damaged")
	assert.NotZero(t, w.audit(audit.Scope{Rollout: "os"}).Runs[0].Summarized)

	require.NoError(t, os.Remove(path))
	assert.ErrorContains(t, w.verify(), "the summary of run 1 of ../gpu is missing")
	assert.True(t, w.audit(audit.Scope{}).Runs[0].Gone)
	w = w.restart(atOnce)
	w.step()
	assert.NoError(t, w.verify(), "the loss is on record")
}

func TestNoRunLosesAnythingWhileTheKeeperWorksBesideTheWriter(t *testing.T) {
	const runs = 10
	w := start(t, t.TempDir(), atOnce)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	facts := make(chan event.Body, 1)
	w.Record = func(fact event.Body) { facts <- fact }
	var keeping sync.WaitGroup
	defer keeping.Wait()
	defer stop()
	keeping.Go(func() {
		for ctx.Err() == nil {
			// A step can fail when retention deletes a segment under it, and is then tried again.
			_ = w.Step(ctx)
			time.Sleep(time.Millisecond)
		}
	})
	write := func() {
		require.NoError(t, ctx.Err())
		select {
		case fact := <-facts:
			w.append(fact)
		default:
		}
		w.rotate()
	}
	for range runs {
		w.begin("gpu")
		write()
		w.breakPromise("gpu")
		write()
		w.end("gpu")
		write()
	}
	for last := w.state.Sequence; w.Journal.Info().First <= last; time.Sleep(10 * time.Millisecond) {
		write()
	}
	report := w.audit(audit.Scope{})
	assert.Len(t, report.Findings, runs)
	assert.False(t, slices.ContainsFunc(report.Runs, func(r audit.Run) bool { return r.Partial || r.Gone }))
}

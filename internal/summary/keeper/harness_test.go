package keeper_test

import (
	"cmp"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/history"
	"github.com/rollbook/rollbook/internal/query/impact"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/internal/summary"
	"github.com/rollbook/rollbook/internal/summary/keeper"
	"github.com/rollbook/rollbook/journal"
	"github.com/rollbook/rollbook/projector"
)

// recorded was written by the first release. Its rollout driver has a run that fails, one that repairs it, and a third that is open.
const recorded = "../../query/testdata/recorded/format1/journal"

// atOnce expires every sealed segment.
var atOnce = journal.Options{RetainAge: time.Nanosecond}

// writer is a journal with a keeper, and as much of the engine as they need. Nothing happens until the test asks for it.
type writer struct {
	*keeper.Keeper
	t     *testing.T
	dir   string
	state *state.State
	view  atomic.Pointer[state.State]
}

func copyOf(t *testing.T, dir string) string {
	copied := filepath.Join(t.TempDir(), "journal")
	require.NoError(t, os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

func start(t *testing.T, dir string, o journal.Options) *writer {
	o.AwaitBind = true
	j, err := journal.Open(dir, o)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, j.Close()) })
	w := &writer{t: t, dir: dir}
	w.state, err = history.Restore(j, 0)
	require.NoError(t, err)
	w.view.Store(w.state.Freeze())
	w.Keeper = keeper.New(keeper.Options{Journal: j, View: w.view.Load, Record: func(fact event.Body) { w.append(fact) }, Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, j.Bind(cmp.Or(j.Info().Cluster, "cluster")))
	return w
}

func (w *writer) restart(o journal.Options) *writer {
	require.NoError(w.t, w.Journal.Close())
	return start(w.t, w.dir, o)
}

// append writes one batch, a second after the last.
func (w *writer) append(bodies ...event.Body) {
	var records [][]byte
	at := w.state.Time + 1000
	for _, body := range bodies {
		e := event.Event{Sequence: w.state.Sequence + 1, Time: at, Body: body}
		record, err := event.Encode(e)
		require.NoError(w.t, err)
		projector.Apply(w.state, e)
		records = append(records, record)
	}
	require.NoError(w.t, w.Journal.Append(records))
	w.view.Store(w.state.Freeze())
}

func (w *writer) begin(rollout string) {
	number := len(w.state.Runs.Get("", rollout)) + 1
	w.append(&event.Run{Rollout: rollout, Number: number, Started: w.state.Time + 1000})
}

func (w *writer) end(rollout string) {
	run := *w.state.LastRun(rollout)
	run.Ended, run.Outcome = w.state.Time+1000, event.RunComplete
	w.append(&run)
}

// breakPromise records a decision without a reason, and returns its sequence.
func (w *writer) breakPromise(rollout string) uint64 {
	w.append(&event.Progress{Rollout: rollout, Node: "n1", Phase: event.Deferred})
	return w.state.Sequence
}

func (w *writer) rotate() {
	require.NoError(w.t, w.Journal.Rotate(w.state.Sequence, event.EncodeAll(projector.Restate(w.state))))
}

// waitOutOpenRuns lets so much time pass that the open runs no longer keep their events.
func (w *writer) waitOutOpenRuns() {
	w.state.Time += event.Time((91 * 24 * time.Hour).Milliseconds())
	w.append(&event.TimeReached{})
}

func (w *writer) step() { require.NoError(w.t, w.Step(w.t.Context())) }

// expire lets the keeper and retention by age work until all the events so far are dropped.
func (w *writer) expire() {
	last := w.state.Sequence
	w.rotate()
	w.step()
	w.step()
	w.rotate()
	require.Greater(w.t, w.Journal.Info().First, last)
}

func (w *writer) audit(scope audit.Scope) *audit.Report {
	report, err := summary.Audit(w.t.Context(), w.Journal.Frozen(), scope)
	require.NoError(w.t, err)
	return report
}

func (w *writer) impact(rollout, run string) (*client.Impact, error) {
	m, err := history.NewStoppedReader(w.Journal).At(w.t.Context(), "", time.Now())
	require.NoError(w.t, err)
	return impact.NewReader(w.Journal).Run(w.t.Context(), m, rollout, run, time.Now())
}

func (w *writer) files() []string {
	paths, err := filepath.Glob(filepath.Join(w.dir, "*.summary"))
	require.NoError(w.t, err)
	return paths
}

func (w *writer) pathOf(rollout string, run int) string {
	return filepath.Join(w.dir, w.state.Summary(rollout, run).Digest+".summary")
}

func (w *writer) verify() error {
	_, err := history.Verify(w.Journal, "")
	return err
}

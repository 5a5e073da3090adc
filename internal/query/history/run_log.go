package history

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/journal"
)

var runLogTypes = append([]event.Body{
	new(event.Run), new(event.Node), new(event.Rollout), new(event.Started), new(event.Stopped), new(event.Lease),
}, changeTypes...)

// runLog is every change in one run, as far as the journal has been read.
type runLog struct {
	run     *event.Run
	partial bool
	ended   bool
	// begin is when the run started. If the log is partial, it is the time of the journal's oldest event.
	begin event.Time
	// last and lastTime are those of the last record read.
	last     uint64
	lastTime event.Time

	// changes is keyed by node. The rollout's own changes are under the empty name.
	changes map[string][]change
	rollout *event.Rollout
	zones   map[string]string
	outages []outage
}

// outage is a time when no rollbook held the Lease. Its field to is 0 while it lasts.
type outage struct {
	sequence uint64
	from, to event.Time
}

// logOf returns the log of a run up to a sequence. The last log is kept and extended,
// because the web page polls for it. The caller holds r.runLogMu.
func (r *Reader) logOf(ctx context.Context, run *event.Run, through uint64) (*runLog, error) {
	if t := r.runLog; t == nil || t.run.Rollout != run.Rollout || t.run.Number != run.Number || !t.ended && t.last+1 < r.journal.Info().First {
		begun, err := beginRunLog(ctx, r.journal, run)
		if err != nil {
			return nil, err
		}
		r.runLog = begun
	}
	if r.runLog.ended {
		return r.runLog, nil
	}
	return r.runLog, scan(ctx, r.journal, r.runLog.last+1, through, r.runLog.read)
}

func beginRunLog(ctx context.Context, j *journal.Journal, run *event.Run) (*runLog, error) {
	info := j.Info()
	span, err := describeJournal(j, info)
	if err != nil {
		return nil, err
	}
	oldest := event.TimeOf(span.FirstTime)
	if info.First > info.Last || info.First > 1 && run.Outcome != "" && run.Ended < oldest {
		return nil, query.Problem(http.StatusGone, fmt.Sprintf("retention has dropped the events of run %d of %s%s; read a backup that has them, with --journal",
			run.Number, run.Rollout, wording.If(oldest != 0, ": the journal begins at "+span.FirstTime.Format(time.RFC3339))))
	}
	first, err := firstAt(j, info, run.Started.UTC())
	if err != nil {
		return nil, err
	}
	t := &runLog{run: run, begin: max(run.Started, oldest), partial: info.First > 1 && run.Started < oldest, changes: map[string][]change{}, zones: map[string]string{}}
	err = j.Restore(min(first, info.Last), func(r journal.Record) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return t.read(r)
	})
	return t, ignoreStop(err)
}

func (t *runLog) read(r journal.Record) error {
	at, wanted := event.Peek(r.Data, runLogTypes)
	if wanted {
		e, err := event.Decode(r.Sequence, r.Data)
		if err != nil {
			return err
		}
		t.add(e, r.Snapshot || at < t.begin)
	}
	if t.last, t.lastTime = r.Sequence, at; t.ended {
		return errStopScan
	}
	return nil
}

// add records an event. Of the changes before the run, it keeps only the last one for each node.
func (t *runLog) add(e event.Event, before bool) {
	down := len(t.outages) > 0 && t.outages[len(t.outages)-1].to == 0
	beginOutage := func(from event.Time) {
		if !before && !down {
			t.outages = append(t.outages, outage{sequence: e.Sequence, from: max(from, t.begin)})
		}
	}
	switch b := e.Body.(type) {
	case *event.Run:
		t.ended = b.Rollout == t.run.Rollout && b.Number == t.run.Number && b.Outcome != ""
	case *event.Rollout:
		if b.Name == t.run.Rollout {
			t.rollout = b
		}
	case *event.Node:
		t.zones[b.Name] = query.Zone(b, t.rollout)
	case *event.Started:
		// A process that is killed writes no Stopped, so the outage is counted from its last event.
		beginOutage(t.lastTime)
	case *event.Stopped:
		beginOutage(e.Time)
	case *event.Lease:
		if !b.Held {
			beginOutage(e.Time)
		} else if down {
			t.outages[len(t.outages)-1].to = e.Time
		}
	}
	k, s, ok := changeOf(e)
	if !ok || k.rollout != t.run.Rollout {
		return
	}
	changes := t.changes[k.node]
	if before || s.run < t.run.Number {
		changes, s.at = changes[:0], t.begin
	}
	if len(changes) == 0 || changes[len(changes)-1].value != s.value {
		t.changes[k.node] = append(changes, s)
	}
}

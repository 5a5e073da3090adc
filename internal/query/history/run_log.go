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

var tracedTypes = append([]event.Body{
	new(event.Run), new(event.Node), new(event.Rollout), new(event.Started), new(event.Stopped), new(event.Lease),
}, stepTypes...)

// trace is every step of one run, as far as it has been read.
type trace struct {
	run     *event.Run
	partial bool
	ended   bool
	// begin is the run's start or, if it is partial, the journal's.
	begin event.Time
	// last and lastTime are those of the last record read.
	last     uint64
	lastTime event.Time

	// steps is keyed by node, and has the rollout's own under the empty name.
	steps   map[string][]step
	rollout *event.Rollout
	zones   map[string]string
	outages []outage
}

// outage has no end while it lasts.
type outage struct {
	sequence uint64
	from, to event.Time
}

// traced returns the trace of a run through a sequence. The last one is kept and
// extended, since the page asks for it again and again. The caller holds r.tracing.
func (r *Reader) traced(ctx context.Context, run *event.Run, through uint64) (*trace, error) {
	if t := r.trace; t == nil || t.run.Rollout != run.Rollout || t.run.Number != run.Number || !t.ended && t.last+1 < r.journal.Info().First {
		begun, err := beginTrace(ctx, r.journal, run)
		if err != nil {
			return nil, err
		}
		r.trace = begun
	}
	if r.trace.ended {
		return r.trace, nil
	}
	return r.trace, scan(ctx, r.journal, r.trace.last+1, through, r.trace.read)
}

func beginTrace(ctx context.Context, j *journal.Journal, run *event.Run) (*trace, error) {
	info := j.Info()
	span, err := describeSpan(j, info)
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
	t := &trace{run: run, begin: max(run.Started, oldest), partial: info.First > 1 && run.Started < oldest, steps: map[string][]step{}, zones: map[string]string{}}
	err = j.Restore(min(first, info.Last), func(r journal.Record) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return t.read(r)
	})
	return t, unlessEnough(err)
}

func (t *trace) read(r journal.Record) error {
	at, wanted := event.Peek(r.Data, tracedTypes)
	if wanted {
		e, err := event.Decode(r.Sequence, r.Data)
		if err != nil {
			return err
		}
		t.note(e, r.Snapshot || at < t.begin)
	}
	if t.last, t.lastTime = r.Sequence, at; t.ended {
		return errEnough
	}
	return nil
}

// note keeps of the time before the run only how things stood.
func (t *trace) note(e event.Event, before bool) {
	down := len(t.outages) > 0 && t.outages[len(t.outages)-1].to == 0
	goDown := func(from event.Time) {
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
		// A process that was killed says nothing, so its last event is all that is known.
		goDown(t.lastTime)
	case *event.Stopped:
		goDown(e.Time)
	case *event.Lease:
		if !b.Held {
			goDown(e.Time)
		} else if down {
			t.outages[len(t.outages)-1].to = e.Time
		}
	}
	who, s, ok := stepOf(e)
	if !ok || who.rollout != t.run.Rollout {
		return
	}
	steps := t.steps[who.node]
	if before || s.run < t.run.Number {
		steps, s.at = steps[:0], t.begin
	}
	if len(steps) == 0 || steps[len(steps)-1].stance != s.stance {
		t.steps[who.node] = append(steps, s)
	}
}

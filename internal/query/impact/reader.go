package impact

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/history"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/journal"
)

// keptFor is how long a Reader keeps its last fold after it was used.
const keptFor = time.Minute

// Reader answers from one journal. It keeps its last fold and extends it, because the web page asks again
// and again. It is safe for concurrent use, and works on one answer at a time, so that it has one fold in memory.
type Reader struct {
	journal *journal.Journal

	mu     sync.Mutex
	last   *reading
	forget *time.Timer
}

// reading is a fold of some runs, as far as the journal has been read.
type reading struct {
	runs []*event.Run
	*fold
	cursor *cursor
}

// NewReader returns a Reader of the journal.
func NewReader(j *journal.Journal) *Reader { return &Reader{journal: j} }

// OfRun returns what a run has cost by the journal's last event, from its events alone. If retention has dropped them all, that is an error.
func OfRun(ctx context.Context, j *journal.Journal, run *event.Run) (*client.Impact, error) {
	span := history.Journal(j)
	if isDropped(span, run) {
		return nil, query.Problem(http.StatusGone, droppedText(span, []*event.Run{run}))
	}
	return newReading(j, []*event.Run{run}).read(ctx, span, span.Last, event.TimeOf(span.LastTime))
}

// Run returns what a run, given by its number or as [history.LatestRun], had cost by a moment.
func (r *Reader) Run(ctx context.Context, m *history.Moment, rollout, number string, now time.Time) (*client.Impact, error) {
	run, err := m.FindRun(rollout, number)
	if err != nil {
		return nil, err
	}
	impact, err := r.lookUp(ctx, m, []*event.Run{run}, now)
	if err == nil && len(impact.Runs) == 0 {
		return nil, query.Problem(http.StatusGone, droppedText(history.Journal(r.journal), []*event.Run{run}))
	}
	return impact, err
}

// Total returns what the runs that [history.Moment.FindRuns] finds had cost together by a moment.
func (r *Reader) Total(ctx context.Context, m *history.Moment, rollout, since string, now time.Time) (*client.Impact, error) {
	runs, err := m.FindRuns(rollout, since, now)
	if err != nil {
		return nil, err
	}
	return r.lookUp(ctx, m, runs, now)
}

// lookUp is the one place that decides where each run's impact comes from.
func (r *Reader) lookUp(ctx context.Context, m *history.Moment, runs []*event.Run, now time.Time) (*client.Impact, error) {
	span := r.span()
	var parts []*client.Impact
	var readable, dropped []*event.Run
	for _, run := range runs {
		switch stored, err := r.fromSummary(m.State(), span, run); {
		case err != nil:
			return nil, err
		case stored != nil:
			parts = append(parts, stored)
		case isDropped(span, run):
			dropped = append(dropped, run)
		default:
			readable = append(readable, run)
		}
	}
	if len(readable) > 0 {
		read, err := r.read(ctx, span, readable, m.State().Sequence, m.Time(now))
		if err != nil {
			return nil, err
		}
		parts = append(parts, read)
	}
	total := sum(parts)
	if mayCountTwice(total, parts, runs) {
		total.Missing = append(total.Missing, "A run that is counted from its summary overlapped another. If both had a workload short, "+
			"or waited for a blocker, at the same moment, that time counts twice.")
	}
	if len(dropped) > 0 {
		total.Missing = append(total.Missing, "Not counted: "+droppedText(span, dropped)+".")
	}
	return total, nil
}

// span reads the journal's times only if retention has dropped something. In a small journal that is much of the work.
func (r *Reader) span() *client.Journal {
	if info := r.journal.Info(); info.First == 1 {
		return &client.Journal{First: info.First, Last: info.Last}
	}
	return history.Journal(r.journal)
}

func (r *Reader) read(ctx context.Context, span *client.Journal, runs []*event.Run, through uint64, until event.Time) (*client.Impact, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.last == nil || !r.last.canReach(span, runs, through) {
		r.last = newReading(r.journal, runs)
	}
	impact, err := r.last.read(ctx, span, through, until)
	if err != nil {
		r.last = nil
	}
	if r.forget == nil {
		r.forget = time.AfterFunc(keptFor, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.last = nil
		})
	}
	r.forget.Reset(keptFor)
	return impact, err
}

func newReading(j *journal.Journal, runs []*event.Run) *reading {
	f := newFold(runs)
	first := slices.MinFunc(runs, func(a, b *event.Run) int { return cmp.Compare(a.Started, b.Started) })
	return &reading{runs: runs, fold: f, cursor: &cursor{journal: j, from: first.Started, types: foldTypes, apply: f.apply}}
}

// canReach reports whether reading on would give the impact of these runs at a sequence.
func (r *reading) canReach(span *client.Journal, runs []*event.Run, through uint64) bool {
	sameRuns := slices.EqualFunc(r.runs, runs, func(a, b *event.Run) bool { return idOf(a) == idOf(b) })
	return sameRuns && r.cursor.last <= through && r.cursor.last+1 >= span.First
}

func (r *reading) read(ctx context.Context, span *client.Journal, through uint64, until event.Time) (*client.Impact, error) {
	if err := r.cursor.advance(ctx, through); err != nil {
		return nil, err
	}
	impact := r.report(until)
	for _, run := range r.runs {
		if lacksBeginning(span, run) {
			impact.Missing = append(impact.Missing, fmt.Sprintf("Retention has dropped the beginning of %s, so it is counted from %s.",
				runNames([]*event.Run{run}), span.FirstTime.Format(time.RFC3339)))
		}
	}
	return impact, nil
}

// lacksBeginning reports whether retention has dropped some of the run's events.
func lacksBeginning(span *client.Journal, run *event.Run) bool {
	return span.First > span.Last || span.First > 1 && run.Started < event.TimeOf(span.FirstTime)
}

// isDropped reports whether retention has dropped all of the run's events.
func isDropped(span *client.Journal, run *event.Run) bool {
	return run.Outcome != "" && lacksBeginning(span, run) && (span.First > span.Last || run.Ended < event.TimeOf(span.FirstTime))
}

func droppedText(span *client.Journal, runs []*event.Run) string {
	return "retention has dropped the events of " + runNames(runs) + wording.If(span.First <= span.Last, ": the journal begins at "+span.FirstTime.Format(time.RFC3339)) +
		"; read a backup that has them, with --journal"
}

func runNames(runs []*event.Run) string {
	names := make([]string, len(runs))
	for i, run := range runs {
		names[i] = fmt.Sprintf("run %d of %s", run.Number, run.Rollout)
	}
	return wording.Names(names)
}

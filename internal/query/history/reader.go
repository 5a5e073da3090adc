package history

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/journal"
)

const (
	// replayWait is how long a request waits for another request's replay. That is enough for a
	// small journal. With a large one, the request is refused quickly.
	replayWait = 500 * time.Millisecond
	// pastKept is how long the last past state stays in memory.
	pastKept    = time.Minute
	followEvery = time.Second
)

// Reader answers from a journal, at its end or at any moment in it. It is safe for concurrent use.
type Reader struct {
	journal *journal.Journal
	present func() (*state.State, error)
	// live is set if a writer may append to the journal. Its last state is then valid up to the present.
	live   bool
	recent *recentChanges

	mu sync.Mutex
	// past is the replay that is running, or else the last one that finished.
	past *replay

	runLogMu sync.Mutex
	runLog   *runLog
}

// replay computes the state at the end of the batch that contains a sequence.
type replay struct {
	sequence uint64
	done     chan struct{}
	state    *state.State
	recent   *recentChanges
	err      error
}

// NewReader reads a journal that has a writer. view returns the writer's latest read-only state, and never nil.
func NewReader(j *journal.Journal, view func() *state.State) *Reader {
	return &Reader{journal: j, live: true, recent: newRecentChanges(), present: func() (*state.State, error) { return view(), nil }}
}

// NewStoppedReader reads a journal that has no writer.
func NewStoppedReader(j *journal.Journal) *Reader {
	return &Reader{journal: j, recent: newRecentChanges(), present: sync.OnceValues(func() (*state.State, error) { return Restore(j, 0) })}
}

// Follow reads new events every second until the journal is closed, so that a request has few left to read.
func (r *Reader) Follow() {
	for ; ; time.Sleep(followEvery) {
		last := r.journal.Info().Last
		// If the journal is damaged, the next request reports it. A scan past the end fails only if the journal is closed.
		if r.recent.advance(context.Background(), r.journal, last) != nil || ignoreStop(r.journal.Scan(last+1, func(journal.Record) error { return errStopScan })) != nil {
			return
		}
	}
}

// At returns the moment at a position as ParsePosition reads it, or the present if that is empty.
func (r *Reader) At(ctx context.Context, position string, now time.Time) (*Moment, error) {
	if position == "" {
		s, err := r.present()
		m := &Moment{reader: r, state: s, recent: r.recent}
		if r.live {
			m.now = now
		}
		return m, err
	}
	asked, err := ParsePosition(position, now)
	if err != nil {
		return nil, err
	}
	sequence, err := r.locate(asked, now)
	if err != nil {
		return nil, err
	}
	m := &Moment{reader: r, recent: r.recent, at: asked.Time.UTC().Truncate(time.Millisecond)}
	if r.live {
		m.state, _ = r.present()
	}
	if m.state == nil || m.state.Sequence != sequence {
		b, err := r.pastState(ctx, sequence)
		if err != nil {
			return nil, err
		}
		m.state, m.recent = b.state, b.recent
	}
	if asked.Time.IsZero() {
		m.at = query.Timestamp(m.state.Time)
	}
	return m, nil
}

// locate returns the last event at or before a position.
func (r *Reader) locate(p Position, now time.Time) (uint64, error) {
	info := r.journal.Info()
	if p.Sequence >= info.First && p.Sequence <= info.Last {
		return p.Sequence, nil
	}
	span, err := describeJournal(r.journal, info)
	if err != nil {
		return 0, err
	}
	if info.First > info.Last {
		return 0, query.Problem(http.StatusBadRequest, "the journal holds no events, so it has no past to show")
	}
	end := span.LastTime
	if r.live && now.After(end) {
		end = now
	}
	asked := fmt.Sprintf("event %d", p.Sequence)
	if !p.Time.IsZero() {
		at := p.Time.Truncate(time.Millisecond)
		if !at.Before(span.FirstTime) && !at.After(end) {
			next, err := firstAt(r.journal, info, at.Add(time.Millisecond))
			return next - 1, err
		}
		asked = at.UTC().Format(time.RFC3339Nano)
	}
	return 0, query.Problem(http.StatusBadRequest, fmt.Sprintf("%s is outside the journal, which holds events %d to %d, from %s to %s",
		asked, info.First, info.Last, span.FirstTime.Format(time.RFC3339Nano), span.LastTime.Format(time.RFC3339Nano)))
}

// pastState returns the finished replay for a sequence. Requests for the same
// sequence share one replay, and only one runs at a time.
func (r *Reader) pastState(ctx context.Context, sequence uint64) (*replay, error) {
	timeout := time.After(replayWait)
	for {
		b, mine := r.startOrJoin(sequence)
		giveUp := timeout
		if mine {
			giveUp = nil
		}
		select {
		case <-b.done:
			if mine {
				return b, b.err
			}
		case <-giveUp:
			return nil, query.Problem(http.StatusTooManyRequests, "another past state is being built, and the limit is one at a time; try again shortly")
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// startOrJoin returns the replay for this sequence, and starts it if necessary. If a
// replay for another sequence is running, it returns that one and false.
func (r *Reader) startOrJoin(sequence uint64) (b *replay, mine bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if b = r.past; b != nil {
		select {
		case <-b.done:
			if b.err == nil && b.sequence <= sequence && sequence <= b.state.Sequence {
				return b, true
			}
		default:
			return b, b.sequence == sequence
		}
	}
	b = &replay{sequence: sequence, done: make(chan struct{}), recent: newRecentChanges()}
	r.past = b
	// The replay continues if this request is cancelled, because others may have joined it.
	go r.restore(b)
	return b, true
}

func (r *Reader) restore(b *replay) {
	defer close(b.done)
	if b.state, b.err = Restore(r.journal, b.sequence); b.err == nil {
		b.err = b.recent.advance(context.Background(), r.journal, b.state.Sequence)
	}
	// The timer must not refer to b. It would keep in memory every state that the page's time slider passes over.
	done := b.done
	time.AfterFunc(pastKept, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.past != nil && r.past.done == done {
			r.past = nil
		}
	})
}

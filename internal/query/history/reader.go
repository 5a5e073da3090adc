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
	// buildWait lets the quick builds of a small journal queue up, and refuses the slow ones quickly.
	buildWait = 500 * time.Millisecond
	// pastKept is how long the last past state stays in memory.
	pastKept    = time.Minute
	followEvery = time.Second
)

// Reader answers from a journal, at its end or at any moment in it. It is safe for concurrent use.
type Reader struct {
	journal *journal.Journal
	present func() (*state.State, error)
	// live is set if the journal may grow, so that its last state lasts until now.
	live      bool
	chronicle *chronicle

	mu sync.Mutex
	// past is the past state that is being built, or else the last one.
	past *build

	tracing sync.Mutex
	trace   *trace
}

// build is the state at the end of the batch that holds a sequence.
type build struct {
	sequence  uint64
	done      chan struct{}
	state     *state.State
	chronicle *chronicle
	err       error
}

// NewReader reads beside a writer. view returns its latest frozen state, and never nil.
func NewReader(j *journal.Journal, view func() *state.State) *Reader {
	return &Reader{journal: j, live: true, chronicle: newChronicle(), present: func() (*state.State, error) { return view(), nil }}
}

// NewStoppedReader reads a journal that has no writer.
func NewStoppedReader(j *journal.Journal) *Reader {
	return &Reader{journal: j, chronicle: newChronicle(), present: sync.OnceValues(func() (*state.State, error) { return Restore(j, 0) })}
}

// Follow keeps up with the journal until that is closed, so that no answer has much of it left to read.
func (r *Reader) Follow() {
	for ; ; time.Sleep(followEvery) {
		last := r.journal.Info().Last
		// Damage is for the next answer to report. A scan past the end fails only on a closed journal.
		if r.chronicle.advance(context.Background(), r.journal, last) != nil || unlessEnough(r.journal.Scan(last+1, func(journal.Record) error { return errEnough })) != nil {
			return
		}
	}
}

// At returns the moment at a position as ParsePosition reads it, or the present if that is empty.
func (r *Reader) At(ctx context.Context, position string, now time.Time) (*Moment, error) {
	if position == "" {
		s, err := r.present()
		return &Moment{reader: r, state: s, chronicle: r.chronicle}, err
	}
	asked, err := ParsePosition(position, now)
	if err != nil {
		return nil, err
	}
	sequence, err := r.locate(asked, now)
	if err != nil {
		return nil, err
	}
	m := &Moment{reader: r, chronicle: r.chronicle, at: asked.Time.UTC().Truncate(time.Millisecond)}
	if r.live {
		m.state, _ = r.present()
	}
	if m.state == nil || m.state.Sequence != sequence {
		b, err := r.built(ctx, sequence)
		if err != nil {
			return nil, err
		}
		m.state, m.chronicle = b.state, b.chronicle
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
	span, err := describeSpan(r.journal, info)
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

// built returns a past state. Those who ask for the same one share its build.
func (r *Reader) built(ctx context.Context, sequence uint64) (*build, error) {
	patience := time.NewTimer(buildWait)
	defer patience.Stop()
	for {
		b, mine := r.join(sequence)
		giveUp := patience.C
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

// join returns the build of this sequence, or else the one that stands in its way.
func (r *Reader) join(sequence uint64) (b *build, mine bool) {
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
	b = &build{sequence: sequence, done: make(chan struct{}), chronicle: newChronicle()}
	r.past = b
	// It goes on if its asker leaves, since others may have joined.
	go r.restore(b)
	return b, true
}

func (r *Reader) restore(b *build) {
	defer close(b.done)
	if b.state, b.err = Restore(r.journal, b.sequence); b.err == nil {
		b.err = b.chronicle.advance(context.Background(), r.journal, b.state.Sequence)
	}
	// Holding b here would keep every state that a slider passes over.
	done := b.done
	time.AfterFunc(pastKept, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.past != nil && r.past.done == done {
			r.past = nil
		}
	})
}

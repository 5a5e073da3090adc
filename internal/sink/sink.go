package sink

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	utilwait "k8s.io/apimachinery/pkg/util/wait"

	"github.com/rollbook/rollbook/internal/atomicfile"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query/history"
	"github.com/rollbook/rollbook/journal"
)

const (
	// pageSize events are read ahead, so that no segment stays open while the sink is slow.
	pageSize = 1000
	// pageBytes ends a page early, so that large events do not fill memory.
	pageBytes = 1 << 20
	// batchDelay lets new events accumulate, because each read of the journal has a fixed cost.
	batchDelay = 50 * time.Millisecond
	// saveEvery keeps the cursor's fsyncs from competing with the journal's.
	saveEvery = time.Second

	firstBackoff = 250 * time.Millisecond
	lastBackoff  = 30 * time.Second
)

// Options are what New needs.
type Options struct {
	URL     string
	Journal *journal.Journal
	// Dir is the journal's folder.
	Dir     string
	Version string
	Log     *slog.Logger
}

// Stats is how delivery has gone since the process started.
type Stats struct {
	// Lag is the number of events in the journal that are still to be delivered.
	Lag                          uint64
	Delivered, Failures, Dropped uint64
}

// Sink delivers one journal to one URL.
type Sink struct {
	journal *journal.Journal
	to      endpoint
	path    string
	log     *slog.Logger
	more    chan struct{}
	// after is time.After. Tests replace it.
	after func(time.Duration) <-chan time.Time

	// position is the last sequence that was delivered or dropped.
	position                     atomic.Uint64
	delivered, failures, dropped atomic.Uint64

	// attempts counts the failures to deliver the event after position.
	attempts int

	// saved is what the cursor file contains. unsaved is set while the file cannot be written.
	saved   cursor
	unsaved bool
}

// New returns a sink, and changes no file. It and Start must be called before this process appends to the journal.
// Only then does a cursor beyond the journal's end show that the journal was restored from a backup.
func New(o Options) (*Sink, error) {
	u, err := parse(o.URL)
	if err != nil {
		return nil, err
	}
	s := &Sink{
		journal: o.Journal, to: endpoint{u, "rollbook/" + o.Version}, path: filepath.Join(o.Dir, cursorFile),
		more: make(chan struct{}, 1), after: time.After,
	}
	s.log = o.Log.With("sink", s.to.String())
	s.position.Store(resume(s.path, o.Journal.Info(), s.log))
	return s, nil
}

// Notify says that the journal has grown. It never blocks.
func (s *Sink) Notify() {
	select {
	case s.more <- struct{}{}:
	default:
	}
}

// Stats is safe for concurrent use.
func (s *Sink) Stats() Stats {
	position := s.position.Load()
	info := s.journal.Info()
	return Stats{Lag: info.Last - max(position, info.First-1), Delivered: s.delivered.Load(), Failures: s.failures.Load(), Dropped: s.dropped.Load()}
}

// Start delivers events until stop is called. stop waits up to grace for a working receiver to catch up.
func (s *Sink) Start() (stop func(grace time.Duration)) {
	s.save()
	ctx, cancel := context.WithCancel(context.Background())
	stopping := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		defer cancel()
		s.run(ctx, stopping)
	})
	running.Go(func() { utilwait.Until(s.save, saveEvery, ctx.Done()) })
	return func(grace time.Duration) {
		close(stopping)
		defer time.AfterFunc(grace, cancel).Stop()
		running.Wait()
		s.save()
	}
}

func (s *Sink) run(ctx context.Context, stopping <-chan struct{}) {
	// backoff and lastError are set while the same event keeps failing.
	var backoff time.Duration
	var lastError string
	for {
		before := s.delivered.Load()
		retryAfter, err := s.catchUp(ctx)
		if ctx.Err() != nil {
			return
		}
		if s.delivered.Load() > before {
			backoff = 0
		}
		if err != nil {
			s.failures.Add(1)
			if err.Error() != lastError {
				lastError = err.Error()
				s.log.Warn("an event could not be delivered; it is tried again, and rollouts go on", "sequence", s.position.Load()+1, "error", printable.Clip(lastError, 300))
			}
			backoff = min(max(2*backoff, firstBackoff), lastBackoff)
			select {
			case <-s.after(max(backoff, retryAfter)):
				continue
			case <-stopping:
				return
			}
		}
		if lastError != "" {
			lastError = ""
			s.log.Info("the sink has caught up", "sequence", s.position.Load())
		}
		select {
		case <-s.more:
			time.Sleep(batchDelay)
		case <-stopping:
			// Whatever fails now is delivered after the next start.
			_, _ = s.catchUp(ctx)
			return
		}
	}
}

// catchUp delivers to the end of the journal, or to the first failure.
func (s *Sink) catchUp(ctx context.Context) (retryAfter time.Duration, err error) {
	for {
		info := s.journal.Info()
		if s.position.Load() >= info.Last {
			return 0, nil
		}
		s.skipTo(info.First)
		page, err := s.read()
		if len(page) == 0 {
			return 0, err
		}
		// Retention may have run since Info.
		s.skipTo(page[0].Sequence)
		for _, e := range page {
			exported, err := history.CloudEvent(info.ID, e)
			if err != nil {
				return 0, err
			}
			if retryAfter, err := s.deliver(ctx, exported); err != nil {
				s.attempts++
				return retryAfter, err
			}
			s.attempts = 0
			s.delivered.Add(1)
			s.position.Store(e.Sequence)
		}
	}
}

var errPageFull = errors.New("the page is full")

// read returns the next events, and the error that ended the page, if any.
func (s *Sink) read() (page []event.Event, err error) {
	size := 0
	err = s.journal.Scan(s.position.Load()+1, func(r journal.Record) error {
		e, err := event.Decode(r.Sequence, r.Data)
		if err != nil {
			return err
		}
		if page, size = append(page, e), size+len(r.Data); len(page) == pageSize || size >= pageBytes {
			return errPageFull
		}
		return nil
	})
	return page, err
}

func (s *Sink) skipTo(first uint64) {
	if next := s.position.Load() + 1; next < first {
		s.log.Error("retention has dropped events that the sink never got; to outlast longer outages, raise --retain-size or --retain-age", "from", next, "to", first-1)
		s.dropped.Add(first - next)
		s.position.Store(first - 1)
	}
}

func (s *Sink) save() {
	now := cursor{Journal: s.journal.Info().ID, Delivered: s.position.Load()}
	if now == s.saved {
		return
	}
	err := atomicfile.WriteJSON(s.path, now)
	if err == nil {
		s.saved = now
	} else if !s.unsaved {
		s.log.Warn("the sink's cursor cannot be saved; a restart will deliver events again", "error", err)
	}
	s.unsaved = err != nil
}

package notify

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rollbook/rollbook/internal/atomicfile"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/outbound"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/journal"
)

const (
	// batchDelay lets new events accumulate, because each read of the journal has a fixed cost.
	batchDelay = 50 * time.Millisecond
	// checkEvery is how often waiting messages are looked at, and the position is saved.
	checkEvery = 5 * time.Second
	// maxUnsaved is the most events that a restart reads again while no rollout has spec.notify.
	maxUnsaved = 100_000
)

// Options are what New needs.
type Options struct {
	Journal *journal.Journal
	// Dir is the journal's folder.
	Dir string
	// Restored is the read-only state at the journal's end.
	Restored *state.State
	// ClusterName may be empty. Messages then have the ID of the journal's cluster.
	ClusterName string
	Client      outbound.Client
	Log         *slog.Logger
}

// Notifier sends the messages for one journal.
type Notifier struct {
	journal     *journal.Journal
	path        string
	clusterName string
	client      outbound.Client
	log         *slog.Logger
	// now and after are those of package time. Tests replace them.
	now   func() time.Time
	after func(time.Duration) <-chan time.Time

	// These three are all that the engine's goroutine touches. lastEntry is the sequence
	// of the last event that may show a rollout with spec.notify.
	view      atomic.Pointer[state.State]
	lastEntry atomic.Uint64
	more      chan struct{}

	sent, failures, dropped atomic.Uint64

	running  sync.WaitGroup
	stopping chan struct{}

	// mu guards the fields below. It is never held during a request.
	mu     sync.Mutex
	cursor cursor
	// saved is the sequence in the file. unsaved is set while the file cannot be written.
	saved   uint64
	unsaved bool
}

// New returns a Notifier, and reads and changes no file.
func New(o Options) *Notifier {
	n := &Notifier{
		journal: o.Journal, path: filepath.Join(o.Dir, cursorFile), clusterName: o.ClusterName, client: o.Client, log: o.Log,
		now: time.Now, after: time.After, more: make(chan struct{}, 1), stopping: make(chan struct{}),
	}
	n.view.Store(o.Restored)
	n.lastEntry.Store(o.Restored.Sequence)
	return n
}

// Publish takes a batch that is on disk, and the read-only state after it. It never blocks.
func (n *Notifier) Publish(view *state.State, batch []event.Event) {
	for _, e := range batch {
		if r, ok := e.Body.(*event.Rollout); ok && len(r.Spec.Notify) > 0 {
			n.lastEntry.Store(e.Sequence)
		}
	}
	n.view.Store(view)
	select {
	case n.more <- struct{}{}:
	default:
	}
}

// Counts returns how many messages were sent, how many tries failed, and how many messages were
// given up since the process started. It is safe for concurrent use.
func (n *Notifier) Counts() (sent, failures, dropped uint64) {
	return n.sent.Load(), n.failures.Load(), n.dropped.Load()
}

// Start sends messages until stop is called. stop waits up to grace for working webhooks to take what is left.
// Start must be called before this process appends to the journal, or a crash could lose the first messages.
func (n *Notifier) Start() (stop func(grace time.Duration)) {
	info := n.journal.Info()
	n.clusterName = cmp.Or(n.clusterName, info.Cluster)
	n.cursor = loadCursor(n.path, info.ID, n.view.Load(), n.log)
	n.save()
	ctx, cancel := context.WithCancel(context.Background())
	n.running.Go(func() { n.follow(ctx) })
	return func(grace time.Duration) {
		defer cancel()
		close(n.stopping)
		defer time.AfterFunc(grace, cancel).Stop()
		n.running.Wait()
	}
}

func (n *Notifier) follow(ctx context.Context) {
	check := time.NewTicker(checkEvery)
	defer check.Stop()
	n.catchUp(ctx, false)
	for {
		select {
		case <-n.more:
			n.catchUp(ctx, false)
			time.Sleep(batchDelay)
		case <-check.C:
			n.catchUp(ctx, true)
		case <-n.stopping:
			n.catchUp(ctx, true)
			return
		}
	}
}

// catchUp reads the new events, and has every message that is due sent.
func (n *Notifier) catchUp(ctx context.Context, savePosition bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	changed := n.read()
	for name, o := range n.cursor.Outboxes {
		changed = o.queueDue(n.now()) || changed
		if dropped := o.trim(n.now()); dropped > 0 {
			changed = true
			n.dropped.Add(uint64(dropped))
			n.log.Error("chat messages were dropped, because their webhook has not taken them for too long; check the file url", "credentials", name, "messages", dropped)
		}
		if len(o.Queue) > 0 && !o.sending {
			o.sending = true
			n.running.Go(func() { n.send(ctx, name, o) })
		}
		if o.isUnused() {
			delete(n.cursor.Outboxes, name)
		}
	}
	// Whatever else has changed can be read from the journal again.
	behind := n.cursor.Sequence - n.saved
	if changed || savePosition && (behind > maxUnsaved || (behind > 0 || n.unsaved) && n.isInUse()) {
		n.save()
	}
}

func (n *Notifier) isInUse() bool {
	return len(n.cursor.Outboxes) > 0 || n.cursor.Rollouts.anyNotifies()
}

var (
	errCaughtUp = errors.New("the view's last event was read")
	errGap      = errors.New("retention has dropped them")
)

// read follows the journal as far as the latest view, and reports whether a message was queued.
func (n *Notifier) read() (queued bool) {
	// Publish stores the view last, so lastEntry covers at least the events of this one.
	c, view := &n.cursor, n.view.Load()
	if c.Sequence == view.Sequence {
		return false
	}
	if !c.Rollouts.anyNotifies() && n.lastEntry.Load() <= c.Sequence {
		c.skipTo(view)
		return false
	}
	err := n.journal.Scan(c.Sequence+1, func(r journal.Record) error {
		if r.Sequence != c.Sequence+1 {
			return errGap
		}
		if _, followed := event.Peek(r.Data, followedTypes); followed {
			e, err := event.Decode(r.Sequence, r.Data)
			if err != nil {
				return err
			}
			queued = n.apply(e, view) || queued
		}
		if c.Sequence++; c.Sequence == view.Sequence {
			return errCaughtUp
		}
		return nil
	})
	if !errors.Is(err, errCaughtUp) {
		if c.Rollouts.anyNotifies() {
			n.log.Error("some events cannot be read, and get no chat message; see rollbook status", "from", c.Sequence+1, "to", view.Sequence, "error", cmp.Or(err, errGap))
		}
		c.skipTo(view)
	}
	return queued
}

func (n *Notifier) apply(e event.Event, view *state.State) (queued bool) {
	notification, wanted := n.cursor.Rollouts.apply(e)
	if !wanted {
		return false
	}
	m := newMessage(notification, view)
	for _, name := range notification.to {
		o := cmp.Or(n.cursor.Outboxes[name], &outbox{})
		n.cursor.Outboxes[name] = o
		queued = o.add(m, n.now()) || queued
	}
	return queued
}

func (n *Notifier) save() {
	err := atomicfile.WriteJSON(n.path, n.cursor)
	if err == nil {
		n.saved, n.unsaved = n.cursor.Sequence, false
	} else if n.isInUse() && !n.unsaved {
		n.unsaved = true
		n.log.Warn("the cursor of spec.notify cannot be saved; a restart may repeat or lose chat messages", "error", err)
	}
}

package controller

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/api"
	"github.com/rollbook/rollbook/executor"
	"github.com/rollbook/rollbook/internal/apiserver"
	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/feed"
	"github.com/rollbook/rollbook/internal/gates"
	"github.com/rollbook/rollbook/internal/lease"
	"github.com/rollbook/rollbook/internal/metrics"
	"github.com/rollbook/rollbook/internal/mirror"
	"github.com/rollbook/rollbook/internal/notify"
	"github.com/rollbook/rollbook/internal/outbound"
	"github.com/rollbook/rollbook/internal/query/history"
	"github.com/rollbook/rollbook/internal/responder"
	"github.com/rollbook/rollbook/internal/sink"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/internal/summary/keeper"
	"github.com/rollbook/rollbook/journal"
)

// Options are what Run needs.
type Options struct {
	Cluster *rest.Config
	Journal *journal.Journal
	// JournalDir is the journal's folder, where the sink and the notifier keep their cursors.
	JournalDir string
	// Listen is the API's address. OpsListen is that of the probes, or empty.
	Listen, OpsListen string
	// TLSCert and TLSKey are the files of the API's certificate, or empty.
	TLSCert, TLSKey string
	// Credentials is the folder that holds a folder for each name in a credentials field.
	Credentials string
	// ClusterName is what chat messages call the cluster, or empty.
	ClusterName string
	// Sink is the URL that every event is delivered to, or empty.
	Sink string
	// Self is rollbook's own pod.
	Self    event.Ref
	Version string
	Log     *slog.Logger
}

// shutdownGrace is how long a shutdown waits for each of three things: the requests
// in flight, the release of the Lease, and the API's clients.
const shutdownGrace = 3 * time.Second

// deliveryGrace is how long a shutdown waits for the last events to be delivered, and for the last chat messages.
const deliveryGrace = time.Second

// These replace Go's default GOGC of 100. The state is 110 MiB at 150,000 pods, and a
// running controller trades some CPU time for a heap that is not much larger. A replay trades the other way:
// it keeps nearly all that it has built, so frequent collections only slow it down.
const (
	gcPercent       = 40
	replayGCPercent = 300
)

// setGCPercent leaves a GOGC that the user has set alone.
func setGCPercent(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}

type controller struct {
	Options
	client    kubernetes.Interface
	api       http.Handler
	engine    *engine.Engine
	feed      *feed.Feed
	lease     *lease.Lease
	keeper    *keeper.Keeper
	mirror    *mirror.Mirror
	metrics   *metrics.Metrics
	notifier  *notify.Notifier
	responder *responder.Responder
	// sink is nil if there is none.
	sink *sink.Sink

	view atomic.Pointer[state.State]
	// restored is the journal's last sequence when this process started.
	restored  uint64
	addresses []slog.Attr
	// executor is set during a term.
	executor atomic.Pointer[executor.Executor]
	// gates is set during a term.
	gates atomic.Pointer[gates.Poller]
	// termEnded receives a value once the end of a term is written to the journal.
	termEnded chan struct{}
	// compared is set once the journal has been compared with the head that is recorded on the Lease.
	compared bool
	// placementKnown is set once it is known where rollbook's own pod can run, which does not change while it lives.
	placementKnown bool
}

// Run is the controller. It returns nil after a clean stop, when ctx ends.
func Run(ctx context.Context, o Options) error {
	o.Cluster = apiserver.Config(o.Cluster, o.Version)
	c, err := newController(o)
	if err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	stopServing, err := c.serve(ctx, fail)
	if err != nil {
		return err
	}
	user, err := c.connect(ctx)
	if err == nil {
		// These start only now, because the journal might have been another cluster's.
		if c.sink != nil {
			defer c.sink.Start()(deliveryGrace)
		}
		defer c.notifier.Start()(deliveryGrace)
		err = c.lead(ctx, user)
	} else if ctx.Err() != nil {
		err = nil
	}
	return errors.Join(err, stopServing())
}

func newController(o Options) (*controller, error) {
	c := &controller{Options: o, termEnded: make(chan struct{}, 1)}
	// The handler reads the journal's recent events as soon as it is made, so that happens during the replay.
	c.api = api.NewHandler(c.view.Load, o.Journal)
	setGCPercent(replayGCPercent)
	s, err := history.Restore(o.Journal, 0)
	if err != nil {
		return nil, err
	}
	setGCPercent(gcPercent)
	c.restored = s.Sequence
	c.view.Store(s.Freeze())
	c.notifier = notify.New(notify.Options{
		Journal: o.Journal, Dir: o.JournalDir, Restored: c.view.Load(), ClusterName: o.ClusterName, Log: o.Log,
		Client: outbound.Client{Credentials: o.Credentials, UserAgent: "rollbook/" + o.Version},
	})
	c.keeper = keeper.New(keeper.Options{Journal: o.Journal, View: c.view.Load, Record: func(fact event.Body) { c.feed.SendFact(fact) }, Log: o.Log})
	sources := metrics.Sources{Version: o.Version, Journal: o.Journal, Leading: c.leadingView, Notify: c.notifier.Counts, SummaryFailures: c.keeper.Failures}
	if o.Sink != "" {
		if c.sink, err = sink.New(sink.Options{URL: o.Sink, Journal: o.Journal, Dir: o.JournalDir, Version: o.Version, Log: o.Log}); err != nil {
			return nil, err
		}
		sources.Sink = c.sink.Stats
	}
	c.metrics = metrics.New(sources)
	c.engine = engine.New(s, metrics.TimedJournal{Journal: o.Journal, Metrics: c.metrics})
	if c.client, err = kubernetes.NewForConfig(o.Cluster); err != nil {
		return nil, err
	}
	if c.mirror, err = mirror.New(o.Cluster, o.Log); err != nil {
		return nil, err
	}
	if c.responder, err = responder.New(o.Cluster, o.Log); err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	c.lease, err = lease.New(o.Cluster, host+"_"+o.Journal.Holder(), o.Log)
	return c, err
}

// lead runs the engine until ctx ends, and runs a term each time this process acquires the Lease.
func (c *controller) lead(ctx context.Context, user string) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	info := c.Journal.Info()
	c.Log.LogAttrs(ctx, slog.LevelInfo, "started", append(c.addresses,
		slog.String("version", c.Version), slog.String("journal", info.ID), slog.Uint64("sequence", info.Last), slog.String("head", info.Head))...)
	c.feed = feed.Start(c.engine, c.publish, stop)
	c.feed.SendFact(&event.Started{Version: c.Version, Self: c.Self, User: user, Rules: event.CurrentRules})
	var keeping sync.WaitGroup
	keeping.Go(func() { c.keeper.Run(ctx) })
	err := c.lease.Lead(ctx, c.term)
	stop()
	keeping.Wait()
	c.feed.SendFact(&event.Stopped{})
	if failure := c.feed.Close(); failure != nil {
		// The Lease is not released. A restart on the same journal has the same identity, and does not have to wait for it.
		return failure
	}
	releasing, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if err := c.lease.Release(releasing); err != nil {
		c.Log.Warn("could not release the Lease; it runs out by itself", "error", err)
	}
	info = c.Journal.Info()
	c.Log.Info("stopped", "sequence", info.Last, "head", info.Head)
	return err
}

// publish passes a batch that is on disk to everything that acts on it or reads it.
func (c *controller) publish(out engine.Output) {
	before := c.view.Swap(out.State)
	if x := c.executor.Load(); x != nil && out.State.Synced() {
		decided := out.At
		x.SyncDecided(out.Commands(), func() time.Duration { return engine.Now().Since(decided) })
	}
	// Until the view is synced, the planner has not reviewed the gate checks left over from an earlier term.
	if p := c.gates.Load(); p != nil && out.State.Synced() {
		p.Sync(out.GateChecks())
	}
	head := c.Journal.Info().Head
	c.mirror.Publish(out.State, out.Batch, head)
	c.responder.Publish(out.State)
	c.metrics.Count(before, out.Batch)
	c.metrics.CountVisits(out.Visits)
	c.notifier.Publish(out.State, out.Batch)
	if c.sink != nil {
		c.sink.Notify()
	}
	for _, e := range out.Batch {
		c.logEvent(out.State, e, head)
		if l, ok := e.Body.(*event.Lease); ok && !l.Held {
			c.termEnded <- struct{}{}
		}
	}
}

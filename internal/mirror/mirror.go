package mirror

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/apiserver"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

const (
	requestTimeout = 10 * time.Second
	// flushTimeout is how long Run goes on after its context has ended.
	flushTimeout = 2 * time.Second
)

// Mirror writes statuses and Events from the views that it is given.
type Mirror struct {
	client *apiserver.Client
	// budgets has a rate limit of its own, so that many budgets do not delay the status that a pipeline waits for.
	budgets dynamic.ResourceInterface
	log     *slog.Logger

	statusDue, budgetsDue chan struct{}
	// backlog has the notices that wait to be sent. sending is the one before them, which stays until it needs no retry.
	backlog chan *notice
	sending *notice
	dropped atomic.Int64
	// These are set when the cluster has been listed again. A restore of etcd may have taken the statuses back.
	relisted, budgetsRelisted atomic.Bool

	mu   sync.Mutex
	view *state.State
	// heads has the journal's head at the time when each rollout's run completed
	// in this process. The map is replaced, never modified.
	heads map[event.UID]string
}

// New returns a Mirror that writes nothing until Run. It sends no request.
func New(cfg *rest.Config, log *slog.Logger) (*Mirror, error) {
	cfg = rest.CopyConfig(cfg)
	cfg.RateLimiter, cfg.QPS, cfg.Burst = nil, 50, 100
	client, err := apiserver.NewClient(cfg)
	if err != nil {
		return nil, fmt.Errorf("cannot make a client for the status of rollouts and for Events: %w", err)
	}
	cfg = rest.CopyConfig(cfg)
	cfg.QPS, cfg.Burst = 20, event.MaxNodeBudgets
	budgets, err := dynamic.NewForConfig(cfg)
	if err != nil {
		return nil, fmt.Errorf("cannot make a client for the status of NodeBudgets: %w", err)
	}
	return &Mirror{
		client: client, budgets: budgets.Resource(v1alpha1.GroupVersion.WithResource("nodebudgets")), log: log, view: state.New(),
		statusDue: make(chan struct{}, 1), budgetsDue: make(chan struct{}, 1), backlog: make(chan *notice, 2*backlogLimit),
	}, nil
}

// Publish takes a batch that is on disk, the read-only state after it, and the journal's
// head at that point. It does no I/O, and does not keep the slice.
func (m *Mirror) Publish(view *state.State, batch []event.Event, head string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, n := range noticesOf(m.view, view, batch) {
		m.enqueue(n)
	}
	if view.Synced() && slices.ContainsFunc(batch, listsRequiredKind) {
		m.relisted.Store(true)
	}
	m.view, m.heads = view, headsAfter(m.heads, view, batch, head)
	if slices.ContainsFunc(batch, listsBudgets) {
		m.budgetsRelisted.Store(true)
	}
	for _, due := range [...]chan struct{}{m.statusDue, m.budgetsDue} {
		select {
		case due <- struct{}{}:
		default:
		}
	}
}

func listsBudgets(e event.Event) bool {
	view, ok := e.Body.(*event.View)
	return ok && view.Kind == event.NodeBudgets
}

func listsRequiredKind(e event.Event) bool {
	view, ok := e.Body.(*event.View)
	return ok && view.Kind.Required()
}

func headsAfter(heads map[event.UID]string, view *state.State, batch []event.Event, head string) map[event.UID]string {
	for _, e := range batch {
		run, ok := e.Body.(*event.Run)
		if !ok || run.Outcome != event.RunComplete || view.RolloutStatus(run.Rollout) == nil {
			continue
		}
		kept := map[event.UID]string{}
		for decided := range view.RolloutStatuses.All() {
			kept[decided.UID] = heads[decided.UID]
		}
		kept[view.RolloutStatus(run.Rollout).UID] = head
		heads = kept
	}
	return heads
}

func (m *Mirror) latest() (*state.State, map[event.UID]string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.view, m.heads
}

// Run writes until ctx ends, and then for up to flushTimeout to send what is left. It is called once for each term of the
// Lease. It starts by writing every status, because another process may have written them in between.
func (m *Mirror) Run(ctx context.Context) {
	sending, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	var writers sync.WaitGroup
	writers.Go(func() { m.writeStatuses(sending, ctx.Done()) })
	writers.Go(func() { m.writeBudgets(sending, ctx.Done()) })
	writers.Go(func() { m.writeEvents(sending, ctx.Done()) })
	<-ctx.Done()
	defer time.AfterFunc(flushTimeout, stop).Stop()
	writers.Wait()
}

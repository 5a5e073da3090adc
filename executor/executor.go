package executor

import (
	"context"
	"iter"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
)

const (
	// maxUrgent and maxBackground limit the concurrent attempts. Patches of unclaimed nodes have
	// their own limit, because a run begins by tainting every node, and that must not delay a drain.
	maxUrgent     = 128
	maxBackground = 8
	// attemptTimeout ends an attempt that gets no answer.
	attemptTimeout = 10 * time.Second
)

// Options connect an Executor to the engine and the Lease.
type Options struct {
	// Namespace is where Jobs are created.
	Namespace string
	// Newest returns the newest known copy of a node.
	Newest func(node event.UID) (event.NodeCopy, bool)
	// Leading is called before every write. The write is not sent if it returns false.
	Leading func() bool
	// Report receives each result, together with the objects that were read for it. It may block.
	Report func([]event.Input)
}

// Executor runs commands from New until Stop.
type Executor struct {
	options            Options
	clients            *clients
	urgent, background chan struct{}

	// requests is the context of all requests. abort cancels those in flight.
	requests context.Context
	abort    context.CancelFunc
	running  sync.WaitGroup

	mu      sync.Mutex
	stopped bool
	// A finished task stays in tasks until the engine closes its command, so that Sync does not start it again.
	tasks map[event.ID]*task
	syncs uint64
}

type task struct {
	withdraw context.CancelFunc
	// lastSync is the number of the last call of Sync that included the command.
	lastSync uint64
}

// New returns an executor with nothing to do.
func New(config *rest.Config, o Options) (*Executor, error) {
	c, err := newClients(config, o.Namespace)
	if err != nil {
		return nil, err
	}
	x := &Executor{options: o, clients: c, urgent: make(chan struct{}, maxUrgent), background: make(chan struct{}, maxBackground)}
	x.tasks = map[event.ID]*task{}
	x.requests, x.abort = context.WithCancel(context.Background())
	return x, nil
}

// Sync starts the commands that are new, and withdraws those that are not in open. It does not block.
func (x *Executor) Sync(open iter.Seq[*event.Command]) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.stopped {
		return
	}
	x.syncs++
	for c := range open {
		t := x.tasks[c.ID]
		if t == nil {
			wanted, withdraw := context.WithCancel(context.Background())
			t = &task{withdraw: withdraw}
			x.tasks[c.ID] = t
			x.running.Go(func() { x.run(wanted, c) })
		}
		t.lastSync = x.syncs
	}
	for id, t := range x.tasks {
		if t.lastSync != x.syncs {
			t.withdraw()
			delete(x.tasks, id)
		}
	}
}

// Stop stops sending requests. It waits up to grace for those in flight to be answered and reported.
func (x *Executor) Stop(grace time.Duration) {
	x.mu.Lock()
	x.stopped = true
	for _, t := range x.tasks {
		t.withdraw()
	}
	x.mu.Unlock()
	deadline := time.AfterFunc(grace, x.abort)
	x.running.Wait()
	deadline.Stop()
	x.abort()
}

// run retries a command until it ends or is withdrawn. A withdrawal does not cancel a request in
// flight, because its outcome must reach the journal.
func (x *Executor) run(wanted context.Context, c *event.Command) {
	received := time.Now()
	requests := cluster{x.clients, func() bool { return wanted.Err() == nil && x.options.Leading() }}
	attempts := guard.Task{
		Command: c,
		Cluster: requests,
		Jobs:    requests,
		Newest:  x.options.Newest,
		Age:     func() time.Duration { return time.Since(received) },
	}
	semaphore := x.urgent
	if c.Action == event.PatchNode && !c.Patch.ChangesClaimOrCordon() && c.Patch.To.Claim == nil {
		semaphore = x.background
	}
	for {
		select {
		case semaphore <- struct{}{}:
		case <-wanted.Done():
			return
		}
		ctx, cancel := context.WithTimeout(x.requests, attemptTimeout)
		report, again := attempts.Try(ctx)
		cancel()
		<-semaphore
		if len(report) > 0 {
			x.options.Report(report)
		}
		if again == 0 {
			return
		}
		select {
		case <-time.After(again):
		case <-wanted.Done():
			return
		}
	}
}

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
	// maxUrgent and maxLoose bound the attempts under way. A run begins by tainting
	// the whole fleet, and those patches must not be in the way of a drain.
	maxUrgent = 128
	maxLoose  = 8
	// attemptTimeout ends an attempt that gets no answer.
	attemptTimeout = 10 * time.Second
)

// Options connect an Executor to the engine and the Lease.
type Options struct {
	// Namespace is where Jobs go.
	Namespace string
	// Newest returns the newest known copy of a node.
	Newest func(node event.UID) (event.NodeCopy, bool)
	// Leading is asked before every write.
	Leading func() bool
	// Report takes results, with the facts that they rest on. It may block.
	Report func([]event.Input)
}

// Executor runs commands from New until Stop.
type Executor struct {
	options       Options
	clients       *clients
	urgent, loose chan struct{}

	// requests ends attempts that are under way.
	requests context.Context
	abort    context.CancelFunc
	running  sync.WaitGroup

	mu      sync.Mutex
	stopped bool
	// A finished task stays until the engine has taken its result, so that it is not started again.
	tasks map[event.ID]*task
	syncs uint64
}

type task struct {
	withdraw context.CancelFunc
	// wanted is the last call of Sync that had the command.
	wanted uint64
}

// New returns an executor with nothing to do.
func New(config *rest.Config, o Options) (*Executor, error) {
	c, err := newClients(config, o.Namespace)
	if err != nil {
		return nil, err
	}
	x := &Executor{options: o, clients: c, urgent: make(chan struct{}, maxUrgent), loose: make(chan struct{}, maxLoose)}
	x.tasks = map[event.ID]*task{}
	x.requests, x.abort = context.WithCancel(context.Background())
	return x, nil
}

// Sync makes these the commands that are being worked on. It does not block.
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
		t.wanted = x.syncs
	}
	for id, t := range x.tasks {
		if t.wanted != x.syncs {
			t.withdraw()
			delete(x.tasks, id)
		}
	}
}

// Stop sends nothing more, and gives requests in flight the grace to be answered and reported.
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

// run tries a command until it ends. A withdrawal does not cut a request short: its outcome belongs in the journal.
func (x *Executor) run(wanted context.Context, c *event.Command) {
	handed := time.Now()
	requests := cluster{x.clients, func() bool { return wanted.Err() == nil && x.options.Leading() }}
	attempts := guard.Task{
		Command: c,
		Cluster: requests,
		Jobs:    requests,
		Newest:  x.options.Newest,
		Age:     func() time.Duration { return time.Since(handed) },
	}
	lane := x.urgent
	if c.Action == event.PatchNode && !c.Patch.ChangesClaimOrCordon() && c.Patch.To.Claim == nil {
		lane = x.loose
	}
	for {
		select {
		case lane <- struct{}{}:
		case <-wanted.Done():
			return
		}
		ctx, cancel := context.WithTimeout(x.requests, attemptTimeout)
		report, again := attempts.Try(ctx)
		cancel()
		<-lane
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

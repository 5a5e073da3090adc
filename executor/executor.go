package executor

import (
	"context"
	"iter"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
	"github.com/rollbook/rollbook/internal/running"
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
	cluster            cluster
	urgent, background *semaphore.Weighted

	// requests is the context of all requests. abort cancels those in flight.
	requests context.Context
	abort    context.CancelFunc
	commands running.Set
}

// New returns an executor with nothing to do.
func New(config *rest.Config, o Options) (*Executor, error) {
	c, err := newCluster(config, o.Namespace)
	if err != nil {
		return nil, err
	}
	x := &Executor{options: o, cluster: c, urgent: semaphore.NewWeighted(maxUrgent), background: semaphore.NewWeighted(maxBackground)}
	x.requests, x.abort = context.WithCancel(context.Background())
	return x, nil
}

// Sync starts the commands that are new, and withdraws those that are not in open. It does not block.
func (x *Executor) Sync(open iter.Seq[*event.Command]) { x.commands.Sync(open, x.run) }

// Stop stops sending requests. It waits up to grace for those in flight to be answered and reported.
func (x *Executor) Stop(grace time.Duration) {
	deadline := time.AfterFunc(grace, x.abort)
	x.commands.Stop()
	deadline.Stop()
	x.abort()
}

// run retries a command until it ends or is withdrawn. A withdrawal does not cancel a request in
// flight, because its outcome must reach the journal.
func (x *Executor) run(wanted context.Context, c *event.Command) {
	received := time.Now()
	requests := x.cluster
	requests.mayWrite = func() bool { return wanted.Err() == nil && x.options.Leading() }
	attempts := guard.Task{
		Command: c,
		Cluster: requests,
		Jobs:    requests,
		Newest:  x.options.Newest,
		Age:     func() time.Duration { return time.Since(received) },
	}
	limit := x.urgent
	if c.Action == event.PatchNode && !c.Patch.ChangesClaimOrCordon() && c.Patch.To.Claim == nil {
		limit = x.background
	}
	for limit.Acquire(wanted, 1) == nil {
		ctx, cancel := context.WithTimeout(x.requests, attemptTimeout)
		report, again := attempts.Try(ctx)
		cancel()
		limit.Release(1)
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

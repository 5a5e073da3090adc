package executor

import (
	"context"
	"iter"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
	"github.com/rollbook/rollbook/internal/outbound"
	"github.com/rollbook/rollbook/internal/running"
)

const (
	// maxUrgent and maxBackground limit the concurrent attempts. Patches of unclaimed nodes have
	// their own limit, because a run begins by tainting every node, and that must not delay a drain.
	maxUrgent     = 128
	maxBackground = 8
	// attemptTimeout ends an attempt that gets no answer.
	attemptTimeout = 10 * time.Second
	// mayActInterval is how often a command that may not be attempted asks again.
	mayActInterval = 100 * time.Millisecond
)

// Options connect an Executor to the engine and the Lease.
type Options struct {
	// Namespace is where Jobs are created.
	Namespace string
	// Credentials is the directory that has a subdirectory for each name in a credentials field.
	Credentials string
	// Newest returns the newest known copy of a node.
	Newest func(node event.UID) (event.NodeCopy, bool)
	// Leading reports whether this process may act. While it is false, no attempt begins and no write is sent.
	Leading func() bool
	// Report receives each result, together with the objects that were read for it. It may block.
	Report func([]event.Input)
}

// Executor runs commands from New until Stop.
type Executor struct {
	options            Options
	cluster            cluster
	outbound           outbound.Client
	references         referenceChecker
	urgent, background *semaphore.Weighted

	// requests is the context of all requests. abort cancels those in flight.
	requests context.Context
	abort    context.CancelFunc
	commands running.Set
	attempts running.InFlight
}

// New returns an executor with nothing to do.
func New(config *rest.Config, o Options) (*Executor, error) {
	c, err := newCluster(config, o.Namespace)
	if err != nil {
		return nil, err
	}
	x := &Executor{options: o, cluster: c, urgent: semaphore.NewWeighted(maxUrgent), background: semaphore.NewWeighted(maxBackground)}
	x.outbound = outbound.Client{Credentials: o.Credentials, UserAgent: config.UserAgent}
	if x.references, err = newReferenceChecker(config, x.outbound); err != nil {
		return nil, err
	}
	x.requests, x.abort = context.WithCancel(context.Background())
	return x, nil
}

// Sync starts the commands that are new, and withdraws those that are not in open. It does not block.
// It takes the new commands to have been decided just now.
func (x *Executor) Sync(open iter.Seq[*event.Command]) {
	received := time.Now()
	x.SyncDecided(open, func() time.Duration { return time.Since(received) })
}

// SyncDecided is Sync for a caller that knows when the new commands were decided, which can be a slow
// fsync ago. age returns the time since then.
func (x *Executor) SyncDecided(open iter.Seq[*event.Command], age func() time.Duration) {
	x.commands.Sync(open, func(wanted context.Context, c *event.Command) { x.run(wanted, c, age) })
}

// Flush returns once the attempts that have begun are reported.
func (x *Executor) Flush() { x.attempts.Wait() }

// Stop stops sending requests. It waits up to grace for those in flight to be answered and reported.
func (x *Executor) Stop(grace time.Duration) {
	deadline := time.AfterFunc(grace, x.abort)
	x.commands.Stop()
	deadline.Stop()
	x.abort()
}

// run retries a command until it ends or is withdrawn. A withdrawal does not cancel a request in
// flight, because its outcome must reach the journal.
func (x *Executor) run(wanted context.Context, c *event.Command, age func() time.Duration) {
	requests := x.cluster
	requests.mayWrite = func() bool { return wanted.Err() == nil && x.options.Leading() }
	task := &guard.Task{
		Command:    c,
		Cluster:    requests,
		Jobs:       requests,
		Pulls:      requests,
		Hooks:      hookCaller{x.outbound, requests.mayWrite},
		References: x.references,
		Newest:     x.options.Newest,
		Age:        age,
	}
	limit := x.urgent
	if c.Action == event.PatchNode && !c.Patch.ChangesClaimOrCordon() && c.Patch.To.Claim == nil {
		limit = x.background
	}
	for limit.Acquire(wanted, 1) == nil {
		var again time.Duration
		if wait.PollUntilContextCancel(wanted, mayActInterval, true, x.mayAct) == nil {
			x.attempts.Do(func() { again = x.attempt(task) })
		}
		limit.Release(1)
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

func (x *Executor) mayAct(context.Context) (bool, error) { return x.options.Leading(), nil }

// attempt makes and reports one attempt, and returns the pause before the next, or 0 if there is none.
func (x *Executor) attempt(task *guard.Task) (again time.Duration) {
	ctx, cancel := context.WithTimeout(x.requests, attemptTimeout)
	defer cancel()
	began := event.TimeOf(time.Now())
	report, again := task.Try(ctx)
	for i := range report {
		report[i].Began = began
	}
	if len(report) > 0 {
		x.options.Report(report)
	}
	return again
}

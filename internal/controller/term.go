package controller

import (
	"context"
	"sync"

	"github.com/rollbook/rollbook/executor"
	"github.com/rollbook/rollbook/informers"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/gates"
	"github.com/rollbook/rollbook/internal/lease"
)

// term watches the cluster, decides and acts until ctx ends. Everything that it starts has stopped when it returns.
func (c *controller) term(ctx context.Context) error {
	if err := c.compareJournal(); err != nil {
		return err
	}
	x, err := executor.New(c.Cluster, executor.Options{Namespace: c.Self.Namespace, Newest: c.engine.Newest, Leading: c.lease.Held, Report: c.feed.Send})
	if err != nil {
		return err
	}
	poller, err := gates.New(c.Cluster, gates.Options{Credentials: c.Credentials, Report: c.feed.Send})
	if err != nil {
		return err
	}
	c.gates.Store(poller)
	c.executor.Store(x)
	c.feed.SendFact(&event.Lease{Held: true})

	ctx, end := context.WithCancel(ctx)
	var background sync.WaitGroup
	background.Go(func() { c.mirror.Run(ctx) })
	// These must be known before the first node is cordoned.
	if c.retryUntilDone(ctx, "rollbook's own permissions", c.checkPermissions) && c.retryUntilDone(ctx, "the API server's version and rollbook's own pod", c.readEnvironment) {
		background.Go(func() { c.watchEnvironment(ctx) })
		background.Go(func() { c.watchPermissions(ctx) })
		err = informers.Run(ctx, c.Cluster, informers.Options{JobNamespace: c.Self.Namespace}, c.feed.Send)
	}
	end()
	c.gates.Store(nil)
	poller.Stop()
	x.Stop(shutdownGrace)
	background.Wait()

	// term waits until its end is in the journal. Otherwise the next executor could take this term's commands for new ones.
	c.executor.Store(nil)
	c.feed.SendFact(&event.Lease{Held: false})
	select {
	case <-c.termEnded:
	case <-c.feed.Done():
	}
	return err
}

// compareJournal records a JournalGap if the Lease names a head that this journal does not
// have, which means that the journal was lost or restored from a backup. Nothing else has to be
// done, because the planner relies on the claims on the nodes.
func (c *controller) compareJournal() error {
	if c.compared {
		return nil
	}
	c.compared = true
	if recorded, found := c.lease.Recorded(); found {
		gap := &event.JournalGap{Lost: recorded.Journal != c.Journal.Info().ID, Journal: recorded.Journal, Sequence: recorded.Sequence, Head: recorded.Hash}
		hasHead := false
		if !gap.Lost {
			var err error
			if hasHead, err = c.Journal.Holds(recorded.Sequence, recorded.Hash); err != nil {
				return err
			}
		}
		if !hasHead {
			c.feed.SendFact(gap)
		}
	}
	c.lease.Record(func() lease.Head {
		info := c.Journal.Info()
		return lease.Head{Journal: info.ID, Sequence: info.Last, Hash: info.Head}
	})
	return nil
}

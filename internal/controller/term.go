package controller

import (
	"context"
	"sync"

	"github.com/rollbook/rollbook/executor"
	"github.com/rollbook/rollbook/informers"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/lease"
)

// term watches, decides and acts until ctx ends, and leaves nothing running.
func (c *controller) term(ctx context.Context) error {
	if err := c.compareJournal(); err != nil {
		return err
	}
	x, err := executor.New(c.Cluster, executor.Options{Namespace: c.Self.Namespace, Newest: c.engine.Newest, Leading: c.lease.Held, Report: c.feed.Send})
	if err != nil {
		return err
	}
	stopGates, err := c.startGates()
	if err != nil {
		return err
	}
	c.executor.Store(x)
	c.feed.SendFact(&event.Lease{Held: true})

	ctx, end := context.WithCancel(ctx)
	var beside sync.WaitGroup
	beside.Go(func() { c.mirror.Run(ctx) })
	// These must be known before the first node is cordoned.
	if c.await(ctx, "rollbook's own permissions", c.reviewRights) && c.await(ctx, "the API server's version and rollbook's own pod", c.reviewSurroundings) {
		beside.Go(func() { c.watchSurroundings(ctx) })
		beside.Go(func() { c.watchRights(ctx) })
		err = informers.Run(ctx, c.Cluster, informers.Options{JobNamespace: c.Self.Namespace}, c.feed.Send)
	}
	end()
	stopGates()
	x.Stop(grace)
	beside.Wait()

	// The next executor must not be handed this term's commands as if they were fresh.
	c.executor.Store(nil)
	c.feed.SendFact(&event.Lease{Held: false})
	select {
	case <-c.steppedDown:
	case <-c.feed.Done():
	}
	return err
}

// compareJournal records whether the Lease remembers more than the journal does.
// Nothing else follows from it: the claims on the nodes are the truth in any case.
func (c *controller) compareJournal() error {
	if c.compared {
		return nil
	}
	c.compared = true
	if recorded, found := c.lease.Recorded(); found {
		gap := &event.JournalGap{Lost: recorded.Journal != c.Journal.Info().ID, Journal: recorded.Journal, Sequence: recorded.Sequence, Head: recorded.Hash}
		held := false
		if !gap.Lost {
			var err error
			if held, err = c.Journal.Holds(recorded.Sequence, recorded.Hash); err != nil {
				return err
			}
		}
		if !held {
			c.feed.SendFact(gap)
		}
	}
	c.lease.Record(func() lease.Head {
		info := c.Journal.Info()
		return lease.Head{Journal: info.ID, Sequence: info.Last, Hash: info.Head}
	})
	return nil
}

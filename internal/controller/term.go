package controller

import (
	"context"
	"fmt"
	"sync"

	"github.com/rollbook/rollbook/executor"
	"github.com/rollbook/rollbook/informers"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/gates"
	"github.com/rollbook/rollbook/internal/lease"
	"github.com/rollbook/rollbook/internal/slim"
	"github.com/rollbook/rollbook/journal"
)

// term watches the cluster, decides and acts until ctx ends. Everything that it starts has stopped when it returns.
func (c *controller) term(ctx context.Context) error {
	if err := c.compareJournal(); err != nil {
		return err
	}
	if c.lease.TakeEtcdRestored() {
		c.feed.SendFact(&event.EtcdRestored{})
	}
	mayAct := func() bool { return c.lease.Held() && c.engine.UpToDate() }
	x, err := executor.New(c.Cluster, executor.Options{
		Namespace: c.Self.Namespace, Credentials: c.Credentials, Newest: c.engine.Newest, Leading: mayAct, Report: c.feed.Send,
	})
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
	background.Go(func() { c.responder.Run(ctx, mayAct) })
	// These must be known before the first node is cordoned.
	if c.retryUntilDone(ctx, "rollbook's own permissions", c.checkPermissions) && c.retryUntilDone(ctx, "the API server's version and rollbook's own pod", c.readEnvironment) {
		background.Go(func() { c.watchEnvironment(ctx) })
		background.Go(func() { c.watchPermissions(ctx) })
		err = informers.Run(ctx, c.Cluster, informers.Options{JobNamespace: c.Self.Namespace, BeforeList: x.Flush}, c.feed.Send)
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
// have, as after a loss or a restore, or if that head is garbled. Nothing else has to be
// done, because the planner relies on the claims on the nodes.
func (c *controller) compareJournal() error {
	if c.compared {
		return nil
	}
	c.compared = true
	if text, found := c.lease.Recorded(); found {
		gap, err := journalGap(c.Journal, text)
		if err != nil {
			return fmt.Errorf("cannot compare the journal with the head on the Lease %s/%s: %w", lease.Namespace, lease.Name, err)
		}
		if gap != nil {
			c.feed.SendFact(gap)
		}
	}
	c.lease.Record(func() lease.Head {
		info := c.Journal.Info()
		return lease.Head{Journal: info.ID, Sequence: info.Last, Hash: info.Head}
	})
	return nil
}

// journalGap returns nil if the journal has the head that the Lease's annotation names.
func journalGap(j *journal.Journal, annotation string) (*event.JournalGap, error) {
	head, valid := lease.ParseHead(annotation)
	if !valid {
		return &event.JournalGap{Garbled: true, Head: slim.Text(annotation)}, nil
	}
	gap := &event.JournalGap{Lost: head.Journal != j.Info().ID, Journal: head.Journal, Sequence: head.Sequence, Head: head.Hash}
	if gap.Lost {
		return gap, nil
	}
	if holds, err := j.Holds(head.Sequence, head.Hash); holds || err != nil {
		return nil, err
	}
	return gap, nil
}

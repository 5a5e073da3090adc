package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/witness"
)

// outcome is what one upgrader took to bring the fleet to a new driver.
type outcome struct {
	began time.Time
	// took ends when every node has the new driver Ready and no cordon.
	took, cordoned time.Duration
	requests       lab.Requests
	// cpu, journal and cost are rollbook's only. cost is what the witness saw.
	cpu     time.Duration
	journal string
	cost    witness.Cost
}

func (o outcome) seconds() float64     { return o.took.Seconds() }
func (o outcome) nodeSeconds() float64 { return o.cordoned.Seconds() }
func (o outcome) allRequests() float64 { return float64(len(o.requests)) }

func (o outcome) evictions() float64 {
	return float64(len(o.requests.Where(func(r lab.Request) bool { return r.Evicts() && r.Accepted() })))
}

func (o outcome) besidesEvictions() float64 {
	return float64(len(o.requests.Where(func(r lab.Request) bool { return !r.Evicts() })))
}

// roll gives the driver a new image, and times the upgrade. drive does the upgrade, or is nil if another process does.
func (f *fleet) roll(ctx context.Context, drive func(context.Context) error) (o outcome, err error) {
	v := f.tracker
	f.release++
	v.mu.Lock()
	v.cordonedTime = 0
	v.mu.Unlock()
	o.began = time.Now()
	if err := f.SetImage(ctx, driverNamespace, driverName, f.image()); err != nil {
		return o, err
	}
	if drive != nil {
		if err := drive(ctx); err != nil {
			return o, err
		}
	}
	image := f.image()
	err = v.await(ctx, func() bool {
		o.took, o.cordoned = time.Since(o.began), v.cordonedTime
		return v.serving[image] == len(f.nodes) && len(v.cordoned) == 0
	})
	return o, err
}

func (f *fleet) requestsSince(ctx context.Context, user lab.User, from time.Time) (lab.Requests, error) {
	requests, err := f.Requests(ctx, user)
	return requests.Where(func(r lab.Request) bool { return !r.Time.Before(from) }), err
}

// upgrader upgrades the fleet once: rollbook, the floor or the peer. The witness is already recording.
type upgrader func(ctx context.Context, w *witness.Witness) (outcome, error)

// measureRun measures one upgrader. The witness runs for all of them, so that its load is the same for each.
func (b *bench) measureRun(ctx context.Context, f *fleet, name string, run upgrader) (outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	w, err := witness.Start(ctx, f.Lab, witness.Options{})
	if err != nil {
		return outcome{}, err
	}
	defer w.Stop()
	o, err := run(ctx, w)
	if err != nil {
		return o, fmt.Errorf("%s on %d nodes: %w", name, len(f.nodes), err)
	}
	b.logf("%s: %.1f s, %.0f evictions, %.0f other requests, %.0f node-seconds cordoned", name, o.seconds(), o.evictions(), o.besidesEvictions(), o.nodeSeconds())
	return o, f.settle(ctx)
}

func (b *bench) floorOn(f *fleet) upgrader {
	return func(ctx context.Context, _ *witness.Witness) (outcome, error) {
		client, err := f.client(floorUser)
		if err != nil {
			return outcome{}, err
		}
		o, err := f.roll(ctx, func(ctx context.Context) error {
			return floor{client, f.tracker, f.image()}.roll(ctx, f.nodes, b.parallel)
		})
		if err == nil {
			o.requests, err = f.requestsSince(ctx, floorUser, o.began)
		}
		return o, err
	}
}

func (b *bench) peerOn(f *fleet, parallel int) upgrader {
	return func(ctx context.Context, _ *witness.Witness) (outcome, error) {
		p, err := b.startPeer(ctx, f, parallel)
		if err != nil {
			return outcome{}, err
		}
		defer p.kill()
		ctx, cancel := p.watched(ctx)
		defer cancel()
		o, err := f.roll(ctx, nil)
		if err == nil {
			o.requests, err = f.requestsSince(ctx, peerUser, o.began)
		}
		return o, err
	}
}

// startPeer returns once the peer has found every node up to date.
func (b *bench) startPeer(ctx context.Context, f *fleet, parallel int) (*process, error) {
	p, err := b.spawn(fmt.Sprintf("peer-%d", f.release), b.command(ctx, b.peer,
		"-kubeconfig", f.Kubeconfig(peerUser), "-namespace", driverNamespace, "-app", driverName, "-parallel", strconv.Itoa(parallel)))
	if err != nil {
		return nil, err
	}
	if err := p.untilLogged(ctx, "settled"); err != nil {
		p.kill()
		return nil, err
	}
	return p, nil
}

const rolloutManifest = `
apiVersion: rollbook.dev/v1alpha1
kind: NodeRollout
metadata: {name: driver}
spec:
  daemonSets: [{namespace: %s, names: [%s]}]
  maxParallel: %d
  maxUnavailable: 100%%
%s`

// rollbookOn runs the real binary on a new journal. afterwards may be nil.
func (b *bench) rollbookOn(f *fleet, parallel int, afterwards func(context.Context, *fleet, *controller) error) upgrader {
	return func(ctx context.Context, w *witness.Witness) (outcome, error) {
		if err := f.Apply(ctx, fmt.Appendf(nil, rolloutManifest, driverNamespace, driverName, parallel, f.moreSpec)); err != nil {
			return outcome{}, err
		}
		name := fmt.Sprintf("rollbook-%d-nodes-%d", len(f.nodes), f.release)
		journal := filepath.Join(b.dir, name)
		c, err := b.startController(ctx, name, journal, f.Kubeconfig(lab.Rollbook))
		if err != nil {
			return outcome{}, err
		}
		defer c.kill()
		o, err := f.rollWith(ctx, c)
		if err == nil && afterwards != nil {
			err = afterwards(ctx, f, c)
		}
		if err != nil {
			return o, err
		}
		seen, err := w.History(ctx)
		o.journal, o.cost = journal, seen.Cost()
		return o, errors.Join(err, c.stop(ctx), checkWitness(ctx, w, len(f.nodes)))
	}
}

// rollWith counts rollbook's requests and CPU time until its writes stop, because it writes its status and Events after the upgrade.
func (f *fleet) rollWith(ctx context.Context, c *controller) (o outcome, err error) {
	ctx, cancel := c.watched(ctx)
	defer cancel()
	complete := func(r client.Rollout) bool {
		return r.Phase == "Complete" && r.Nodes == len(f.nodes) && len(r.DaemonSets) == 1 && slices.Contains(r.DaemonSets[0].Images, f.image())
	}
	if err := c.untilRollout(ctx, complete); err != nil {
		return o, err
	}
	before, err := c.usage()
	if err != nil {
		return o, err
	}
	if o, err = f.roll(ctx, nil); err != nil {
		return o, err
	}
	if err := errors.Join(c.untilRollout(ctx, complete), f.settle(ctx)); err != nil {
		return o, err
	}
	// The status is written at most once a second.
	const quiet = 1200 * time.Millisecond
	for last := time.Now(); ; {
		if err := pause(ctx, time.Until(last.Add(quiet))); err != nil {
			return o, err
		}
		if o.requests, err = f.requestsSince(ctx, lab.Rollbook, o.began); err != nil {
			return o, err
		}
		writes := o.requests.Where(writesBesidesLease)
		if len(writes) == 0 || !writes[len(writes)-1].Time.After(last) {
			break
		}
		last = writes[len(writes)-1].Time
	}
	after, err := c.usage()
	o.cpu = after.cpu - before.cpu
	return o, err
}

func writesBesidesLease(r lab.Request) bool { return r.Writes() && r.Resource != "leases" }

func checkWitness(ctx context.Context, w *witness.Witness, nodes int) error {
	report, err := w.Report(ctx)
	switch {
	case err != nil:
		return err
	case report.Err() != nil:
		return fmt.Errorf("the witness found a violation: %w", report.Err())
	case len(report.Deleted) != nodes || len(report.Marks) > 0:
		return fmt.Errorf("the witness saw rollbook replace %d of %d drivers, and leave the marks %v", len(report.Deleted), nodes, report.Marks)
	}
	return nil
}

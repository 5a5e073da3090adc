package controller

import (
	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/gates"
)

// startGates lets the gates be asked until stop is called.
func (c *controller) startGates() (stop func(), err error) {
	p, err := gates.New(c.Cluster, gates.Options{Credentials: c.Credentials, Report: c.feed.Send})
	if err != nil {
		return nil, err
	}
	c.gates.Store(p)
	return func() {
		c.gates.Store(nil)
		p.Stop()
	}, nil
}

// syncGates waits for a synced view, before which the planner has not judged the questions of an earlier term.
func (c *controller) syncGates(out engine.Output) {
	if p := c.gates.Load(); p != nil && out.View.Synced() {
		p.Sync(out.GateChecks())
	}
}

package controller

import (
	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/gates"
)

// startGates starts the poller that asks the gates. stop ends it.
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

// syncGates does nothing until the view is synced. Before that, the planner has not
// reviewed the gate checks left over from an earlier term.
func (c *controller) syncGates(out engine.Output) {
	if p := c.gates.Load(); p != nil && out.View.Synced() {
		p.Sync(out.GateChecks())
	}
}

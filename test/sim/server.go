package sim

import (
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// serverPeriod is how often rollbook asks for the API server's version.
const serverPeriod = time.Minute

func (t *term) readServer() { t.reportOne(&event.Server{Version: t.Cluster.ServerVersion}) }

func (w *World) serverUpgraded() {
	w.tracef("cluster", "the API server has %s", w.Cluster.ServerVersion)
	if p := w.process; p != nil && p.term != nil {
		p.term.after(w.random.Between(0, serverPeriod), p.term.readServer)
	}
}

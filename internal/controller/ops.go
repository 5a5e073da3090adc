package controller

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/rollbook/rollbook/api"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// leadingView returns the view while this process holds the Lease, and else nil.
func (c *controller) leadingView() *state.State {
	// The state that was restored from the journal may still say that the previous process is leading.
	if view := c.view.Load(); c.lease.Held() && view.Leading && view.Sequence > c.restored {
		return view
	}
	return nil
}

// ready returns an error that says why rollbook is not making decisions, or nil if it is.
func (c *controller) ready() error {
	if other := c.lease.OtherHolder(); other != "" {
		return fmt.Errorf("the Lease is held by %.200q", other)
	}
	view := c.leadingView()
	if view == nil {
		return errors.New("the Lease is not held")
	}
	for i, kind := range event.Kinds[:event.RequiredKinds] {
		if !view.Views[i].Synced {
			return fmt.Errorf("the view of %s is not synced", kind)
		}
	}
	return nil
}

func (c *controller) opsHandler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", c.metrics.Handler())
	mux.Handle("/", api.NewOpsHandler(c.ready))
	return mux
}

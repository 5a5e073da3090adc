package controller

import (
	"context"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/apiserver"
	"github.com/rollbook/rollbook/internal/event"
)

const (
	// There is no watch for the API server's version or for a newly granted permission, so both are
	// polled. The shorter period applies while the version stalls a rollout.
	environmentPeriod = time.Minute
	stalledPeriod     = 2 * time.Second
)

// readEnvironment sends the engine the API server's version and, until that is known, where rollbook's own pod can run.
func (c *controller) readEnvironment(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, apiserver.RequestTimeout)
	defer cancel()
	server, err := apiserver.ReadVersion(ctx, c.client)
	if err != nil {
		return err
	}
	if server.Version != "" {
		c.feed.SendFact(server)
	}
	if c.Self.Name == "" || c.placementKnown {
		return nil
	}
	placement, err := apiserver.ReadOwnPlacement(ctx, c.client, c.Self)
	if err != nil {
		return err
	}
	c.feed.SendFact(placement)
	c.placementKnown = placement.Problem == ""
	return nil
}

func (c *controller) watchEnvironment(ctx context.Context) {
	for last := time.Now(); sleep(ctx, stalledPeriod); {
		stalled := slices.ContainsFunc(slices.Collect(c.view.Load().RolloutStatuses.All()), func(s *event.RolloutStatus) bool {
			return s.Reason.Code == event.AheadOfServer
		})
		if (stalled || time.Since(last) >= environmentPeriod) && c.readEnvironment(ctx) == nil {
			last = time.Now()
		}
	}
}

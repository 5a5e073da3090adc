package controller

import (
	"context"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/apiserver"
	"github.com/rollbook/rollbook/internal/event"
)

const (
	// No watch tells of the API server's version or of a right that was granted, so both are asked for again
	// at this period, and at the shorter one while the version stalls a rollout.
	surroundingsPeriod = time.Minute
	stalledPeriod      = 2 * time.Second
)

// reviewSurroundings tells the engine the API server's version and, unless that is known, where rollbook's own pod can run.
func (c *controller) reviewSurroundings(ctx context.Context) error {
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

func (c *controller) watchSurroundings(ctx context.Context) {
	for last := time.Now(); pause(ctx, stalledPeriod); {
		stalled := slices.ContainsFunc(slices.Collect(c.view.Load().RolloutStatuses.All()), func(s *event.RolloutStatus) bool {
			return s.Reason.Code == event.AheadOfServer
		})
		if (stalled || time.Since(last) >= surroundingsPeriod) && c.reviewSurroundings(ctx) == nil {
			last = time.Now()
		}
	}
}

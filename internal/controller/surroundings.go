package controller

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/slim"
)

const (
	// No watch tells of the API server's version or of a right that was granted, so both are asked for again
	// at this period, and at the shorter one while the version stalls a rollout.
	surroundingsPeriod = time.Minute
	stalledPeriod      = 2 * time.Second
)

// reviewSurroundings tells the engine the API server's version and, unless that is known, where rollbook's own pod can run.
func (c *controller) reviewSurroundings(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	server, err := readServer(ctx, c.client)
	if err != nil {
		return err
	}
	if server.Version != "" {
		c.feed.tell(server)
	}
	if c.Self.Name == "" || c.placementKnown {
		return nil
	}
	placement, err := readOwnPlacement(ctx, c.client, c.Self)
	if err != nil {
		return err
	}
	c.feed.tell(placement)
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

// readServer returns no version where the cluster keeps that to itself.
func readServer(ctx context.Context, client kubernetes.Interface) (*event.Server, error) {
	body, err := client.Discovery().RESTClient().Get().AbsPath("/version").DoRaw(ctx)
	if err != nil && !refused(err) {
		return nil, err
	}
	var info version.Info
	if err != nil || json.Unmarshal(body, &info) != nil {
		return &event.Server{}, nil //nolint:nilerr // rollbook goes on without the version, as it does without any optional right.
	}
	return &event.Server{Version: slim.Text(info.GitVersion)}, nil
}

// refused tells an answer that stands from one of an API server that is starting, or in trouble.
func refused(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) }

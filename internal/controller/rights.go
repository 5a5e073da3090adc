package controller

import (
	"context"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/internal/apiserver"
	"github.com/rollbook/rollbook/internal/event"
)

// rightsPeriod is how often rights are reviewed while one is missing or in doubt.
const rightsPeriod = 2 * time.Second

// await repeats a review until it succeeds, and reports false if ctx ends first.
func (c *controller) await(ctx context.Context, subject string, review func(context.Context) error) bool {
	for logged := false; ; logged = true {
		err := review(ctx)
		if err == nil {
			return true
		}
		if !logged && ctx.Err() == nil {
			c.Log.Warn("cannot review "+subject+"; still trying", "error", err)
		}
		if !pause(ctx, rightsPeriod/4) {
			return false
		}
	}
}

// watchRights sends no request while all is well.
func (c *controller) watchRights(ctx context.Context) {
	for pause(ctx, rightsPeriod) {
		view := c.view.Load()
		doubt := len(view.Missing) > 0
		for o := range view.Commands() {
			doubt = doubt || o.Result != nil && o.Result.Status == http.StatusForbidden
		}
		if doubt {
			// The next period tries again.
			_ = c.reviewRights(ctx)
		}
	}
}

func (c *controller) reviewRights(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, apiserver.RequestTimeout)
	defer cancel()
	rights := append(event.RightsToAct[:], event.RightToEvict)
	allowed := make([]bool, len(rights))
	var reviews errgroup.Group
	for i, right := range rights {
		reviews.Go(func() error {
			asked := &authorizationv1.ResourceAttributes{Verb: right.Verb}
			asked.Resource, asked.Subresource, _ = strings.Cut(right.Resource, "/")
			asked.Resource, asked.Group, _ = strings.Cut(asked.Resource, ".")
			review, err := c.client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx,
				&authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: asked}},
				metav1.CreateOptions{})
			allowed[i] = err == nil && review.Status.Allowed
			return err
		})
	}
	if err := reviews.Wait(); err != nil {
		return err
	}
	fact := &event.Rights{}
	for i, right := range rights {
		if !allowed[i] {
			fact.Missing = append(fact.Missing, right)
		}
	}
	c.feed.SendFact(fact)
	return nil
}

// pause waits, and reports false if ctx ends first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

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

// permissionsPeriod is how often the permissions are checked while one is missing or a request was forbidden.
const permissionsPeriod = 2 * time.Second

// retryUntilDone repeats a check until it succeeds. It returns false if ctx ends first.
func (c *controller) retryUntilDone(ctx context.Context, subject string, review func(context.Context) error) bool {
	for logged := false; ; logged = true {
		err := review(ctx)
		if err == nil {
			return true
		}
		if !logged && ctx.Err() == nil {
			c.Log.Warn("cannot review "+subject+"; still trying", "error", err)
		}
		if !sleep(ctx, permissionsPeriod/4) {
			return false
		}
	}
}

// watchPermissions checks the permissions again while one is missing or a
// command got a 403. Otherwise it sends no request.
func (c *controller) watchPermissions(ctx context.Context) {
	for sleep(ctx, permissionsPeriod) {
		view := c.view.Load()
		recheck := len(view.Missing) > 0
		for o := range view.Commands() {
			recheck = recheck || o.Result != nil && o.Result.Status == http.StatusForbidden
		}
		if recheck {
			// The next period tries again.
			_ = c.checkPermissions(ctx)
		}
	}
}

func (c *controller) checkPermissions(ctx context.Context) error {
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

// sleep waits for d. It returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

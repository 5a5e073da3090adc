package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/informers"
	"github.com/rollbook/rollbook/internal/apiserver"
	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/feed"
	"github.com/rollbook/rollbook/internal/state"
)

// snapshot returns the cluster as the controller would see it. The engine is
// never told that it holds the Lease, so it decides nothing.
func snapshot(ctx context.Context, client *apiserver.Client, resourceClaims bool, podAnnotations []string, note func(string)) (*state.State, error) {
	without := []event.Kind{event.CreateFailures, event.Jobs}
	if !resourceClaims {
		without = append(without, event.ResourceClaims)
	}
	probing, cancel := context.WithTimeout(ctx, apiserver.RequestTimeout)
	defer cancel()
	switch _, err := client.Rollouts.List(probing, metav1.ListOptions{Limit: 1}); {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case apierrors.IsForbidden(err):
		note("you may not list " + string(event.Rollouts) + ", so the plan cannot show a conflict with a live rollout")
		fallthrough
	case apierrors.IsNotFound(err):
		without = append(without, event.Rollouts)
	case err != nil:
		return nil, apiserver.Explain(client.Config.Host, err)
	}

	listed := errors.New("listed")
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	s := state.New()
	f := feed.Start(engine.New(s, engine.Discard{}), func(out engine.Output) {
		if done, err := allListed(out.State, without, client.Config.Host); err != nil {
			end(err)
		} else if done {
			end(listed)
		}
	}, func() { end(nil) })
	f.SendFact(&event.Started{})
	if err := errors.Join(informers.Run(ctx, client.Config, informers.Options{Without: without, PodAnnotations: podAnnotations}, f.Send), f.Close()); err != nil {
		return nil, err
	}
	if cause := context.Cause(ctx); !errors.Is(cause, listed) {
		return nil, cause
	}
	if s.View(event.ResourceClaims).Forbidden {
		note("you may not list and watch " + string(event.ResourceClaims) + ", so every pod with a claim counts as matching drain.only.claimDrivers")
	}
	s.Leading = true
	for i, kind := range event.Kinds {
		s.Views[i] = event.View{Kind: kind, Synced: true, Annotations: s.Views[i].Annotations}
	}
	return s, nil
}

// allListed reports whether every kind has been listed. After a 403 it still waits for the
// other kinds, so that its error names all missing permissions at once.
func allListed(s *state.State, without []event.Kind, server string) (done bool, err error) {
	var refused []string
	done = true
	for _, kind := range event.Kinds {
		switch view := s.View(kind); {
		case view.Synced || slices.Contains(without, kind) || view.Forbidden && !kind.Required():
		case view.Forbidden:
			refused = append(refused, string(kind))
		case view.Kind != "":
			return false, apiserver.Unreachable{Server: server, Cause: fmt.Errorf("list %s: %s", kind, view.Detail)}
		default:
			done = false
		}
	}
	if done && len(refused) > 0 {
		return false, fmt.Errorf("a plan needs list and watch across the cluster, which you lack for %s; ask for a ClusterRole that has them", strings.Join(refused, ", "))
	}
	return done, nil
}

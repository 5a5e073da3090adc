package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/rollbook/rollbook/informers"
	"github.com/rollbook/rollbook/internal/apiserver"
	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/feed"
	"github.com/rollbook/rollbook/internal/slim"
	"github.com/rollbook/rollbook/internal/state"
)

// snapshot returns the cluster as the controller would see it. The engine is
// never told that it holds the Lease, so it decides nothing. hidden are the kinds of rollbook's budgets
// and requests that the cluster has and the caller may not read.
func snapshot(ctx context.Context, client *apiserver.Client, resourceClaims bool, podAnnotations []string, note func(string)) (_ *state.State, hidden []event.Kind, _ error) {
	without := []event.Kind{event.CreateFailures, event.Jobs}
	if !resourceClaims {
		without = append(without, event.ResourceClaims)
	}
	probing, cancel := context.WithTimeout(ctx, apiserver.RequestTimeout)
	defer cancel()
	switch _, err := client.Rollouts.List(probing, metav1.ListOptions{Limit: 1}); {
	case ctx.Err() != nil:
		return nil, nil, ctx.Err()
	case apierrors.IsForbidden(err):
		note("you may not list " + string(event.Rollouts) + ", so the plan cannot show a conflict with a live rollout")
		fallthrough
	case apierrors.IsNotFound(err):
		without = append(without, event.Rollouts)
	case err != nil:
		return nil, nil, apiserver.Explain(client.Config.Host, err)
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
		return nil, nil, err
	}
	if cause := context.Cause(ctx); !errors.Is(cause, listed) {
		return nil, nil, cause
	}
	if s.View(event.ResourceClaims).Forbidden {
		note("you may not list and watch " + string(event.ResourceClaims) + ", so every pod with a claim counts as matching drain.only.claimDrivers")
	}
	s.Leading = true
	for i, kind := range event.Kinds {
		view := s.Views[i]
		if resource, optional := optionalResources[kind]; optional && view.Forbidden {
			if view.NotServed = !mayBeServed(client, resource); !view.NotServed {
				hidden = append(hidden, kind)
			}
		}
		s.Views[i] = event.View{Kind: kind, Synced: true, Annotations: view.Annotations, NotServed: view.NotServed}
	}
	return s, hidden, nil
}

var optionalResources = map[event.Kind]schema.GroupVersionResource{
	event.NodeBudgets: slim.NodeBudgetResource, event.NodeMaintenances: slim.NodeMaintenanceResource,
}

// mayBeServed asks discovery, because a list is refused with 403 whether or not the cluster has the kind.
func mayBeServed(client *apiserver.Client, resource schema.GroupVersionResource) bool {
	served, err := client.Discovery().ServerResourcesForGroupVersion(resource.GroupVersion().String())
	if err != nil {
		return !apierrors.IsNotFound(err)
	}
	return slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Resource })
}

// noteHidden says what the plans of these rollouts leave out, because the caller may not read it.
func noteHidden(s *state.State, hidden []event.Kind, rollouts []string, note func(string)) {
	if slices.Contains(hidden, event.NodeBudgets) {
		note("you may not list and watch " + string(event.NodeBudgets) + ", so the plan leaves out the cluster's NodeBudgets")
	}
	servesRequests := func(name string) bool {
		m := s.Rollout(name).Spec.Maintenance
		return m != nil && m.NodeMaintenance
	}
	if slices.Contains(hidden, event.NodeMaintenances) && slices.ContainsFunc(rollouts, servesRequests) {
		note("you may not list and watch " + string(event.NodeMaintenances) + ", so the plan leaves out the nodes that they ask for")
	}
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

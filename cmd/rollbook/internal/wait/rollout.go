package wait

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/internal/refusal"
)

// pollEvery is the pause between two reads. A watch could not take their place:
// the verdict needs the DaemonSets as they are after the status was read.
const pollEvery = 500 * time.Millisecond

// Rollout follows a NodeRollout's status and shows each Sight, until one has an
// Outcome. Once the cluster has answered, it outlasts an outage, and a refusal for a while.
func Rollout(ctx context.Context, cfg *rest.Config, name string, goal Goal, show func(Sight)) error {
	c, err := newCluster(cfg)
	if err != nil {
		return err
	}
	f := follower{cluster: c, name: name, goal: goal}
	return follow(ctx, f.look, show)
}

func follow(ctx context.Context, look func(context.Context) (Sight, error), show func(Sight)) error {
	var last Sight
	var refusals refusal.Series
	for answered := false; ; answered = true {
		sight, err := look(ctx)
		_, lasting := errors.AsType[lastingError](err)
		lasting = refusals.Lasts(apierrors.IsForbidden(err)) || lasting
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			last = sight
		case lasting || !answered:
			return err
		default:
			last.Message = "still trying: " + err.Error()
		}
		if show(last); last.Outcome != "" {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollEvery):
		}
	}
}

type follower struct {
	*cluster
	name string
	goal Goal
	// started is set by the first look, and hosts are the nodes that had the rollout's pods then.
	started bool
	hosts   []string
}

func (f *follower) look(ctx context.Context) (Sight, error) {
	r, err := f.rollout(ctx, f.name)
	if err != nil {
		return Sight{}, err
	}
	if r == nil && f.started {
		return Sight{}, lastingError{fmt.Errorf("rollout %s was deleted during the wait", f.name)}
	}
	if r == nil {
		return Sight{}, f.noSuchRollout(ctx, f.name)
	}
	var live []appsv1.DaemonSet
	// The first look reads them in any case, so that a missing right shows at once and not at the end.
	if !f.started || ends(r.Status.Phase) {
		if live, err = f.daemonSets(ctx, r.Spec.DaemonSets); err != nil {
			return Sight{}, err
		}
	}
	sight := f.goal.judgeStatus(r, live)
	switch {
	case sight.Outcome != "":
		sight.Vanished = f.vanished(ctx, f.hosts)
	case !f.started:
		f.started, f.hosts = true, f.hostsOf(ctx, live)
	}
	return sight, nil
}

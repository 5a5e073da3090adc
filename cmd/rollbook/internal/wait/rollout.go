package wait

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/internal/refusal"
)

// pollEvery is the pause between two reads. A watch would not do, because
// the DaemonSets have to be read after the status.
const pollEvery = 500 * time.Millisecond

// Rollout follows a NodeRollout's status and shows each Report, until one has an Outcome. Once the cluster
// has answered, it retries through any outage, and through a 403 for a limited time.
func Rollout(ctx context.Context, cfg *rest.Config, name string, goal Goal, show func(Report)) error {
	c, err := newCluster(cfg)
	if err != nil {
		return err
	}
	f := follower{cluster: c, name: name, goal: goal}
	return follow(ctx, f.look, show)
}

func follow(ctx context.Context, look func(context.Context) (Report, error), show func(Report)) error {
	var last Report
	var refusals refusal.Series
	for answered := false; ; answered = true {
		report, err := look(ctx)
		_, permanent := errors.AsType[permanentError](err)
		permanent = refusals.Lasts(apierrors.IsForbidden(err)) || permanent
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			last = report
		case permanent || !answered:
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
	hosts   sets.Set[string]
}

func (f *follower) look(ctx context.Context) (Report, error) {
	r, err := f.rollout(ctx, f.name)
	if err != nil {
		return Report{}, err
	}
	if r == nil && f.started {
		return Report{}, permanentError{fmt.Errorf("rollout %s was deleted during the wait", f.name)}
	}
	if r == nil {
		return Report{}, f.noSuchRollout(ctx, f.name)
	}
	var live []appsv1.DaemonSet
	// The first look always reads the DaemonSets, so that a missing permission is reported at once and not at the end.
	if !f.started || isFinal(r.Status.Phase) {
		if live, err = f.daemonSets(ctx, r.Spec.DaemonSets); err != nil {
			return Report{}, err
		}
	}
	report := f.goal.evaluateStatus(r, live)
	switch {
	case report.Outcome != "":
		report.Vanished = f.vanished(ctx, f.hosts)
	case !f.started:
		f.started, f.hosts = true, f.hostsOf(ctx, live)
	}
	return report, nil
}

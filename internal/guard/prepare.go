package guard

import (
	"context"
	"errors"
	"net/http"

	"github.com/rollbook/rollbook/internal/event"
)

// The commands in this file come before a node is claimed, so no claim can guard them. They read the rollout instead.

// Pulls is the API request that makes a pull pod. The comment on Cluster applies to it too.
type Pulls interface {
	// CreatePullPod returns ErrTemplateChanged if the request's DaemonSet or Job no longer has its template.
	CreatePullPod(ctx context.Context, pod event.Ref, rollout RolloutCopy, node event.Ref, request event.PullRequest) error
}

// ErrTemplateChanged means that a pull pod was not created, because it would have had other images than were decided on.
var ErrTemplateChanged = errors.New("the template has changed")

// createPullPod needs no guard against landing twice or late: the pod has a fixed name, runs nothing, and is deleted once it is seen.
func (t *Task) createPullPod(ctx context.Context) (event.Outcome, error) {
	c := t.Command
	r, found, err := t.readOwnRollout(ctx)
	if err != nil || !found || r.Rollout.Deleting {
		return event.PremiseFalse, err
	}
	switch err := t.Pulls.CreatePullPod(ctx, c.Object, r, c.Node, *c.Pull); {
	case errors.Is(err, ErrTemplateChanged):
		return event.PremiseFalse, nil
	case httpStatus(err) == http.StatusConflict:
		return event.AlreadyDone, nil
	default:
		return event.Done, err
	}
}

func (t *Task) deletePullPod(ctx context.Context) (event.Outcome, error) {
	err := t.Cluster.DeletePod(ctx, t.Command.Object)
	if isNotFound(err) || httpStatus(err) == http.StatusConflict {
		return event.AlreadyDone, nil
	}
	return event.Done, err
}

// mayPrepare reports whether the rollout, as it is now, lets a prepare.job begin.
func (t *Task) mayPrepare(ctx context.Context) (bool, error) {
	r, found, err := t.readOwnRollout(ctx)
	return found && !r.Rollout.Deleting && !r.Rollout.Spec.Paused && r.Rollout.Spec.PrepareJob() != "", err
}

// checkClaim finds out, without touching the node, whether the API server would let the rollout claim it.
func (t *Task) checkClaim(ctx context.Context) (event.Outcome, error) {
	node, found, err := t.readNode(ctx)
	if err != nil || !found {
		return event.PremiseFalse, err
	}
	c, marks := t.Command, node.Node.Marks
	holder := event.Holder{Rollout: c.Object.Name, UID: c.Object.UID, State: event.StateClaimed, Mode: event.Replace, Rules: event.CurrentRules}
	marks.Claim, marks.State = &event.Claim{ID: c.ID, Cordon: event.CordonNone}, event.StateClaimed
	marks.ScaleDownGuards = event.ScaleDownGuards{ClusterAutoscaler: true, Karpenter: true}
	if c.Cordoned {
		marks.Cordoned, marks.Claim.Cordon, holder.Mode = true, event.CordonOurs, event.Drain
	}
	marks.Claim.Holders = []event.Holder{holder}
	_, err = t.Cluster.DryRunPatch(ctx, node, marks)
	return event.Done, err
}

func (t *Task) readOwnRollout(ctx context.Context) (r RolloutCopy, found bool, err error) {
	return t.readRollout(ctx, event.Ref{Name: t.Command.Rollout, UID: t.Command.Holder})
}

package control

import (
	"context"
	"fmt"
	"slices"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/wording"
)

// Promote approves the present wave of the present target.
func Promote(ctx context.Context, c *Caller, name string) (Result, error) {
	// Only the target and the wave that were current at the first read are
	// approved. If either changes during a retry, nothing is.
	var asked *v1alpha1.NodeRolloutStatus
	var soaking bool
	decide := func(r *v1alpha1.NodeRollout) (change, error) {
		if !slices.ContainsFunc(r.Spec.Waves, isManual) {
			return change{}, fmt.Errorf("nothing waits for a promote: rollout %s has no wave with approval: Manual", name)
		}
		_, behind, err := c.readDaemonSets(ctx, r)
		if err != nil {
			return change{}, err
		}
		if behind != "" {
			return change{}, fmt.Errorf("nothing of the live target waits for a promote: %s; if this lasts, check that the controller runs", behind)
		}
		if asked == nil {
			asked = &r.Status
		}
		if r.Status.Target != asked.Target || r.Status.Wave != asked.Wave {
			return change{}, fmt.Errorf("rollout %s has moved on meanwhile, so nothing was promoted. %s", name, describeStatus(r))
		}
		soaking = r.Status.Reason == string(event.Soaking)
		return change{annotation: v1alpha1.Promote, request: v1alpha1.Request{Target: r.Status.Target, Wave: r.Status.Wave}}, checkPromotable(r)
	}
	done, err := retryOnStatus(ctx, func() (Result, error) { return c.update(ctx, name, event.Promote, decide) })
	done.Message = fmt.Sprintf("promoted wave %s of rollout %s, for target %s", done.Wave, name, done.Target)
	done.Message += wording.If(soaking, "; the next wave starts when the soak is over")
	return done, err
}

func isManual(w v1alpha1.Wave) bool { return w.Approval == v1alpha1.ApprovalManual }

func checkPromotable(r *v1alpha1.NodeRollout) error {
	status := r.Status
	manual := slices.ContainsFunc(r.Spec.Waves, func(w v1alpha1.Wave) bool { return w.Name == status.Wave && isManual(w) })
	soaking := status.Reason == string(event.Soaking)
	switch {
	case manual && (soaking || status.Reason == string(event.AwaitingApproval)):
		return nil
	case soaking:
		return fmt.Errorf("nothing waits for a promote: wave %s of rollout %s needs no approval, and a promote skips no soak. %s", status.Wave, r.Name, status.Message)
	}
	refusal := fmt.Errorf("nothing waits for a promote in rollout %s. %s", r.Name, describeStatus(r))
	resumed := status.Phase == string(event.Aborted) && abortedTarget(r) == "" || status.ObservedGeneration != r.Generation
	if manual && (status.Phase == string(event.Progressing) || resumed) {
		return statusMayChange{refusal}
	}
	return refusal
}

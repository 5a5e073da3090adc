package mirror

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/state"
)

// statusWriter keeps the statuses up to date for one term of the Lease.
type statusWriter struct {
	mirror  *Mirror
	copies  map[event.UID]*copyOfStatus
	trouble trouble
}

func (m *Mirror) writeStatuses(ctx context.Context, ended <-chan struct{}) {
	w := statusWriter{mirror: m, trouble: trouble{
		log: m.log, what: "the status of rollouts", needs: event.Right{Verb: "patch", Resource: string(event.Rollouts) + "/status"},
	}}
	for {
		var later <-chan time.Time
		if next := w.pass(ctx, false); !next.IsZero() {
			later = time.After(time.Until(next))
		}
		select {
		case <-m.statusDue:
		case <-later:
		case <-ended:
			w.pass(ctx, true)
			return
		}
	}
}

// pass writes the statuses that are due, and returns when the next one is, if any waits.
func (w *statusWriter) pass(ctx context.Context, flush bool) (next time.Time) {
	view, heads := w.mirror.latest()
	if !view.Leading {
		return next
	}
	copies := make(map[event.UID]*copyOfStatus, len(w.copies))
	for rollout := range view.Rollouts.All() {
		standing := query.RolloutStatus(view, rollout.Name)
		if standing == nil {
			continue
		}
		c, head := w.copies[rollout.UID], heads[rollout.UID]
		if c == nil {
			c = new(copyOfStatus)
		}
		copies[rollout.UID] = c
		if at, waits := c.due(view.Sequence, standing, head); waits && (flush || !time.Now().Before(at)) {
			w.update(ctx, c, view, standing, head)
		}
		if at, waits := c.due(view.Sequence, standing, head); waits && (next.IsZero() || at.Before(next)) {
			next = at
		}
	}
	w.copies = copies
	return next
}

func (w *statusWriter) update(ctx context.Context, c *copyOfStatus, view *state.State, standing *event.RolloutStatus, head string) {
	summary, err := query.Rollout(view, standing.Rollout)
	status := statusOf(summary, standing, head, c.written.Conditions)
	if err == nil && c.differs(status) {
		if err = w.send(ctx, standing, status); err == nil && w.othersPass(c) {
			w.trouble.passed()
		}
	}
	if err == nil {
		*c = copyOfStatus{written: status, standing: standing, sequence: view.Sequence, checked: time.Now()}
		return
	}
	c.checked = time.Now()
	c.failures++
	// A rollout that was just deleted or replaced refuses once, before the view shows it.
	overtaken := c.failures == 1 && (apierrors.IsNotFound(err) || apierrors.IsInvalid(err))
	if !overtaken && ctx.Err() == nil {
		w.trouble.failed(err, view.Process.User)
	}
}

func (w *statusWriter) othersPass(this *copyOfStatus) bool {
	for _, c := range w.copies {
		if c != this && c.failures > 0 {
			return false
		}
	}
	return true
}

func (w *statusWriter) send(ctx context.Context, standing *event.RolloutStatus, status v1alpha1.NodeRolloutStatus) error {
	patch, err := statusPatch(standing.UID, status)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err = w.mirror.rollouts.Patch(ctx, standing.Rollout, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: component}, "status")
	return err
}

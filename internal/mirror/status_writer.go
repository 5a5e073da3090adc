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
	mirror   *Mirror
	caches   map[event.UID]*statusCache
	failures failureLog
}

func (m *Mirror) writeStatuses(ctx context.Context, ended <-chan struct{}) {
	w := statusWriter{mirror: m, failures: failureLog{
		log: m.log, what: "the status of rollouts", needs: event.Right{Verb: "patch", Resource: string(event.Rollouts) + "/status"},
	}}
	for {
		var later <-chan time.Time
		if next := w.writeDue(ctx, false); !next.IsZero() {
			later = time.After(time.Until(next))
		}
		select {
		case <-m.statusDue:
		case <-later:
		case <-ended:
			w.writeDue(ctx, true)
			return
		}
	}
}

// writeDue writes the statuses that are due. It returns when the next one is due, or the zero time if none is waiting.
func (w *statusWriter) writeDue(ctx context.Context, flush bool) (next time.Time) {
	if w.mirror.relisted.Swap(false) {
		for _, c := range w.caches {
			// The conditions stay for their transition times.
			*c = statusCache{written: v1alpha1.NodeRolloutStatus{Conditions: c.written.Conditions}}
		}
	}
	view, heads := w.mirror.latest()
	if !view.Leading {
		return next
	}
	caches := make(map[event.UID]*statusCache, len(w.caches))
	for rollout := range view.Rollouts.All() {
		decided := query.RolloutStatus(view, rollout.Name)
		if decided == nil {
			continue
		}
		c, head := w.caches[rollout.UID], heads[rollout.UID]
		if c == nil {
			c = new(statusCache)
		}
		caches[rollout.UID] = c
		if at, waits := c.due(view.Sequence, decided, head); waits && (flush || !time.Now().Before(at)) {
			w.update(ctx, c, view, decided, head)
		}
		if at, waits := c.due(view.Sequence, decided, head); waits && (next.IsZero() || at.Before(next)) {
			next = at
		}
	}
	w.caches = caches
	return next
}

func (w *statusWriter) update(ctx context.Context, c *statusCache, view *state.State, decided *event.RolloutStatus, head string) {
	summary, err := query.Rollout(view.ReadAt(event.TimeOf(time.Now())), decided.Rollout)
	status := statusOf(summary, decided, head, c.written.Conditions)
	status.MoreFailed = moreFailed(view, decided.Rollout, len(status.Failed))
	if err == nil && c.differs(status) {
		if err = w.send(ctx, decided, status); err == nil && w.othersSucceed(c) {
			w.failures.succeeded()
		}
	}
	if err == nil {
		*c = statusCache{written: status, decided: decided, sequence: view.Sequence, checked: time.Now()}
		return
	}
	c.checked = time.Now()
	c.failures++
	// The write fails once for a rollout that was just deleted or replaced, until the informer reports that.
	deleted := c.failures == 1 && (apierrors.IsNotFound(err) || apierrors.IsInvalid(err))
	if !deleted && ctx.Err() == nil {
		w.failures.failed(err, view.Process.User)
	}
}

func (w *statusWriter) othersSucceed(this *statusCache) bool {
	for _, c := range w.caches {
		if c != this && c.failures > 0 {
			return false
		}
	}
	return true
}

func (w *statusWriter) send(ctx context.Context, decided *event.RolloutStatus, status v1alpha1.NodeRolloutStatus) error {
	patch, err := statusPatch(decided.UID, status)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err = w.mirror.client.Rollouts.Patch(ctx, decided.Rollout, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: component}, "status")
	return err
}

package mirror

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/state"
)

// budgetWriter keeps the statuses of the NodeBudgets up to date for one term of the Lease.
type budgetWriter struct {
	mirror *Mirror
	// written has the statuses that the API server is known to have.
	written  map[event.UID]v1alpha1.NodeBudgetStatus
	failures failureLog
	// failedRounds counts the rounds since the last in which every write succeeded.
	failedRounds int
}

func (m *Mirror) newBudgetWriter() *budgetWriter {
	return &budgetWriter{mirror: m, written: map[event.UID]v1alpha1.NodeBudgetStatus{}, failures: failureLog{
		log: m.log, what: "the status of NodeBudgets", needs: event.Right{Verb: "patch", Resource: string(event.NodeBudgets) + "/status"},
	}}
}

// writeBudgets looks at the budgets after a change, and then rests. A cluster that changes all the time gets one round each countsEvery.
func (m *Mirror) writeBudgets(ctx context.Context, ended <-chan struct{}) {
	w := m.newBudgetWriter()
	defer w.writeChanged(ctx)
	for {
		if w.writeChanged(ctx) {
			w.failedRounds = 0
		} else {
			w.failedRounds++
		}
		select {
		case <-time.After(max(countsEvery, backoff(w.failedRounds+1))):
		case <-ended:
			return
		}
		if w.failedRounds > 0 {
			continue
		}
		select {
		case <-m.budgetsDue:
		case <-ended:
			return
		}
	}
}

// writeChanged writes the statuses that differ. It returns false if one has to be tried again.
func (w *budgetWriter) writeChanged(ctx context.Context) bool {
	if w.mirror.budgetsRelisted.Swap(false) {
		clear(w.written)
	}
	// Until the nodes are listed, every budget would seem to select none.
	view, _ := w.mirror.latest()
	if !view.Synced() || !view.View(event.NodeBudgets).Synced {
		return true
	}
	present, succeeded := map[event.UID]bool{}, true
	for b := range view.NodeBudgets.All() {
		present[b.UID] = true
		status := budgetStatusOf(view, b)
		if w.written[b.UID] == status {
			continue
		}
		// A request that fails may have been applied.
		delete(w.written, b.UID)
		err := w.send(ctx, b.Ref, status)
		if err == nil {
			w.written[b.UID] = status
			continue
		}
		succeeded = false
		// The write fails once for a budget that was just deleted or replaced, until the informer reports that.
		thisBudget := apierrors.IsNotFound(err) || apierrors.IsInvalid(err)
		if ctx.Err() == nil && (!thisBudget || w.failedRounds > 0) {
			w.failures.failed(err, view.Process.User)
		}
		if !thisBudget {
			// The others would get the same answer.
			return false
		}
	}
	maps.DeleteFunc(w.written, func(uid event.UID, _ v1alpha1.NodeBudgetStatus) bool { return !present[uid] })
	if succeeded && len(present) > 0 {
		w.failures.succeeded()
	}
	return succeeded
}

func budgetStatusOf(view *state.State, b *event.NodeBudget) v1alpha1.NodeBudgetStatus {
	use := query.DescribeBudget(view, b)
	return v1alpha1.NodeBudgetStatus{
		ObservedGeneration: b.Generation, Nodes: int32(use.Nodes), Unavailable: int32(use.Unavailable), Allowed: int32(use.Allowed),
		Reason: use.Reason, Message: printable.Clip(use.Message, maxMessage),
	}
}

// send sets the status. It fails on a newer budget of the same name.
func (w *budgetWriter) send(ctx context.Context, budget event.Ref, status v1alpha1.NodeBudgetStatus) error {
	// Strings and numbers always encode.
	uid, _ := json.Marshal(budget.UID)
	value, _ := json.Marshal(status)
	patch, err := json.Marshal([]operation{{"test", "/metadata/uid", uid}, {"add", "/status", value}})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err = w.mirror.budgets.Patch(ctx, budget.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: component}, "status")
	return err
}

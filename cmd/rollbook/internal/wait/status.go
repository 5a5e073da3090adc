package wait

import (
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/cmd/rollbook/internal/live"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/slim"
)

// evaluateStatus evaluates a NodeRollout. sets are its DaemonSets, which were read
// after it. They are needed only if its phase can end the wait.
func (g Goal) evaluateStatus(r *v1alpha1.NodeRollout, sets []appsv1.DaemonSet) Report {
	s := g.evaluate(live.Rollout(r, sets), staleness(r, sets))
	s.reliance = always
	return s
}

// staleness says why the status is not about the current spec and templates, or returns nothing if it is.
func staleness(r *v1alpha1.NodeRollout, sets []appsv1.DaemonSet) string {
	switch {
	case r.Status.Phase == "":
		return "rollbook has written no status yet; if this lasts, check that the controller runs"
	case r.Status.ObservedGeneration != r.Generation:
		return fmt.Sprintf("rollbook has not yet seen generation %d of the rollout", r.Generation)
	case !isFinal(r.Status.Phase):
		return ""
	case r.Status.Phase == string(event.Aborted) && !metav1.HasAnnotation(r.ObjectMeta, v1alpha1.Abort):
		return "rollbook has not yet seen the resume"
	case r.Status.Phase == string(event.Halted) && retryPending(r):
		return "rollbook has not yet seen the retry"
	}
	return live.Behind(r, sets)
}

// retryPendingLimit is how long a retry can count as pending. There has to be a limit, because
// the annotation's time and the status's time come from different clocks.
const retryPendingLimit = 30 * time.Second

// retryPending reports whether a retry was just requested and is not in the
// status yet. A retry does not change the rollout's generation.
func retryPending(r *v1alpha1.NodeRollout) bool {
	note, last := slim.Request(r.Annotations[v1alpha1.LastControl]), r.Status.LastControl
	at, err := time.Parse(time.RFC3339, note.At)
	return err == nil && note.Action == string(event.Retry) && time.Since(at).Abs() < retryPendingLimit &&
		(last == nil || last.Time.Time.Before(at.Truncate(time.Second)))
}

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

// judgeStatus looks at a NodeRollout. sets are its DaemonSets, read after it;
// they matter only if its phase could end the wait.
func (g Goal) judgeStatus(r *v1alpha1.NodeRollout, sets []appsv1.DaemonSet) Sight {
	return g.judge(live.Rollout(r, sets), staleness(r, sets))
}

// staleness says why the status is not about the live spec and templates, if it is not.
func staleness(r *v1alpha1.NodeRollout, sets []appsv1.DaemonSet) string {
	switch {
	case r.Status.Phase == "":
		return "rollbook has written no status yet; if this lasts, check that the controller runs"
	case r.Status.ObservedGeneration != r.Generation:
		return fmt.Sprintf("rollbook has not yet seen generation %d of the rollout", r.Generation)
	case !ends(r.Status.Phase):
		return ""
	case r.Status.Phase == string(event.Aborted) && !metav1.HasAnnotation(r.ObjectMeta, v1alpha1.Abort):
		return "rollbook has not yet seen the resume"
	case r.Status.Phase == string(event.Halted) && retryPending(r):
		return "rollbook has not yet seen the retry"
	}
	return live.Behind(r, sets)
}

// retryPatience bounds the doubt, since the note's time and the status's are from two clocks.
const retryPatience = 30 * time.Second

// retryPending reports whether a retry has just been asked for and not heard. It does not move the generation.
func retryPending(r *v1alpha1.NodeRollout) bool {
	note, heard := slim.Request(r.Annotations[v1alpha1.LastControl]), r.Status.LastControl
	at, err := time.Parse(time.RFC3339, note.At)
	return err == nil && note.Action == string(event.Retry) && time.Since(at).Abs() < retryPatience &&
		(heard == nil || heard.Time.Time.Before(at.Truncate(time.Second)))
}

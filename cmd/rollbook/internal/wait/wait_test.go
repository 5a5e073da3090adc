package wait

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

// scenario starts as a rollout that is Complete on the current template.
type scenario struct {
	goal    Goal
	rollout v1alpha1.NodeRollout
	live    []appsv1.DaemonSet
}

func newScenario() *scenario {
	set := appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: "gpu", Name: "driver", UID: "a", Generation: 2}}
	set.Spec.Template.Spec = corev1.PodSpec{InitContainers: []corev1.Container{{Image: "setup:v1"}}, Containers: []corev1.Container{{Image: "driver:v2"}}}
	return &scenario{live: []appsv1.DaemonSet{set}, rollout: v1alpha1.NodeRollout{
		ObjectMeta: metav1.ObjectMeta{Name: "r", Generation: 1},
		Status: v1alpha1.NodeRolloutStatus{
			ObservedGeneration: 1, Phase: "Complete", Message: "its own message", Counts: map[string]int32{"Current": 3},
			DaemonSets: []v1alpha1.DaemonSetStatus{{Namespace: "gpu", Name: "driver", UID: "a", Generation: 2}},
		},
	}}
}

func (s *scenario) halt() {
	s.rollout.Status.Phase = "Halted"
	s.rollout.Status.Failed = []v1alpha1.NodeStatus{{Name: "n1", Phase: "Failed", Reason: "CrashLoop", Message: "exit code 1"}}
}

func (s *scenario) abort() {
	s.rollout.Status.Phase, s.rollout.Annotations = "Aborted", map[string]string{v1alpha1.Abort: "v2"}
}

func TestEvaluateStatus(t *testing.T) {
	for _, c := range []struct {
		name    string
		change  func(*scenario)
		outcome Outcome
		message string
	}{
		{"complete", func(*scenario) {}, Complete, "its own message"},
		{"no node", func(s *scenario) { s.rollout.Status.Counts = nil }, Complete, ""},
		{"progressing", func(s *scenario) { s.rollout.Status.Phase, s.live = "Progressing", nil }, "", ""},
		{"stalled", func(s *scenario) { s.rollout.Status.Phase = "Stalled" }, "", ""},
		{"aborted", (*scenario).abort, Aborted, ""},
		{"resumed", func(s *scenario) { s.abort(); s.rollout.Annotations = nil }, "", "not yet seen the resume"},
		{"halted", (*scenario).halt, Halted, "node n1 failed (CrashLoop): exit code 1"},
		{"no status", func(s *scenario) { s.rollout.Status = v1alpha1.NodeRolloutStatus{} }, "", "check that the controller runs"},
		{"new spec", func(s *scenario) { s.rollout.Generation++ }, "", "generation 2 of the rollout"},
		{"new template", func(s *scenario) { s.live[0].Generation++ }, "", "generation 3 of DaemonSet gpu/driver"},
		{"halted on the template before", func(s *scenario) { s.halt(); s.live[0].Generation++ }, "", "generation 3"},
		{"DaemonSet recreated", func(s *scenario) { s.live[0].UID = "b" }, "", "DaemonSet gpu/driver"},
		{"DaemonSet added", func(s *scenario) { s.rollout.Status.DaemonSets = nil }, "", "DaemonSet gpu/driver"},
		{"DaemonSet deleted", func(s *scenario) { s.live = nil }, "", "left the rollout"},
		{"images held", func(s *scenario) { s.goal.Images = []string{"driver:v2", "setup:v1"} }, Complete, ""},
		{"image not yet applied", func(s *scenario) { s.goal.Images = []string{"driver:v"} }, "", "only driver:v2 and setup:v1"},
		{"halted on another image", func(s *scenario) { s.halt(); s.goal.Images = []string{"driver:v3"} }, "", "driver:v3"},
		{"some deferred", func(s *scenario) { s.rollout.Status.Counts["Deferred"] = 1 }, Complete, ""},
		{"all deferred", func(s *scenario) { s.rollout.Status.Counts = map[string]int32{"Deferred": 3} }, AllDeferred, ""},
		{"strict", func(s *scenario) { s.goal.Strict = true }, Complete, ""},
		{"strict and deferred", func(s *scenario) { s.goal.Strict, s.rollout.Status.Counts["Deferred"] = true, 1 }, "", "1 Deferred node"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScenario()
			c.change(s)
			report := s.goal.evaluateStatus(&s.rollout, s.live)
			assert.Equal(t, c.outcome, report.Outcome)
			assert.Contains(t, report.Message, c.message)
		})
	}
}

func TestAnObserverNamesEveryDeferredAndVanishedNode(t *testing.T) {
	fixture, observer := querytest.New(t), observer{goal: Goal{Images: []string{"driver:v2"}}, rollout: "driver", seen: sets.New[string]()}
	look := func(bodies ...event.Body) Report {
		fixture.Append(bodies...)
		report, err := observer.look(fixture.View())
		require.NoError(t, err)
		return report
	}
	first := []event.Body{
		querytest.Rollout("driver"), querytest.RolloutStatus("driver", event.Progressing, event.Reason{Code: event.InProgress}),
		querytest.Node("done"), querytest.Progress("driver", "done", event.Current, event.Reason{}),
		querytest.Node("spot"), querytest.Progress("driver", "spot", event.Pending, event.Reason{Code: event.AwaitingRollout}),
	}
	for i := range 12 {
		name := fmt.Sprint("down-", i)
		first = append(first, querytest.Node(name), querytest.Progress("driver", name, event.Deferred, event.Reason{Code: event.NodeNotReady}))
	}
	assert.Empty(t, look(first...).Outcome)

	unsynced := look(
		&event.Gone{Ref: querytest.Node("spot").Ref, Kind: event.Nodes}, &event.NodeLeft{Rollout: "driver", Node: "spot"},
		querytest.RolloutStatus("driver", event.Complete, event.Reason{Code: event.UpToDate}), &event.View{Kind: event.DaemonSets})
	assert.Empty(t, unsynced.Outcome)

	last := look(&event.View{Kind: event.DaemonSets, Synced: true})
	assert.Equal(t, Complete, last.Outcome)
	assert.Equal(t, []string{"spot"}, last.Vanished)
	assert.Len(t, last.Deferred, 12)
}

func TestAStatusFromBeforeARetryEndsNoWait(t *testing.T) {
	s := newScenario()
	s.rollout.Annotations = map[string]string{}
	s.halt()
	retryAt := func(at time.Time) {
		s.rollout.Annotations[v1alpha1.LastControl] = fmt.Sprintf(`{"action":"retry","at":%q}`, at.Format(time.RFC3339Nano))
	}
	retryAt(time.Now().Add(-time.Hour))
	assert.Empty(t, staleness(&s.rollout, s.live))
	retryAt(time.Now())
	assert.Contains(t, staleness(&s.rollout, s.live), "retry")
	s.rollout.Status.LastControl = &v1alpha1.ControlStatus{Action: "retry", Time: metav1.Now()}
	assert.Empty(t, staleness(&s.rollout, s.live))
}

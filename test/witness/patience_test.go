package witness

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func noRoom(p *corev1.Pod) {
	p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable}}
}

func TestPatience(t *testing.T) {
	const short = "drain: {timeout: 1m}"
	// retries lets a's drain wait for a minute, releases the node, and starts it again.
	retries := func(inDrain, afterRelease func(*historyBuilder)) func(*historyBuilder) {
		return withWeb(func(s *historyBuilder) {
			s.setBudget(1, 0)
			s.start("a")
			inDrain(s)
			s.waitOutLag()
			s.release("a")
			afterRelease(s)
			s.waitOutLag()
			s.start("a")
		})
	}
	nothing := func(*historyBuilder) {}
	unscheduled := func(s *historyBuilder) { s.addPod("web-new", "", ofWeb, noRoom) }
	comesBack := func(s *historyBuilder) {
		s.editPod("web-new", isReady, func(p *corev1.Pod) { p.Spec.NodeName = "a" })
		s.setBudget(1, 1)
	}
	runCases(t, []testCase{
		{"the budget is still closed", short, Patience, retries(nothing, nothing)},
		{"the release was no timeout", "", noViolation, retries(nothing, nothing)},
		{"an hour has passed", short, noViolation, retries(nothing, func(s *historyBuilder) { s.now = s.now.Add(time.Hour) })},
		{"the budget has opened", short, noViolation, retries(nothing, func(s *historyBuilder) { s.setBudget(1, 1); s.setBudget(1, 0) })},
		{"the pod is gone", short, noViolation, retries(nothing, func(s *historyBuilder) { s.gone("web-a") })},
		{"the spec is edited", short, noViolation, retries(nothing, func(s *historyBuilder) { s.setSpec(short + ", maxParallel: 2") })},
		{"the target has changed", short, noViolation, retries(nothing, func(s *historyBuilder) { s.setTemplate("driver", "v3") })},
		{"someone asks", short, noViolation, retries(nothing, func(s *historyBuilder) { s.editNode("a", request) })},
		{"the journal may be lost", short, noViolation, retries(nothing, (*historyBuilder).restartRollbook)},
		{"the release opens the budget", short, Patience, retries(unscheduled, comesBack)},
		{"a pod has left another node", short, noViolation, retries(unscheduled, func(s *historyBuilder) { comesBack(s); s.gone("web-b") })},
		{"the budget is edited", short, noViolation, retries(unscheduled, func(s *historyBuilder) { comesBack(s); s.setBudget(2, 1) })},
	})
}

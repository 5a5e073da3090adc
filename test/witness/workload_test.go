package witness

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func ofWeb(p *corev1.Pod) {
	p.Labels = map[string]string{"app": "web", appsv1.DefaultDeploymentUniqueLabelKey: "1"}
	p.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "web-1", Controller: new(true)}}
}

// withWeb runs a Ready replica of the Deployment web on each of a, b and c.
func withWeb(then func(*historyBuilder)) func(*historyBuilder) {
	return func(s *historyBuilder) {
		for _, node := range []string{"a", "b", "c"} {
			s.addPod("web-"+node, node, ofWeb, isReady)
		}
		s.waitOutLag()
		then(s)
	}
}

func (s *historyBuilder) setBudget(generation int64, allowed int32) {
	s.history.Budgets = append(s.history.Budgets, next(s, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "web", UID: "web", Generation: generation},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}},
		Status:     policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: allowed},
	}))
}

func (s *historyBuilder) restartRollbook() {
	s.history.ListedAt = append(s.history.ListedAt, s.now.Add(time.Millisecond))
	s.now = s.now.Add(time.Second)
}

func TestWorkloadLimit(t *testing.T) {
	afterEviction := func(meanwhile func(*historyBuilder)) func(*historyBuilder) {
		return withWeb(func(s *historyBuilder) {
			s.start("a")
			s.evict("web-a")
			s.addPod("web-d", "d", ofWeb)
			meanwhile(s)
			s.start("b")
		})
	}
	both := withWeb(func(s *historyBuilder) { s.start("a", "b") })
	runCases(t, []testCase{
		{"two replicas at once", noLimits, Budget, both},
		{"a higher limit", noLimits + ", workloads: {maxUnavailable: 2}", noViolation, both},
		{"no limit", noLimits + ", workloads: {maxUnavailable: 100%}", noViolation, both},
		{"a gang", noLimits + ", workloads: {together: [app]}", noViolation, both},
		{"a claim of an earlier release", noLimits, noViolation, withWeb(func(s *historyBuilder) { s.claim("a", "b") })},
		{"a budget applies instead", noLimits, noViolation, withWeb(func(s *historyBuilder) { s.setBudget(1, 2); s.start("a", "b") })},
		{"a replica has just become Ready", noLimits, noViolation, withWeb(func(s *historyBuilder) { s.addPod("web-d", "d", ofWeb, isReady); s.start("a", "d") })},
		{"one node has more than the limit", noLimits, noViolation, withWeb(func(s *historyBuilder) { s.addPod("web-a2", "a", ofWeb, isReady); s.waitOutLag(); s.start("a") })},
		{"the replacement is not Ready", noLimits, Budget, afterEviction(func(s *historyBuilder) { s.now = s.now.Add(10 * time.Second) })},
		{"the replacement is Ready", noLimits, noViolation, afterEviction(func(s *historyBuilder) { s.editPod("web-d", isReady) })},
		{"the replacement is not wanted", noLimits, noViolation, afterEviction(func(s *historyBuilder) { s.gone("web-d"); s.waitOutLag() })},
		{"the journal may be lost", noLimits, noViolation, afterEviction((*historyBuilder).restartRollbook)},
	})
}

package witness

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// withGang runs a gang's pods on a and b.
func withGang(then func(*historyBuilder)) func(*historyBuilder) {
	return zoned(func(s *historyBuilder) {
		s.addPod("train-a", "a", inGang)
		s.addPod("train-b", "b", inGang)
		s.waitOutLag()
		then(s)
	})
}

func inGang(p *corev1.Pod) { p.Labels["job"] = "train" }

func TestTogether(t *testing.T) {
	const (
		byJob  = noLimits + ", workloads: {together: [job]}"
		byZone = noLimits + ", topology: [{key: zone, together: true}]"
	)
	alone := func(first func(*historyBuilder)) func(*historyBuilder) {
		return withGang(func(s *historyBuilder) { first(s); s.start("a"); s.evict("train-a") })
	}
	nothing := func(*historyBuilder) {}
	runCases(t, []testCase{
		{"both are cordoned", byJob, noViolation, withGang(func(s *historyBuilder) { s.start("a", "b"); s.evict("train-a") })},
		{"one starts alone", byJob, Together, alone(nothing)},
		{"the other's cordon comes later", byJob, Together, withGang(func(s *historyBuilder) { s.start("a"); s.evict("train-a"); s.start("b") })},
		{"half a domain", byZone, Together, alone(nothing)},
		{"no gangs", noLimits, noViolation, alone(nothing)},
		{"the other is skipped", byJob, noViolation, alone(func(s *historyBuilder) { s.editNode("b", func(n *corev1.Node) { n.Labels[skipMark] = "true" }) })},
		{"the other is current", byJob, noViolation, alone(func(s *historyBuilder) { s.gone("driver-b"); s.addDaemonPod("driver", "b", true); s.waitOutLag() })},
		{"the other's pod has just come", byJob, noViolation, alone(func(s *historyBuilder) { s.gone("train-b"); s.addPod("train-c", "c", inGang) })},
		{"a replacement lands on a third node", byJob, noViolation, withGang(func(s *historyBuilder) {
			s.start("a", "b")
			s.evict("train-a")
			s.addPod("train-c", "c", inGang)
			s.waitOutLag()
			s.evict("train-b")
		})},
		{"the gang has lost a pod already", byJob, noViolation, withGang(func(s *historyBuilder) {
			s.start("a", "b")
			s.evict("train-a")
			s.addPod("train-c", "c", inGang)
			s.addPod("train-d", "d", inGang)
			s.waitOutLag()
			s.start("c")
			s.evict("train-c")
		})},
	})
}

func TestGangsAndDomains(t *testing.T) {
	const oneAtATime = noLimits + ", workloads: {together: [job]}, topology: [{key: zone, oneAtATime: true}]"
	runCases(t, []testCase{
		{"a gang crosses a domain", oneAtATime, noViolation, withGang(func(s *historyBuilder) { s.addPod("train-c", "c", inGang); s.start("a", "b", "c") })},
		{"a node that is not in the gang", oneAtATime, Budget, withGang(func(s *historyBuilder) { s.start("a", "b", "c") })},
		{"a claimed node loses its label", noLimits + ", topology: [{key: zone, maxUnavailable: 1}]", Budget, zoned(func(s *historyBuilder) {
			s.start("a")
			s.editNode("a", func(n *corev1.Node) { delete(n.Labels, "zone") })
			s.waitOutLag()
			s.start("b")
		})},
	})
}

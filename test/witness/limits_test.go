package witness

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

const noViolation Promise = ""

const (
	noMaxUnavailable = "maxUnavailable: 100%"
	noLimits         = "maxUnavailable: 100%, maxParallel: 4"
)

func TestLimits(t *testing.T) {
	shutDown := func(s *historyBuilder, key string) {
		s.editNode("b", down, taint(key))
		s.gone("driver-b")
		s.waitOutLag()
	}
	asBroken := func(n *corev1.Node) {
		n.Annotations[claimAnnotation] = strings.Replace(n.Annotations[claimAnnotation], `"state"`, `"brokenBefore":true,"state"`, 1)
	}
	failBroken := func(s *historyBuilder) {
		s.fail("a")
		s.rollbookEdits("a", asBroken)
		s.waitOutLag()
	}
	runCases(t, []testCase{
		{"one after another", "", noViolation, func(s *historyBuilder) { s.upgrade("a"); s.upgrade("b") }},
		{"past maxParallel", noMaxUnavailable, Budget, func(s *historyBuilder) { s.claim("a", "b") }},
		{"within a percentage", noMaxUnavailable + ", maxParallel: 60%", noViolation, func(s *historyBuilder) { s.claim("a", "b") }},
		{"past a percentage", noMaxUnavailable + ", maxParallel: 60%", Budget, func(s *historyBuilder) { s.claim("a", "b", "c") }},
		{"a slot is kept between pods", noMaxUnavailable, Budget, func(s *historyBuilder) {
			s.claim("a")
			s.rollbookEdits("a", mark(changed, ours))
			s.delete("driver-a")
			s.claim("b")
		}},
		{"a limit just lowered", noLimits, noViolation, func(s *historyBuilder) { s.claim("a"); s.setSpec(noMaxUnavailable); s.claim("b") }},
		{"a limit lowered long ago", noLimits, Budget, func(s *historyBuilder) { s.claim("a"); s.setSpec(noMaxUnavailable); s.waitOutLag(); s.claim("b") }},
		{"own claims use maxUnavailable at once", "maxParallel: 4", Budget, func(s *historyBuilder) { s.claim("a", "b") }},
		{"a cordon just set", "", noViolation, func(s *historyBuilder) { s.editNode("b", cordon); s.claim("a") }},
		{"a cordon set long ago", "", Budget, func(s *historyBuilder) { s.editNode("b", cordon); s.waitOutLag(); s.claim("a") }},
		{"a cordon set just before rollbook started", "", Budget, func(s *historyBuilder) {
			s.editNode("b", cordon)
			s.history.FirstRequestAt = s.now
			s.claim("a")
		}},
		{"a NotReady node", "", Budget, func(s *historyBuilder) { s.editNode("b", down); s.waitOutLag(); s.claim("a") }},
		{"a node without a pod", "", Budget, func(s *historyBuilder) { s.gone("driver-b"); s.waitOutLag(); s.claim("a") }},
		{"a node that has shut down", "", Budget, func(s *historyBuilder) { shutDown(s, corev1.TaintNodeNotReady); s.claim("a") }},
		{"a node that has shut down counts in a percentage", "maxUnavailable: 50%", noViolation, func(s *historyBuilder) {
			shutDown(s, corev1.TaintNodeNotReady)
			s.claim("a")
		}},
		{"a node that is down and meant for others", "", noViolation, func(s *historyBuilder) { shutDown(s, "x"); s.claim("a") }},
		{"a node that is not selected", "nodeSelector: {matchLabels: {name: a}}", noViolation, func(s *historyBuilder) {
			s.editNode("b", down)
			s.waitOutLag()
			s.claim("a")
		}},
		{"an unavailable node adds nothing", "", noViolation, func(s *historyBuilder) {
			s.editNode("a", cordon)
			s.editNode("b", cordon)
			s.waitOutLag()
			s.rollbookEdits("a", mark(claimed, theirs))
		}},
		{"past maxFailed", noLimits, Budget, func(s *historyBuilder) { s.fail("a"); s.waitOutLag(); s.claim("b") }},
		{"within maxFailed", noMaxUnavailable + ", maxFailed: 1", noViolation, func(s *historyBuilder) { s.fail("a"); s.claim("b") }},
		{"a skipped node does not count as failed", noLimits, noViolation, func(s *historyBuilder) {
			s.fail("a")
			s.editNode("a", func(n *corev1.Node) { n.Labels[skipMark] = "true" })
			s.waitOutLag()
			s.claim("b")
		}},
		{"a node that was broken before holds no healthy one back", noLimits, noViolation, func(s *historyBuilder) { failBroken(s); s.claim("b") }},
		{"it holds another broken one back", noLimits, Budget, func(s *historyBuilder) {
			s.editPod("driver-b", notReady)
			failBroken(s)
			s.rollbookEdits("b", cordon, mark(claimed, ours), asBroken)
		}},
		{"a healthy node claimed as broken", noLimits, Budget, func(s *historyBuilder) {
			s.waitOutLag()
			s.rollbookEdits("a", cordon, mark(claimed, ours), asBroken)
		}},
		{"a claim that crossed a failure", noLimits, noViolation, func(s *historyBuilder) { s.fail("a"); s.claim("b") }},
		{"a claim in the slot that a failure freed", noMaxUnavailable, Budget, func(s *historyBuilder) { s.fail("a"); s.claim("b") }},
		{"a repair ignores maxFailed", noLimits, noViolation, func(s *historyBuilder) { s.fail("a"); s.fail("b"); s.waitOutLag(); s.claim("a") }},
		{"a repair takes a slot", noMaxUnavailable + ", maxFailed: 1", Budget, func(s *historyBuilder) { s.fail("a"); s.claim("b", "a") }},
		{"a node that someone else drained needs no slot", "mode: WhenDrained", noViolation, func(s *historyBuilder) {
			for _, n := range []string{"a", "b"} {
				s.editNode(n, cordon)
				s.rollbookEdits(n, mark(claimed, theirs))
			}
		}},
		{"a deletion without a claim", "mode: Replace", Budget, func(s *historyBuilder) { s.delete("driver-a") }},
		{"a deletion before the mark", "", Budget, func(s *historyBuilder) { s.claim("a"); s.delete("driver-a") }},
	})
}

func TestQuorum(t *testing.T) {
	controlPlanes := func(s *historyBuilder) {
		s.editNode("a", asControlPlane)
		s.editNode("b", asControlPlane)
		s.waitOutLag()
	}
	runCases(t, []testCase{
		{"one at a time", noLimits, noViolation, func(s *historyBuilder) { controlPlanes(s); s.claim("c"); s.upgrade("a"); s.upgrade("b") }},
		{"two at once", noLimits, Quorum, func(s *historyBuilder) { controlPlanes(s); s.claim("a", "b") }},
		{"while another is down", noLimits, Quorum, func(s *historyBuilder) { s.editNode("b", down); controlPlanes(s); s.claim("a") }},
		{"two versions changed at once", noLimits + ", mode: Replace, nodeVersion: {}", Quorum, func(s *historyBuilder) {
			controlPlanes(s)
			s.rollbookEdits("a", mark(changed, "none"))
			s.rollbookEdits("b", mark(changed, "none"))
		}},
	})
}

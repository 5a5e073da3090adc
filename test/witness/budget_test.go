package witness

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

const kept Promise = ""

const (
	roomy = "maxUnavailable: 100%"
	wide  = "maxUnavailable: 100%, maxParallel: 4"
)

func TestBudget(t *testing.T) {
	shutDown := func(s *story, key string) { s.someone("b", down, taint(key)); s.gone("driver-b"); s.later() }
	judgeTales(t, []tale{
		{"one after another", "", kept, func(s *story) { s.upgrade("a"); s.upgrade("b") }},
		{"past maxParallel", roomy, Budget, func(s *story) { s.claim("a", "b") }},
		{"within a percentage", roomy + ", maxParallel: 60%", kept, func(s *story) { s.claim("a", "b") }},
		{"past a percentage", roomy + ", maxParallel: 60%", Budget, func(s *story) { s.claim("a", "b", "c") }},
		{"a slot is kept between pods", roomy, Budget, func(s *story) {
			s.claim("a")
			s.rollbook("a", mark(changed, ours))
			s.delete("driver-a")
			s.claim("b")
		}},
		{"a limit just lowered", wide, kept, func(s *story) { s.claim("a"); s.spec(roomy); s.claim("b") }},
		{"a limit lowered long ago", wide, Budget, func(s *story) { s.claim("a"); s.spec(roomy); s.later(); s.claim("b") }},
		{"own claims use maxUnavailable at once", "maxParallel: 4", Budget, func(s *story) { s.claim("a", "b") }},
		{"a cordon just set", "", kept, func(s *story) { s.someone("b", cordon); s.claim("a") }},
		{"a cordon set long ago", "", Budget, func(s *story) { s.someone("b", cordon); s.later(); s.claim("a") }},
		{"a cordon set just before rollbook started", "", Budget, func(s *story) {
			s.someone("b", cordon)
			s.history.Awake = s.now
			s.claim("a")
		}},
		{"a NotReady node", "", Budget, func(s *story) { s.someone("b", down); s.later(); s.claim("a") }},
		{"a node without a pod", "", Budget, func(s *story) { s.gone("driver-b"); s.later(); s.claim("a") }},
		{"a node that has shut down", "", Budget, func(s *story) { shutDown(s, corev1.TaintNodeNotReady); s.claim("a") }},
		{"a node that has shut down counts in a percentage", "maxUnavailable: 50%", kept, func(s *story) {
			shutDown(s, corev1.TaintNodeNotReady)
			s.claim("a")
		}},
		{"a node that is down and meant for others", "", kept, func(s *story) { shutDown(s, "x"); s.claim("a") }},
		{"a node that is not selected", "nodeSelector: {matchLabels: {name: a}}", kept, func(s *story) {
			s.someone("b", down)
			s.later()
			s.claim("a")
		}},
		{"an unavailable node adds nothing", "", kept, func(s *story) {
			s.someone("a", cordon)
			s.someone("b", cordon)
			s.later()
			s.rollbook("a", mark(claimed, theirs))
		}},
		{"past maxFailed", wide, Budget, func(s *story) { s.fail("a"); s.later(); s.claim("b") }},
		{"within maxFailed", roomy + ", maxFailed: 1", kept, func(s *story) { s.fail("a"); s.claim("b") }},
		{"a claim that crossed a failure", wide, kept, func(s *story) { s.fail("a"); s.claim("b") }},
		{"a claim in the slot that a failure freed", roomy, Budget, func(s *story) { s.fail("a"); s.claim("b") }},
		{"a repair ignores maxFailed", wide, kept, func(s *story) { s.fail("a"); s.fail("b"); s.later(); s.claim("a") }},
		{"a repair takes a slot", roomy + ", maxFailed: 1", Budget, func(s *story) { s.fail("a"); s.claim("b", "a") }},
		{"a node that someone else drained needs no slot", "mode: WhenDrained", kept, func(s *story) {
			for _, n := range []string{"a", "b"} {
				s.someone(n, cordon)
				s.rollbook(n, mark(claimed, theirs))
			}
		}},
		{"a deletion without a claim", "mode: Replace", Budget, func(s *story) { s.delete("driver-a") }},
		{"a deletion before the mark", "", Budget, func(s *story) { s.claim("a"); s.delete("driver-a") }},
	})
}

func TestQuorum(t *testing.T) {
	masters := func(s *story) { s.someone("a", master); s.someone("b", master); s.later() }
	judgeTales(t, []tale{
		{"one at a time", wide, kept, func(s *story) { masters(s); s.claim("c"); s.upgrade("a"); s.upgrade("b") }},
		{"two at once", wide, Quorum, func(s *story) { masters(s); s.claim("a", "b") }},
		{"while another is down", wide, Quorum, func(s *story) { s.someone("b", down); masters(s); s.claim("a") }},
		{"two versions changed at once", wide + ", mode: Replace, nodeVersion: {}", Quorum, func(s *story) {
			masters(s)
			s.rollbook("a", mark(changed, "none"))
			s.rollbook("b", mark(changed, "none"))
		}},
	})
}

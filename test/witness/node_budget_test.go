package witness

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func (s *historyBuilder) setNodeBudget(name, spec string) {
	b := &NodeBudget{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}}
	require.NoError(s.t, yaml.Unmarshal([]byte("{"+spec+"}"), &b.Spec))
	s.history.NodeBudgets = append(s.history.NodeBudgets, next(s, b))
}

func (s *historyBuilder) deleteLastNodeBudget() {
	v := next(s, s.history.NodeBudgets[len(s.history.NodeBudgets)-1].Object)
	v.Gone = true
	s.history.NodeBudgets = append(s.history.NodeBudgets, v)
}

func (s *historyBuilder) readNodeBudgets(refused bool) {
	s.history.NodeBudgetReads = append(s.history.NodeBudgetReads, Read{s.now, refused})
}

// budgeted puts the zoned nodes under the NodeBudget "fleet".
func budgeted(spec string, then func(*historyBuilder)) func(*historyBuilder) {
	return zoned(func(s *historyBuilder) {
		s.setNodeBudget("fleet", spec)
		s.waitOutLag()
		then(s)
	})
}

func claims(nodes ...string) func(*historyBuilder) {
	return func(s *historyBuilder) { s.claim(nodes...) }
}

func TestNodeBudgetLimits(t *testing.T) {
	const (
		one, oneInZone = "maxUnavailable: 1", "topology: [{key: zone, maxUnavailable: 1}]"
		oneInEast      = one + ", nodeSelector: {matchLabels: {zone: east}}"
	)
	longAgo := func(name string, edit nodeEdit) func(*historyBuilder) {
		return func(s *historyBuilder) { s.editNode(name, edit); s.waitOutLag(); s.claim("a") }
	}
	runCases(t, []testCase{
		{"within the limit", noLimits, noViolation, budgeted("maxUnavailable: 2", claims("a", "b"))},
		{"past the limit", noLimits, Budget, budgeted("maxUnavailable: 2", claims("a", "b", "c"))},
		{"in turn", noLimits, noViolation, budgeted(one, func(s *historyBuilder) { s.upgrade("a"); s.upgrade("b") })},
		{"zero", noLimits, Budget, budgeted("maxUnavailable: 0", claims("a"))},
		{"zero percent", noLimits, Budget, budgeted("maxUnavailable: 0%", claims("a"))},
		{"a percentage is at least one", noLimits, noViolation, budgeted("maxUnavailable: 1%", claims("a"))},
		{"a percentage rounds down", noLimits, Budget, budgeted("maxUnavailable: 74%", claims("a", "b", "c"))},
		{"a spec that cannot be read", noLimits, Budget, budgeted("freezes: soon", claims("a"))},
		{"the second budget", noLimits, Budget, budgeted("maxUnavailable: 4", func(s *historyBuilder) {
			s.setNodeBudget("east", oneInEast)
			s.waitOutLag()
			s.claim("a", "b")
		})},

		{"someone's cordon counts", noLimits, Budget, budgeted(one, longAgo("d", cordon))},
		{"NotReady counts", noLimits, Budget, budgeted(one, longAgo("d", down))},
		{"an unreadable claim counts", noLimits, Budget, budgeted(one, longAgo("d", func(n *corev1.Node) { n.Annotations[claimAnnotation] = "?" }))},
		{"a cordon of a moment ago", noLimits, noViolation, budgeted(one, func(s *historyBuilder) { s.editNode("d", cordon); s.claim("a") })},
		{"a node that is out already", noLimits, noViolation, budgeted(one, func(s *historyBuilder) { s.claim("b"); longAgo("a", down)(s) })},
		{"such a node overtakes a start", noLimits, noViolation, budgeted(one, func(s *historyBuilder) { s.editNode("b", down); s.claim("b", "a") })},
		{"an unready pod is no excuse", noLimits, Budget, budgeted(one, func(s *historyBuilder) { s.editPod("driver-a", notReady); s.claim("b", "a") })},
		{"from one claim into the next", noLimits, noViolation, budgeted(one, func(s *historyBuilder) {
			s.claim("a")
			s.editNode("d", cordon)
			s.waitOutLag()
			s.release("a")
			s.claim("a")
		})},
		{"after its room was given away", noLimits, Budget, budgeted(one, func(s *historyBuilder) { s.upgrade("a"); s.claim("b", "a") })},

		{"a node that is not selected starts", noLimits, noViolation, budgeted(oneInEast, claims("a", "c"))},
		{"a node that is not selected is out", noLimits, noViolation, budgeted(oneInEast, claims("c", "a"))},
		{"one of each zone", noLimits, noViolation, budgeted(oneInZone, claims("a", "c"))},
		{"two of a zone", noLimits, Budget, budgeted(oneInZone, claims("a", "b"))},
		{"two that lack the key", noLimits, Budget, budgeted(oneInZone, claims("c", "d"))},
		{"a percentage is of the zone", noLimits, Budget, budgeted("topology: [{key: zone, maxUnavailable: 50%}]", claims("a", "b"))},
		{"a claimed node has lost its label", noLimits, Budget, budgeted(oneInZone, func(s *historyBuilder) {
			s.start("a")
			s.editNode("a", func(n *corev1.Node) { delete(n.Labels, "zone") })
			s.waitOutLag()
			s.claim("b")
		})},

		{"a budget of a moment ago", noLimits, noViolation, func(s *historyBuilder) { s.setNodeBudget("fleet", one); s.claim("a", "b") }},
		{"lowered a moment ago", noLimits, noViolation, budgeted("maxUnavailable: 2", func(s *historyBuilder) { s.setNodeBudget("fleet", one); s.claim("a", "b") })},
		{"deleted", noLimits, noViolation, budgeted(one, func(s *historyBuilder) { s.deleteLastNodeBudget(); s.claim("a", "b") })},
		{"rollbook may not read it", noLimits, noViolation, budgeted(one, func(s *historyBuilder) { s.readNodeBudgets(true); s.waitOutLag(); s.claim("a", "b") })},
		{"it may again", noLimits, Budget, budgeted(one, func(s *historyBuilder) {
			s.readNodeBudgets(true)
			s.readNodeBudgets(false)
			s.waitOutLag()
			s.claim("a", "b")
		})},
	})
}

func TestFreezes(t *testing.T) {
	// Each pair is a freeze's start and end, from the time at which then runs.
	frozen := func(then func(*historyBuilder), spans ...[2]time.Duration) func(*historyBuilder) {
		return func(s *historyBuilder) {
			at := func(d time.Duration) string { return s.now.Add(time.Minute + d).Format(time.RFC3339) }
			freezes := ""
			for _, span := range spans {
				freezes += fmt.Sprintf("{from: %q, until: %q},", at(span[0]), at(span[1]))
			}
			s.setNodeBudget("fleet", "freezes: ["+freezes+"]")
			s.waitOutLag()
			then(s)
		}
	}
	now := [2]time.Duration{-time.Hour, time.Hour}
	runCases(t, []testCase{
		{"a start", "", Budget, frozen(claims("a"), now)},
		{"a start of a node that is out", "", Budget, frozen(func(s *historyBuilder) { s.editNode("a", down); s.claim("a") }, now)},
		{"before it", "", noViolation, frozen(claims("a"), [2]time.Duration{time.Minute, time.Hour})},
		{"as it begins", "", noViolation, frozen(claims("a"), [2]time.Duration{-time.Second, time.Hour})},
		{"as it ends", "", noViolation, frozen(claims("a"), [2]time.Duration{-time.Hour, 0})},
		{"as one follows another", "", Budget, frozen(claims("a"), [2]time.Duration{-time.Second, time.Hour}, [2]time.Duration{-time.Hour, -time.Second})},
		{"a node in progress finishes", "", noViolation, func(s *historyBuilder) {
			s.claim("a")
			frozen(func(s *historyBuilder) { s.replace("a", true); s.release("a") }, now)(s)
		}},
		{"a repair", "", noViolation, func(s *historyBuilder) { s.fail("a"); frozen(claims("a"), now)(s) }},
	})
}

func TestTheReportHasTheMostNodesThatWereOut(t *testing.T) {
	s := newHistory(t, noLimits)
	budgeted("maxUnavailable: 3", func(s *historyBuilder) {
		s.setNodeBudget("east", "maxUnavailable: 2, nodeSelector: {matchLabels: {zone: east}}")
		s.editNode("d", down)
		s.upgrade("a")
		s.claim("b", "c")
		s.release("c")
		s.setNodeBudget("late", "maxUnavailable: 1")
		s.deleteLastNodeBudget()
		s.editNode("c", cordon)
		s.release("b")
	})(s)
	require.Equal(t, map[string]int{"fleet": 3, "east": 1, "late": 2}, s.history.check(Options{}).MostOut)
}

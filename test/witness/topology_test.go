package witness

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func zone(name string) nodeEdit { return func(n *corev1.Node) { n.Labels["zone"] = name } }

// zoned puts a and b in the east, and leaves c and d without a zone.
func zoned(then func(*historyBuilder)) func(*historyBuilder) {
	return func(s *historyBuilder) {
		s.editNode("a", zone("east"))
		s.editNode("b", zone("east"))
		s.waitOutLag()
		then(s)
	}
}

func TestTopology(t *testing.T) {
	const (
		oneDown    = noLimits + ", topology: [{key: zone, maxUnavailable: 1}]"
		halfDown   = noLimits + ", topology: [{key: zone, maxUnavailable: 50%}]"
		oneAtATime = noLimits + ", topology: [{key: zone, oneAtATime: true}]"
	)
	runCases(t, []testCase{
		{"one of each zone", oneDown, noViolation, zoned(func(s *historyBuilder) { s.claim("a", "c") })},
		{"two of a zone in turn", oneDown, noViolation, zoned(func(s *historyBuilder) { s.upgrade("a"); s.upgrade("b") })},
		{"two of a zone at once", oneDown, Budget, zoned(func(s *historyBuilder) { s.claim("a", "b") })},
		{"two that lack the key", oneDown, Budget, zoned(func(s *historyBuilder) { s.claim("c", "d") })},
		{"a percentage is of the zone", halfDown, Budget, zoned(func(s *historyBuilder) { s.claim("a", "b") })},
		{"a percentage of a larger zone", halfDown, noViolation, func(s *historyBuilder) { s.claim("a", "b") }},
		{"a neighbour that is down", oneDown, Budget, zoned(func(s *historyBuilder) { s.editNode("b", down); s.waitOutLag(); s.claim("a") })},
		{"a neighbour that has failed", oneDown + ", maxFailed: 1", Budget, zoned(func(s *historyBuilder) { s.fail("b"); s.waitOutLag(); s.claim("a") })},
		{"an unavailable node adds nothing", oneDown, noViolation, zoned(func(s *historyBuilder) { s.editNode("b", down); s.claim("a", "b") })},
		{"a node that has just moved in", oneDown, noViolation, zoned(func(s *historyBuilder) { s.claim("a"); s.editNode("c", zone("east")); s.claim("c") })},
		{"a node that moved in long ago", oneDown, Budget, zoned(func(s *historyBuilder) { s.claim("a"); s.editNode("c", zone("east")); s.waitOutLag(); s.claim("c") })},
		{"the second key", noLimits + ", topology: [{key: name, maxUnavailable: 1}, {key: zone, maxUnavailable: 1}]", Budget, zoned(func(s *historyBuilder) { s.claim("a", "b") })},

		{"a whole zone, then the next", oneAtATime, noViolation, zoned(func(s *historyBuilder) { s.upgrade("a"); s.upgrade("b"); s.claim("c", "d") })},
		{"two zones in progress", oneAtATime, Budget, zoned(func(s *historyBuilder) { s.claim("a", "c") })},
		{"a failed node holds no zone open", oneAtATime + ", maxFailed: 1", noViolation, zoned(func(s *historyBuilder) { s.fail("a"); s.claim("c") })},
		{"the control plane goes first anywhere", oneAtATime + ", nodeVersion: {}", noViolation, zoned(func(s *historyBuilder) { s.editNode("c", asControlPlane); s.claim("a", "c") })},
	})
}

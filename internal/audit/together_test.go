package audit_test

import (
	"testing"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

func byApp(spec *event.Spec) { spec.Together = []string{"app"} }

// train runs a gang on a1 and b1, and returns its pod on a1.
func (s *scenario) train() event.Pod {
	s.run("train-2", "b1")
	return s.run("train-1", "a1")
}

func TestTogether(t *testing.T) {
	const early = "pod shop/train-1 was evicted before node b1 of the gang app=train was cordoned"
	alone := func(first func(*scenario)) func(*scenario) {
		return func(s *scenario) { p := s.train(); first(s); s.claimNode("a1"); s.evict(p) }
	}
	byZone := func(spec *event.Spec) { spec.Topology = []event.Topology{{Key: "zone", Together: true}} }
	testWorkloadCases(t, audit.Together, true, []workloadCase{
		{"all are cordoned", "", byApp, func(s *scenario) { p := s.train(); s.claimTogether("a1", "b1"); s.evict(p) }},
		{"one node starts alone", early, byApp, alone(func(*scenario) {})},
		{"a cordon has yet to land", early, byApp, func(s *scenario) { p := s.train(); s.sendClaims("a1", "b1")("a1"); s.evict(p) }},
		{"the other is down", early, byApp, alone(func(s *scenario) {
			s.decide("b1", event.Progress{Phase: event.Deferred, Reason: event.NodeNotReady.Reason()})
		})},
		{"a domain", "before node a2 of the gang zone=a", byZone, alone(func(*scenario) {})},
		{"the other is skipped", "", byApp, alone(func(s *scenario) { s.editNode("b1", func(n *event.Node) { n.Marks.Skip = true }) })},
		{"the other has the target", "", byApp, alone(func(s *scenario) {
			s.editNode("b1", func(n *event.Node) { n.Marks.Installed = n.Marks.Installed.With("os", "v2") })
		})},
		{"the other's pod has ended since", "", byApp, func(s *scenario) {
			p := s.train()
			s.sendClaims("a1", "b1")("a1")
			s.emit(gone(replica("train-2", "b1")))
			s.evict(p)
		}},
		{"a replacement lands on a third node", "", byApp, func(s *scenario) {
			p := s.train()
			s.claimTogether("a1", "b1")
			s.evict(p)
			s.run("train-3", "a2")
			s.evict(replica("train-2", "b1"))
		}},
		{"cordoned in events that are lost", "", byApp, func(s *scenario) {
			p := s.train()
			s.sendClaims("a1", "b1")("a1")
			s.boot(&event.JournalGap{Sequence: 900})
			s.evict(p)
		}},
	})
}

func TestOnlyAGangMayOverfillAWave(t *testing.T) {
	canary := func(spec *event.Spec) { byApp(spec); waves(event.Wave{Size: event.Amount{Value: 2}})(spec) }
	testWorkloadCases(t, audit.Waves, false, []workloadCase{
		{"a gang takes the last place", "", canary, func(s *scenario) { s.train(); s.claimTogether("a1", "b1", "b2") }},
		{"a gang finds no place", "had its 2 already", canary, func(s *scenario) { s.train(); s.claimTogether("a2", "b2"); s.claimTogether("a1", "b1") }},
		{"no gang", "had its 2 already", canary, func(s *scenario) { s.claimTogether("a1", "b1", "b2") }},
	})
}

func TestOnlyAGangMayCrossADomain(t *testing.T) {
	zoned := func(spec *event.Spec) { byApp(spec); spec.Topology = []event.Topology{{Key: "zone", OneAtATime: true}} }
	cross := func(s *scenario) {
		s.decide("a1", event.Progress{Phase: event.Cordoning, Turn: event.Turn{Digest: "v2"}})
		s.decide("b1", event.Progress{Phase: event.Cordoning, Turn: event.Turn{Digest: "v2", Domains: "a,"}})
		s.claimTogether("a1", "b1")
	}
	testWorkloadCases(t, audit.Budget, false, []workloadCase{
		{"the first node's domain goes on", "", zoned, func(s *scenario) { s.train(); cross(s); s.claimNode("a2") }},
		{"the other's does not", "in spite of oneAtATime", zoned, func(s *scenario) { s.train(); cross(s); s.claimNode("b2") }},
		{"no gang", "no gang that ties it", zoned, cross},
	})
}

func TestAClaimedNodeStaysInItsDomainWithoutTheLabel(t *testing.T) {
	limited := func(spec *event.Spec) {
		spec.Topology = []event.Topology{{Key: "zone", MaxUnavailable: event.Amount{Value: 1}}}
	}
	testWorkloadCases(t, audit.Budget, false, []workloadCase{{"the limit holds", "1 unavailable in zone=a", limited, func(s *scenario) {
		s.writeClaim("a1", event.Holder{State: event.StateClaimed, Domains: []string{"zone=a"}})
		s.editNode("a1", func(n *event.Node) { n.Labels = nil })
		s.claimNode("a2")
	}}})
}

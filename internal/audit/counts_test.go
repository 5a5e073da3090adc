package audit_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

var (
	notReady = event.Taint{Key: "node.kubernetes.io/not-ready", Effect: "NoSchedule"}
	reserved = event.Taint{Key: "example.com/reserved", Effect: "NoSchedule"}
	driver   = event.DaemonSet{
		Ref: ref("gpu", "driver"), Placement: everywhere, Template: event.Template{Digest: "v2"}, Images: []string{"driver:2"},
		TemplateGeneration: "2", Created: 100,
	}
)

func driverPod(node string) event.Pod {
	return event.Pod{Ref: ref("gpu", "driver-"+node), Node: node, Controller: "DaemonSet", DaemonSet: driver.UID, Ready: true}
}

// rollDriver changes the rollout to upgrade a DaemonSet that is Ready on every node, with maxUnavailable 1.
func (s *scenario) rollDriver() {
	s.rollout.Spec.Version, s.rollout.Spec.MaxUnavailable = nil, event.Amount{Value: 1}
	s.rollout.Spec.Groups = []event.Group{{Namespace: "gpu", Names: []string{"driver"}}}
	s.emit(new(driver), new(s.rollout))
	for _, name := range []string{"a1", "a2", "b1", "b2"} {
		s.emit(new(driverPod(name)), &event.Progress{Rollout: "os", Node: name, NodeUID: event.UID(name), Phase: event.Current})
	}
}

// loseDriver removes a1's pod, and adds a taint that blocks a new one.
func (s *scenario) loseDriver(ready bool, taint event.Taint) {
	s.editNode("a1", func(n *event.Node) { n.Ready, n.Taints = ready, []event.Taint{taint} })
	s.emit(gone(driverPod("a1")))
}

func (s *scenario) unselect() uint64 {
	s.emit(&event.NodeLeft{Rollout: "os", Node: "a1", NodeUID: "a1", Reason: event.Reason{Code: event.NotSelected}})
	return s.last.Sequence
}

func TestANodeStaysInTheCountsWhileItIsDown(t *testing.T) {
	for name, outage := range map[string]func(*scenario){
		"shut down":                  func(s *scenario) { s.loseDriver(false, notReady) },
		"down with another taint":    func(s *scenario) { s.loseDriver(false, reserved) },
		"Ready with the taint still": func(s *scenario) { s.loseDriver(true, notReady) },
	} {
		// A node that is up, but reserved for something else, does leave the rollout.
		begin := func(s *scenario, broken bool) {
			if s.rollDriver(); broken {
				outage(s)
			} else {
				s.loseDriver(true, reserved)
			}
		}
		t.Run(name, func(t *testing.T) {
			testRules(t, audit.Budget, byProcess, []ruleCase{
				{"dropped from the rollout's counts while it was down", func(s *scenario, broken bool) uint64 {
					begin(s, broken)
					return s.unselect()
				}},
				{"started with 1 unavailable, and maxUnavailable is 1", func(s *scenario, broken bool) uint64 {
					begin(s, broken)
					return s.patch("a2", claim("a2", event.Holder{State: event.StateClaimed, Rules: s.rules}))
				}},
			})
		})
	}
}

func TestANodeThatIsDownLeavesARolloutThatNoLongerSelectsIt(t *testing.T) {
	zoneB := event.Selector{Requirements: []event.Requirement{{Key: "zone", Operator: event.In, Values: []string{"b"}}}}
	for name, narrow := range map[string]func(*scenario){
		"the rollout": func(s *scenario) {
			s.rollout.Spec.NodeSelector = zoneB
			s.emit(new(s.rollout))
		},
		"the DaemonSet": func(s *scenario) {
			s.emit(&event.DaemonSet{Ref: driver.Ref, Placement: event.Placement{Terms: []event.Term{{Labels: zoneB}}}})
		},
	} {
		s := scenarioWithRules(event.KubeletRules, event.KubeletRules)
		s.rollDriver()
		s.loseDriver(false, notReady)
		narrow(s)
		s.unselect()
		s.claimNode("b1")
		assert.Empty(t, s.auditor.Report().Findings, name)
	}
}

func TestANewReleaseCountsTheNodeThatTheLastOneDropped(t *testing.T) {
	s := scenarioWithRules(0, 0)
	s.rollDriver()
	s.loseDriver(false, notReady)
	s.unselect()
	s.claimNode("a2")
	s.release("a2")
	assert.Empty(t, s.auditor.Report().Findings)

	s.rules, s.claimRules = event.KubeletRules, event.KubeletRules
	s.boot()
	s.claimNode("b1")
	assert.Len(t, s.auditor.Report().Findings, 1)
}

func TestANodeThatWasBrokenBeforeHoldsNoOtherBackWhileItIsReleased(t *testing.T) {
	startDuringRelease := func(brokenBefore bool) []audit.Finding {
		s := newScenario(audit.Scope{}, func(*event.Spec) {})
		row := event.Progress{Rollout: "os", Node: "a1", NodeUID: "a1", Claimed: true, Failed: true, BrokenBefore: brokenBefore}
		row.Phase, row.Reason = event.Failed, event.ReadyTimeout.Reason()
		s.emit(new(row))
		row.Phase, row.Reason = event.Releasing, event.Verified.Reason()
		s.emit(new(row))
		s.start("a2")
		return s.auditor.Report().Findings
	}

	assert.Empty(t, startDuringRelease(true))
	if findings := startDuringRelease(false); assert.Len(t, findings, 1) {
		assert.Contains(t, findings[0].Detail, "started with 1 failed")
	}
}

package audit_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

var (
	ownPod = event.Pod{Ref: ref(self.Namespace, self.Name), Node: "a1", Controller: "StatefulSet", Ready: true}
	// logger is not evicted, and has one volume.
	logger = event.Pod{Ref: ref("ns", "logger"), Node: "a1", Controller: "DaemonSet", DaemonSet: "logs", PVCs: []string{"logs"}}
)

// step does a live read of a1, and then starts its upgrade.
func (s *scenario) step(found event.LiveRead, meanwhile ...event.Body) uint64 {
	s.read("a1", found, meanwhile...)
	return s.instruct("a1", "1", event.Baseline{Network: true})
}

func (s *scenario) useVolumes(names ...string) {
	s.editNode("a1", func(n *event.Node) { n.VolumesInUse = names })
}

func TestAPodHasLeftWhenItsObjectAndItsVolumesAreGone(t *testing.T) {
	testRules(t, audit.DrainedFirst, byClaim, []ruleCase{
		{"pod ns/db had to leave", func(s *scenario, broken bool) uint64 {
			s.claimNode("a1")
			db := event.Pod{Ref: ref("ns", "db"), Node: "a1", Controller: "StatefulSet", Finished: true, Terminating: true}
			s.emit(&db, &event.Pod{Ref: ref("ns", "report"), Node: "a1", Controller: "Job", Finished: true})
			if !broken {
				s.emit(gone(db))
			}
			return s.step(event.LiveRead{})
		}},
		{"volume read was still in use", func(s *scenario, broken bool) uint64 {
			s.claimNode("a1")
			if broken {
				return s.step(event.LiveRead{Volumes: []string{"read"}})
			}
			return s.step(event.LiveRead{})
		}},
		{"volume overlooked was still in use", func(s *scenario, broken bool) uint64 {
			s.claimNode("a1")
			if s.useVolumes("overlooked"); !broken {
				s.useVolumes()
			}
			return s.step(event.LiveRead{VolumesUnknown: broken})
		}},
		{"volumes db, logs were in use before the step, and the pods that stayed had claims for only 1", func(s *scenario, broken bool) uint64 {
			s.claimNode("a1")
			s.emit(new(logger))
			if s.useVolumes("db", "logs"); !broken {
				s.useVolumes("logs")
			}
			return s.step(event.LiveRead{Running: []event.UID{logger.UID}})
		}},
		{"rollbook's own pod rollbook/rollbook-0 could move to b2", func(s *scenario, broken bool) uint64 {
			s.claimNode("a1")
			own := ownPod
			if !broken {
				own.Node = "b2"
			}
			s.emit(&event.OwnPlacement{Pod: everywhere}, &own)
			return s.step(event.LiveRead{})
		}},
	})
}

func TestVolumeThatMayBelongToARemainingPodIsIgnored(t *testing.T) {
	for name, play := range map[string]func(*scenario){
		"the claims of a pod that stays cannot be read": func(s *scenario) {
			s.emit(new(logger))
			s.useVolumes("db", "logs")
			s.step(event.LiveRead{Running: []event.UID{logger.UID}, VolumesUnknown: true})
		},
		"a pod that stays has a disk without a claim": func(s *scenario) {
			inline := logger
			inline.PVCs, inline.InlineDisk = nil, true
			s.emit(&inline)
			s.useVolumes("disk")
			s.step(event.LiveRead{Running: []event.UID{logger.UID}, VolumesUnknown: true})
		},
		"it came into use during the read": func(s *scenario) {
			n := s.nodes["a1"]
			n.VolumesInUse = []string{"logs"}
			s.step(event.LiveRead{}, &n)
		},
	} {
		s := scenarioWithRules(event.KubeletRules, event.KubeletRules)
		s.claimNode("a1")
		play(s)
		report := s.auditor.Report()
		assert.Empty(t, report.Findings, name)
		assert.Equal(t, 1, checked(report, audit.DrainedFirst), name)
	}
}

func TestRollbooksOwnPodMayStayWhereItCannotMove(t *testing.T) {
	others := func(edit func(*event.Node)) func(*scenario) {
		return func(s *scenario) {
			for _, name := range []string{"a2", "b1", "b2"} {
				s.editNode(name, edit)
			}
		}
	}
	for name, pin := range map[string]func(*scenario){
		"it has a problem":               func(s *scenario) { s.emit(&event.OwnPlacement{Problem: "no volume"}) },
		"a new process has not said yet": func(s *scenario) { s.boot() },
		"its volume fits no other node":  func(s *scenario) { s.emit(&event.OwnPlacement{Pod: everywhere, Volumes: []event.Placement{{}}}) },
		"the others are down":            others(func(n *event.Node) { n.Ready = false }),
		"the others are cordoned":        others(func(n *event.Node) { n.Marks.Cordoned = true }),
		"the others are being removed":   others(func(n *event.Node) { n.Leaving = true }),
		"the others have failed":         others(func(n *event.Node) { n.Marks = claim(n.Name, event.Holder{State: event.StateFailed}) }),
		"the drain does not cover it": func(s *scenario) {
			s.rollout.Spec.Drain.Only = &event.PodFilter{Resources: []string{"nvidia.com/gpu"}}
			s.emit(new(s.rollout))
		},
		"the drain may not delete its emptyDir": func(s *scenario) {
			own := ownPod
			own.EmptyDir = true
			s.emit(&own)
		},
	} {
		s := scenarioWithRules(event.KubeletRules, event.KubeletRules)
		s.claimNode("a1")
		s.emit(&event.OwnPlacement{Pod: everywhere}, new(ownPod))
		pin(s)
		s.step(event.LiveRead{Running: []event.UID{ownPod.UID}})
		assert.Empty(t, s.auditor.Report().Findings, name)
	}
}

func TestAnUpgradedNodeKeepsNoKeepOffTaint(t *testing.T) {
	s := scenarioWithRules(event.KubeletRules, event.KubeletRules)
	s.claimNode("a1")
	s.patch("a1", event.Marks{KeepOff: true})
	s.claimNode("a2")
	s.writeClaim("a2", event.Holder{State: event.StateChanged})
	sequence := s.patch("a2", event.Marks{KeepOff: true})

	findings := s.auditor.Report().Findings
	require.Len(t, findings, 1)
	assert.Equal(t, audit.OwnCordon, findings[0].Promise)
	assert.Equal(t, sequence, findings[0].Sequence)
}

func TestUpgradeIsCompleteAfterRollbookMovesItsOwnPod(t *testing.T) {
	s := scenarioWithRules(event.KubeletRules, event.KubeletRules)
	node, optedOut := s.nodes["a1"].Ref, event.ScaleDownValues{ClusterAutoscaler: "false"}
	s.editNode("a1", func(n *event.Node) { n.Marks.ScaleDownValues = optedOut })
	s.emit(&event.Server{Version: "v1.34.3"}, &event.OwnPlacement{Pod: everywhere}, new(ownPod))
	started := s.claimNode("a1")
	marks := s.nodes["a1"].Marks
	marks.KeepOff = true
	s.patch("a1", marks)
	evict := &event.Command{Action: event.Evict, Rollout: "os", Node: node, Holder: "os", Object: ownPod.Ref}
	s.emit(evict)
	s.emit(&event.Result{CommandRef: evict.Ref(), Outcome: event.Done}, &event.Stopped{})

	moved := ownPod
	moved.UID, moved.Node = "moved", "b1"
	s.boot(&event.OwnPlacement{Pod: everywhere}, gone(ownPod), &moved)
	s.claimNode("a1")
	s.step(event.LiveRead{})
	s.reboot("a1")
	kept := &event.Job{Ref: ref(self.Namespace, "kept"), Node: node, Rollout: s.rollout.Ref, Succeeded: true, Ended: s.last.Time}
	s.emit(kept)
	s.patch("a1", event.Marks{ScaleDownValues: optedOut})
	s.emit(&event.Run{Rollout: "os", Number: 1, Target: s.status.Target, Outcome: event.RunComplete})
	s.emit(&event.Command{Action: event.DeleteJob, Rollout: "os", Node: node, Object: kept.Ref}, &event.Gone{Kind: event.Jobs, Ref: kept.Ref})

	report := s.auditor.Report()
	assert.Empty(t, report.Findings)
	assert.Equal(t, []*audit.Upgrade{{
		Rollout: "os", Run: 1, Node: "a1", To: "v2", Started: s.last.Time, Changed: s.last.Time, Ended: s.last.Time, Sequence: started,
		Outcome: audit.Upgraded, Evictions: 1, Limits: audit.Limits{Mode: event.Drain, MaxParallel: 4, MaxUnavailable: 4},
	}}, report.Upgrades)
}

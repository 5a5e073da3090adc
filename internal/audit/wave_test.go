package audit_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

func (s *scenario) findings() (details []string) {
	for _, found := range s.auditor.Report().Findings {
		details = append(details, found.Detail)
	}
	return details
}

func TestFailedNodeDoesNotKeepAWaveOpenWhileItsClaimLags(t *testing.T) {
	for phase, want := range map[event.NodePhase][]string{
		event.Failed:    nil,
		event.Verifying: {"wave canary was ended while a2 was in progress"},
	} {
		s := newScenario(audit.Scope{}, func(spec *event.Spec) { waves(event.Wave{})(spec); spec.MaxFailed = 1 })
		s.upgrade("a1")
		s.start("a2")
		s.emit(&event.Progress{Rollout: "os", Node: "a2", Phase: phase, Reason: event.Reason{Code: event.NodeNotReady}, Failed: phase == event.Failed})
		s.passWave()
		assert.Equal(t, want, s.findings(), phase)
	}
}

func TestAWaveKeepsItsNodesUntilWavesAndTopologyAreBothRemoved(t *testing.T) {
	canary := waves(event.Wave{Size: event.Amount{Value: 1}})
	broken := []string{"the node was started in wave canary, which had its 1 already", "wave canary was ended while a1 was in progress"}
	for name, c := range map[string]struct {
		edit func(*event.Spec)
		want []string
	}{
		"both removed":  {func(spec *event.Spec) { spec.Waves, spec.Topology = nil, nil }, nil},
		"topology kept": {func(spec *event.Spec) { spec.Waves = nil }, broken},
		"waves kept":    {func(spec *event.Spec) { spec.Topology = nil }, broken},
	} {
		s := newScenario(audit.Scope{}, func(spec *event.Spec) { canary(spec); spec.Topology = []event.Topology{{Key: "zone"}} })
		s.start("a1")
		for _, edit := range []func(*event.Spec){c.edit, canary} {
			edit(&s.rollout.Spec)
			s.emit(new(s.rollout))
		}
		s.upgrade("a2")
		s.passWave()
		assert.Equal(t, c.want, s.findings(), name)
	}
}

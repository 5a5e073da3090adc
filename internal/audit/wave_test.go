package audit_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

func (s *story) faults() (details []string) {
	for _, found := range s.auditor.Report().Findings {
		details = append(details, found.Detail)
	}
	return details
}

func TestAFailedNodeHoldsNoWaveOpenWhileItsClaimLags(t *testing.T) {
	for phase, want := range map[event.NodePhase][]string{
		event.Failed:    nil,
		event.Verifying: {"wave canary was ended while a2 was in progress"},
	} {
		s := newStory(audit.Scope{}, func(spec *event.Spec) { waves(event.Wave{})(spec); spec.MaxFailed = 1 })
		s.upgrade("a1")
		s.start("a2")
		s.tell(&event.Progress{Rollout: "os", Node: "a2", Phase: phase, Reason: event.Reason{Code: event.NodeNotReady}, Failed: phase == event.Failed})
		s.passWave()
		assert.Equal(t, want, s.faults(), phase)
	}
}

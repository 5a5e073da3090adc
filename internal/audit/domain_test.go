package audit_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

// Someone else has drained a1, so it may start while b1 is in progress. But if a1 starts first,
// zone a has begun, and a2 must come before b1.
func TestADomainIsBegunInTheOrderOfAdmission(t *testing.T) {
	play := func(admitted ...string) []audit.Finding {
		s := newScenario(audit.Scope{}, func(spec *event.Spec) {
			spec.Mode, spec.Topology = event.WhenDrained, []event.Topology{{Key: "zone", OneAtATime: true}}
		})
		drained := s.nodes["a1"]
		drained.Marks.Cordoned = true
		s.emit(&drained, &event.Progress{Rollout: "os", Node: "a2", Phase: event.Pending, Reason: event.Reason{Code: event.NotDrained}})
		for _, name := range admitted {
			s.emit(&event.Progress{Rollout: "os", Node: name, Phase: event.Cordoning, Reason: event.Reason{Code: event.Claiming}, Turn: event.Turn{Digest: "v2"}})
		}
		theirs := claim("a1", event.Holder{State: event.StateClaimed, DrainedByOthers: true})
		theirs.Claim.Cordon = event.CordonTheirs
		s.emit(
			&event.Command{Action: event.PatchNode, Rollout: "os", Node: drained.Ref, Patch: &event.Patch{From: drained.Marks, To: theirs}},
			&event.Command{Action: event.PatchNode, Rollout: "os", Node: s.nodes["b1"].Ref, Patch: &event.Patch{To: claim("b1", event.Holder{State: event.StateClaimed})}})
		return s.auditor.Report().Findings
	}
	assert.Empty(t, play("b1", "a1"))

	findings := play("a1", "b1")
	require.Len(t, findings, 1)
	assert.Contains(t, findings[0].Detail, "in zone=b before zone=a was finished")
}

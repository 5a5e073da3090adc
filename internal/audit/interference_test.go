package audit_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

// The first release wrote this journal while a webhook dropped the claim from its patches. It left both nodes cordoned.
func TestACordonThatARewrittenPatchLeftBehindIsFound(t *testing.T) {
	report, err := audit.Journal(t.Context(), open(t, "testdata/dropped-claim"), audit.Scope{})
	require.NoError(t, err)

	require.Len(t, report.Runs, 1)
	assert.Equal(t, event.RunComplete, report.Runs[0].Outcome)
	var nodes []string
	for _, f := range report.Findings {
		assert.Equal(t, audit.OwnCordon, f.Promise)
		nodes = append(nodes, f.Node)
	}
	assert.ElementsMatch(t, []string{"node-01", "node-02"}, nodes)
}

func TestTheFirstReleaseLeftACordonIfAWebhookKeptIt(t *testing.T) {
	s := newScenario(audit.Scope{}, func(*event.Spec) {})
	s.start("a1")
	n := s.nodes["a1"]
	release := &event.Command{Action: event.PatchNode, Rollout: "os", Node: n.Ref, Patch: &event.Patch{From: n.Marks}}
	n.Marks = event.Marks{Cordoned: true}
	s.emit(release, &n)
	s.emit(&event.Result{CommandRef: release.Ref(), Outcome: event.Denied, Status: http.StatusUnprocessableEntity})

	findings := s.auditor.Report().Findings
	require.Len(t, findings, 1)
	assert.Equal(t, "the release left rollbook's cordon on the node", findings[0].Detail)
}

func TestARunIsNotCompleteWhileANodeThatLostItsClaimIsCordoned(t *testing.T) {
	s := newScenario(audit.Scope{}, func(*event.Spec) {})
	s.start("a1")
	n := s.nodes["a1"]
	n.Marks, n.ClaimLost = event.Marks{Cordoned: true}, true
	s.emit(&n, &event.Progress{Rollout: "os", Node: "a1", NodeUID: n.UID, Phase: event.Deferred, Reason: event.Cordoned.Reason()})
	s.emit(&event.Run{Rollout: "os", Number: 1, Outcome: event.RunComplete})

	findings := s.auditor.Report().Findings
	require.Len(t, findings, 1)
	assert.Equal(t, audit.Progress, findings[0].Promise)
	assert.Equal(t, "a1", findings[0].Node)
}

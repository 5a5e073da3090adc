package audit_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

// otherStepBegins shows the node with another rollout's step in its claim, and then without, as after that rollout's release.
func (s *scenario) otherStepBegins(name string, task event.NodeTask) {
	own := s.nodes[name].Marks.Claim
	s.editNode(name, func(n *event.Node) {
		n.Marks.Claim = new(*own)
		n.Marks.Claim.Holders = []event.Holder{own.Holders[0], {Rollout: "other", UID: "other", State: event.StateChanged, Step: &event.Step{Task: task}}}
	})
	s.editNode(name, func(n *event.Node) { n.Marks.Claim = own })
}

func (s *scenario) agentSays(name string, status event.AgentStatus) {
	s.editNode(name, func(n *event.Node) { n.Marks.Agent.Status = status })
}

// takeRebootForDone reboots the node, and returns the sequence of the patch that marks its step as done.
func (s *scenario) takeRebootForDone(name string) uint64 {
	s.editNode(name, func(n *event.Node) { n.BootID += "+" })
	h := s.nodes[name].Marks.Claim.Holders[0]
	h.Step = new(*h.Step)
	h.Step.Task.Done = true
	return s.writeClaim(name, h)
}

func TestAStepIsNotProvenByAnotherOnesResult(t *testing.T) {
	instruct := func(s *scenario) {
		s.read("a1", event.LiveRead{})
		s.instruct("a1", "own", event.Baseline{Network: true})
	}
	testRules(t, audit.HealthyFirst, byClaim, []ruleCase{
		{"after rollout other had begun a step of its own", func(s *scenario, broken bool) uint64 {
			s.claimNode("a1")
			if instruct(s); broken {
				s.otherStepBegins("a1", event.NodeTask{ID: "later", Template: "job"})
			}
			return s.takeRebootForDone("a1")
		}},
		{"may still have been on an earlier instruction", func(s *scenario, broken bool) uint64 {
			s.claimNode("a1")
			s.agentSays("a1", event.AgentInProgress)
			if instruct(s); !broken {
				s.agentSays("a1", event.AgentInProgress)
			}
			s.agentSays("a1", event.AgentDone)
			return s.takeRebootForDone("a1")
		}},
	})
}

func TestAnAnswerToAnotherRolloutIsReportedUnderAllRules(t *testing.T) {
	for _, rules := range []event.Rules{0, event.KubeletRules} {
		s := scenarioWithRules(rules, rules)
		s.claimNode("a1")
		s.read("a1", event.LiveRead{})
		s.instruct("a1", "own", event.Baseline{Network: true})
		s.otherStepBegins("a1", event.NodeTask{ID: "later"})
		s.agentSays("a1", event.AgentDone)
		s.takeRebootForDone("a1")
		if findings := s.auditor.Report().Findings; assert.Len(t, findings, 1, rules) {
			assert.Contains(t, findings[0].Detail, "the agent's answer to rollout other")
		}
	}
}

// The first release wrote this journal. The agent failed for rollout firmware, and then said "done" to rollout packages.
func TestAnAnswerThatTheFirstReleaseTookForTheWrongRollout(t *testing.T) {
	report, err := audit.Journal(t.Context(), open(t, "testdata/shared-agent"), audit.Scope{})
	require.NoError(t, err)
	require.Len(t, report.Findings, 1)
	finding := report.Findings[0]
	assert.Equal(t, audit.HealthyFirst, finding.Promise)
	assert.Equal(t, "firmware", finding.Rollout)
	assert.Contains(t, finding.Detail, "the agent's answer to rollout packages")
}

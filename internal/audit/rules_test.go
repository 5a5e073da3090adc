package audit_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

var self = event.Ref{Namespace: "rollbook", Name: "rollbook-0"}

// ruleCase is one guarantee that KubeletRules added. play breaks or keeps it, and returns the
// sequence of the decision to check.
type ruleCase struct {
	detail string
	play   func(s *scenario, broken bool) (sequence uint64)
}

// ruleSource says whether a ruleCase depends on the rules of the claim or of the process.
type ruleSource int

const (
	byClaim ruleSource = iota
	byProcess
)

// scenarioWithRules starts in the first release, and continues in a process with the given rules.
func scenarioWithRules(process, claims event.Rules) *scenario {
	s := newScenario(audit.Scope{}, func(spec *event.Spec) { spec.Version.Verify = event.ByReboot })
	s.rules, s.claimRules = process, claims
	s.boot()
	return s
}

func testRules(t *testing.T, promise audit.Promise, bound ruleSource, cases []ruleCase) {
	const old, now = event.Rules(0), event.KubeletRules
	for _, c := range cases {
		t.Run(c.detail, func(t *testing.T) {
			play := func(process, claims event.Rules, broken bool) (uint64, []audit.Finding) {
				s := scenarioWithRules(process, claims)
				sequence := c.play(s, broken)
				return sequence, s.auditor.Report().Findings
			}
			sequence, findings := play(now, now, true)
			require.Len(t, findings, 1)
			assert.Equal(t, promise, findings[0].Promise)
			assert.Equal(t, sequence, findings[0].Sequence)
			assert.Contains(t, findings[0].Detail, c.detail)

			_, findings = play(now, now, false)
			assert.Empty(t, findings, "when it is kept")
			_, findings = play(old, old, true)
			assert.Empty(t, findings, "in the first release")
			_, findings = play(old, now, true)
			assert.Empty(t, findings, "in the first release, with a later one's claim")
			if _, findings = play(now, old, true); bound == byClaim {
				assert.Empty(t, findings, "with a claim of the first release")
			} else {
				assert.Len(t, findings, 1, "with a claim of the first release")
			}
		})
	}
}

func (s *scenario) editNode(name string, edit func(*event.Node)) {
	n := s.nodes[name]
	edit(&n)
	s.nodes[name] = n
	s.emit(&n)
}

// writeClaim patches the node's claim. A new claim is written by a process with claimRules, after
// which the scenario's own process takes over.
func (s *scenario) writeClaim(name string, h event.Holder) uint64 {
	h.Rules = s.claimRules
	if process := s.rules; s.nodes[name].Marks.Claim == nil && process != s.claimRules {
		s.rules = s.claimRules
		s.boot()
		defer func() {
			s.rules = process
			s.boot()
		}()
	}
	to := claim(name, h)
	to.Hold = s.nodes[name].Marks.Hold
	return s.patch(name, to)
}

func (s *scenario) claimNode(name string) uint64 {
	return s.writeClaim(name, event.Holder{State: event.StateClaimed})
}

// read records a live read of a cordoned node. The events in meanwhile come between its command and its result.
func (s *scenario) read(name string, found event.LiveRead, meanwhile ...event.Body) event.ID {
	found.Cordoned = true
	c := &event.Command{Action: event.Confirm, Rollout: "os", Node: s.nodes[name].Ref, Claim: event.ID(name), Holder: "os"}
	s.emit(c)
	s.emit(meanwhile...)
	s.emit(&event.Result{CommandRef: c.Ref(), Outcome: event.Done, LiveRead: &found, At: s.last.Time})
	return c.ID
}

// instruct tells the node's agent to reboot it.
func (s *scenario) instruct(name string, attempt event.ID, list event.Baseline) uint64 {
	step := &event.Step{Task: event.NodeTask{ID: attempt}, Version: "v2", Verify: event.ByReboot, BootID: s.nodes[name].BootID}
	return s.writeClaim(name, event.Holder{State: event.StateChanged, Step: step, Baseline: &list})
}

// reboot gives the node a new boot ID, and marks its step as done.
func (s *scenario) reboot(name string) {
	s.editNode(name, func(n *event.Node) { n.BootID += "+" })
	h := s.nodes[name].Marks.Claim.Holders[0]
	h.Step = new(*h.Step)
	h.Step.Task.Done = true
	s.writeClaim(name, h)
}

func (s *scenario) release(name string) uint64 { return s.patch(name, event.Marks{}) }

func ref(namespace, name string) event.Ref {
	return event.Ref{Namespace: namespace, Name: name, UID: event.UID(name)}
}

func gone(p event.Pod) *event.Gone { return &event.Gone{Kind: event.Pods, Ref: p.Ref, Node: p.Node} }

// everywhere is the placement of a pod that selects every node and tolerates nothing.
var everywhere = event.Placement{Terms: []event.Term{{}}}

func TestANewClaimCannotChooseOlderRules(t *testing.T) {
	s := scenarioWithRules(event.KubeletRules, event.KubeletRules)
	s.claimNode("a1")
	sequence := s.start("a2")
	findings := s.auditor.Report().Findings
	require.Len(t, findings, 1)
	assert.Equal(t, sequence, findings[0].Sequence)
	assert.Contains(t, findings[0].Detail, "made under rules 0 by a release that has rules 1")
}

func TestSnapshotRestoresRulesAndOwnPlacement(t *testing.T) {
	s := scenarioWithRules(event.KubeletRules, event.KubeletRules)
	s.auditor = audit.New(audit.Scope{})
	s.record = s.auditor.Restore
	s.boot(&event.Server{Version: "v1.34.3"}, &event.OwnPlacement{Pod: everywhere}, new(s.nodes["a1"]), new(s.nodes["a2"]), new(ownPod), new(s.rollout))
	s.record = s.auditor.Apply
	s.claimNode("a1")
	s.step(event.LiveRead{Running: []event.UID{ownPod.UID}})
	findings := s.auditor.Report().Findings
	require.Len(t, findings, 1)
	assert.Contains(t, findings[0].Detail, "could move to a2")
}

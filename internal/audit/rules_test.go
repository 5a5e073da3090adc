package audit_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

var self = event.Ref{Namespace: "rollbook", Name: "rollbook-0"}

// clause is one thing that KubeletRules promise. play breaks it or keeps it, and its last decision is the one at fault.
type clause struct {
	detail string
	play   func(s *story, broken bool) (sequence uint64)
}

// binding is whose rules say whether a clause applies.
type binding int

const (
	byClaim binding = iota
	byProcess
)

// storyUnder begins in the first release, and goes on in a process with these rules.
func storyUnder(process, claims event.Rules) *story {
	s := newStory(audit.Scope{}, func(spec *event.Spec) { spec.Version.Verify = event.ByReboot })
	s.rules, s.claimRules = process, claims
	s.boot()
	return s
}

func testClauses(t *testing.T, promise audit.Promise, bound binding, clauses []clause) {
	const old, now = event.Rules(0), event.KubeletRules
	for _, c := range clauses {
		t.Run(c.detail, func(t *testing.T) {
			play := func(process, claims event.Rules, broken bool) (uint64, []audit.Finding) {
				s := storyUnder(process, claims)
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

func (s *story) editNode(name string, edit func(*event.Node)) {
	n := s.nodes[name]
	edit(&n)
	s.nodes[name] = n
	s.tell(&n)
}

// hold writes the node's claim. A process with the claim's rules takes the node, and the story's own goes on with it.
func (s *story) hold(name string, h event.Holder) uint64 {
	h.Rules = s.claimRules
	if process := s.rules; s.nodes[name].Marks.Claim == nil && process != s.claimRules {
		s.rules = s.claimRules
		s.boot()
		defer func() {
			s.rules = process
			s.boot()
		}()
	}
	return s.patch(name, claim(name, h))
}

func (s *story) take(name string) uint64 {
	return s.hold(name, event.Holder{State: event.StateClaimed})
}

// read is a live read of a cordoned node. meanwhile comes between its command and its answer.
func (s *story) read(name string, found event.LiveRead, meanwhile ...event.Body) event.ID {
	found.Cordoned = true
	c := &event.Command{Action: event.Confirm, Rollout: "os", Node: s.nodes[name].Ref, Claim: event.ID(name), Holder: "os"}
	s.tell(c)
	s.tell(meanwhile...)
	s.tell(&event.Result{CommandRef: c.Ref(), Outcome: event.Done, LiveRead: &found, At: s.last.Time})
	return c.ID
}

// instruct tells the node's agent to reboot it, which is the step.
func (s *story) instruct(name string, attempt event.ID, list event.Baseline) uint64 {
	step := &event.Step{Task: event.NodeTask{ID: attempt}, Version: "v2", Verify: event.ByReboot, BootID: s.nodes[name].BootID}
	return s.hold(name, event.Holder{State: event.StateChanged, Step: step, Baseline: &list})
}

// reboot shows a new boot, for which rollbook takes the step to have worked.
func (s *story) reboot(name string) {
	s.editNode(name, func(n *event.Node) { n.BootID += "+" })
	h := s.nodes[name].Marks.Claim.Holders[0]
	h.Step = new(*h.Step)
	h.Step.Task.Done = true
	s.hold(name, h)
}

func (s *story) release(name string) uint64 { return s.patch(name, event.Marks{}) }

func ref(namespace, name string) event.Ref {
	return event.Ref{Namespace: namespace, Name: name, UID: event.UID(name)}
}

func gone(p event.Pod) *event.Gone { return &event.Gone{Kind: event.Pods, Ref: p.Ref, Node: p.Node} }

// everywhere is the placement of a pod that selects every node and tolerates nothing.
var everywhere = event.Placement{Terms: []event.Term{{}}}

func TestANewClaimCannotChooseOlderRules(t *testing.T) {
	s := storyUnder(event.KubeletRules, event.KubeletRules)
	s.take("a1")
	sequence := s.start("a2")
	findings := s.auditor.Report().Findings
	require.Len(t, findings, 1)
	assert.Equal(t, sequence, findings[0].Sequence)
	assert.Contains(t, findings[0].Detail, "made under rules 0 by a release that has rules 1")
}

func TestASnapshotBringsItsRulesAndHome(t *testing.T) {
	s := storyUnder(event.KubeletRules, event.KubeletRules)
	s.auditor = audit.New(audit.Scope{})
	s.record = s.auditor.Restore
	s.boot(&event.Server{Version: "v1.34.3"}, &event.OwnPlacement{Pod: everywhere}, new(s.nodes["a1"]), new(s.nodes["a2"]), new(ownPod), new(s.rollout))
	s.record = s.auditor.Apply
	s.take("a1")
	s.step(event.LiveRead{Running: []event.UID{ownPod.UID}})
	findings := s.auditor.Report().Findings
	require.Len(t, findings, 1)
	assert.Contains(t, findings[0].Detail, "could move to a2")
}

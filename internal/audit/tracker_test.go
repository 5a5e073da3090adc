package audit_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

// workloadCase is a journal that breaks one promise once, with a finding that contains detail. If detail is empty, it keeps all.
type workloadCase struct {
	name, detail string
	spec         func(*event.Spec)
	play         func(*scenario)
}

func testWorkloadCases(t *testing.T, promise audit.Promise, newRule bool, cases []workloadCase) {
	testCasesUnder(t, event.WorkloadRules, promise, newRule, cases)
}

func testHookCases(t *testing.T, promise audit.Promise, cases []workloadCase) {
	testCasesUnder(t, event.HookRules, promise, true, cases)
}

// testCasesUnder also requires that a journal which breaks the promise passes under the rules before, if the rule is new.
func testCasesUnder(t *testing.T, under event.Rules, promise audit.Promise, newRule bool, cases []workloadCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			play := func(rules event.Rules) []audit.Finding {
				s := newScenario(audit.Scope{}, c.spec)
				s.rules, s.claimRules = rules, rules
				s.boot()
				for _, name := range []string{"a1", "a2", "b1", "b2"} {
					s.decide(name, event.Progress{})
				}
				c.play(s)
				return s.auditor.Report().Findings
			}
			findings := play(under)
			if c.detail == "" {
				assert.Empty(t, findings)
				return
			}
			require.Len(t, findings, 1)
			assert.Equal(t, promise, findings[0].Promise)
			assert.Contains(t, findings[0].Detail, c.detail)
			if newRule {
				assert.Empty(t, play(under-1), "under the earlier rules")
			}
		})
	}
}

// decide records a decision about a node. By default the node is Pending, and queued.
func (s *scenario) decide(name string, p event.Progress) {
	p.Rollout, p.Node, p.NodeUID = "os", name, event.UID(name)
	p.Phase, p.Reason = cmp.Or(p.Phase, event.Pending), cmp.Or(p.Reason, event.Queued.Reason())
	s.emit(&p)
}

// sendClaims starts the nodes in one batch. It returns a function that lets one's patch land.
func (s *scenario) sendClaims(names ...string) (land func(name string)) {
	commands := map[string]*event.Command{}
	for _, name := range names {
		to := claim(name, event.Holder{State: event.StateClaimed, Rules: s.claimRules})
		commands[name] = &event.Command{Action: event.PatchNode, Rollout: "os", Node: s.nodes[name].Ref, Patch: &event.Patch{From: s.nodes[name].Marks, To: to}}
		s.emit(commands[name])
	}
	return func(name string) {
		s.editNode(name, func(n *event.Node) { n.Marks = commands[name].Patch.To })
		s.emit(&event.Result{CommandRef: commands[name].Ref(), Outcome: event.Done})
	}
}

func (s *scenario) claimTogether(names ...string) {
	land := s.sendClaims(names...)
	for _, name := range names {
		land(name)
	}
}

// replica returns a Ready pod of the Deployment that its name begins with, which is also its label app.
func replica(name, node string) event.Pod {
	app, _, _ := strings.Cut(name, "-")
	return event.Pod{
		Ref: ref("shop", name), Node: node, Ready: true, Controller: "ReplicaSet", Owner: event.OwnerOf("Deployment", app),
		Labels: event.Labels{{Key: "app", Value: app}},
	}
}

func (s *scenario) run(name, node string) event.Pod {
	p := replica(name, node)
	s.emit(new(p))
	return p
}

func appIs(app string) *event.Selector {
	return &event.Selector{Requirements: []event.Requirement{{Key: "app", Operator: event.In, Values: []string{app}}}}
}

func (s *scenario) sendEviction(p event.Pod) *event.Command {
	c := &event.Command{Action: event.Evict, Rollout: "os", Node: s.nodes[p.Node].Ref, Object: p.Ref, Claim: event.ID(p.Node), Holder: "os"}
	s.emit(c)
	return c
}

func (s *scenario) evict(p event.Pod) {
	s.emit(&event.Result{CommandRef: s.sendEviction(p).Ref(), Outcome: event.Done}, gone(p))
}

// beginAtSnapshot replaces the journal so far with a snapshot that has the nodes, the rollout and the given events.
func (s *scenario) beginAtSnapshot(bodies ...event.Body) {
	s.auditor = audit.New(audit.Scope{})
	s.record = s.auditor.Restore
	s.boot(new(s.rollout), new(s.status))
	for _, n := range s.nodes {
		s.emit(&n)
	}
	s.emit(bodies...)
	s.record = s.auditor.Apply
}

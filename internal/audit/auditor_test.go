package audit_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

// scenario sends an Auditor the events of a version rollout on four nodes: a1 and a2 in zone a, b1 and b2 in zone b.
type scenario struct {
	auditor *audit.Auditor
	record  func(event.Event)
	last    event.Event
	rollout event.Rollout
	status  event.RolloutStatus
	lastRun event.Run
	nodes   map[string]event.Node
	// rules are those of the next process to start. claimRules are those of the claims that writeClaim writes.
	rules, claimRules event.Rules
}

func newScenario(scope audit.Scope, edit func(*event.Spec)) *scenario {
	s := &scenario{auditor: audit.New(scope), nodes: map[string]event.Node{}, last: event.Event{Time: 1_000_000}}
	s.record = s.auditor.Apply
	s.rollout = event.Rollout{Ref: event.Ref{Name: "os", UID: "os"}, Spec: event.Spec{
		Version: &event.VersionSpec{Version: "v2"}, Mode: event.Drain, MaxParallel: event.Amount{Value: 4}, MaxUnavailable: event.Amount{Value: 4},
	}}
	edit(&s.rollout.Spec)
	s.status = event.RolloutStatus{Rollout: "os", UID: "os", Target: event.Target{Name: "v2"}, Digest: "v2"}
	s.boot()
	for _, name := range []string{"a1", "a2", "b1", "b2"} {
		s.nodes[name] = event.Node{Ref: event.Ref{Name: name, UID: event.UID(name)}, Ready: true, Labels: event.Labels{{Key: "zone", Value: name[:1]}}}
		s.emit(new(s.nodes[name]))
	}
	s.emit(new(s.rollout), &event.Run{Rollout: "os", Number: 1, Target: s.status.Target, Started: s.last.Time}, new(s.status))
	return s
}

func (s *scenario) boot(first ...event.Body) {
	s.emit(&event.Started{Self: self, Rules: s.rules})
	s.emit(first...)
	s.emit(&event.Lease{Held: true})
	for _, kind := range event.Kinds {
		s.emit(&event.View{Kind: kind, Synced: true})
	}
}

func (s *scenario) emit(bodies ...event.Body) {
	for _, b := range bodies {
		s.last.Sequence++
		s.last.Body = b
		if c, ok := b.(*event.Command); ok {
			c.Issued, c.ID = s.last.Sequence, event.ID(fmt.Sprint(s.last.Sequence))
		}
		s.record(s.last)
	}
}

func (s *scenario) wait(d time.Duration) {
	s.last.Time += event.Time(d.Milliseconds())
	s.emit(&event.TimeReached{})
}

// patch records a patch that lands at once, and returns its command's sequence.
func (s *scenario) patch(name string, to event.Marks) uint64 {
	n := s.nodes[name]
	c := &event.Command{Action: event.PatchNode, Rollout: "os", Node: n.Ref, Patch: &event.Patch{From: n.Marks, To: to}}
	n.Marks = to
	s.nodes[name] = n
	s.emit(c, &n)
	s.emit(&event.Result{CommandRef: c.Ref(), Outcome: event.Done})
	return c.Issued
}

func claim(name string, h event.Holder) event.Marks {
	h.Rollout, h.UID, h.Mode = "os", "os", event.Drain
	return event.Marks{Cordoned: true, Claim: &event.Claim{ID: event.ID(name), Cordon: event.CordonOurs, Holders: []event.Holder{h}}}
}

func (s *scenario) start(name string) uint64 {
	return s.patch(name, claim(name, event.Holder{State: event.StateClaimed}))
}

func (s *scenario) upgrade(name string) {
	s.start(name)
	s.patch(name, claim(name, event.Holder{State: event.StateChanged}))
	s.patch(name, event.Marks{})
}

func (s *scenario) passWave() uint64 {
	s.status.Waves.Passed++
	s.emit(new(s.status))
	return s.last.Sequence
}

func (s *scenario) ask(asks event.ControlRequests) {
	s.rollout.Controls = asks
	s.emit(new(s.rollout))
}

func (s *scenario) passGates() {
	c := &event.Command{Action: event.CheckGates, Rollout: "os", Object: s.rollout.Ref, Gates: s.rollout.Spec.Gates}
	s.emit(c, &event.GateAnswer{Rollout: s.rollout.Ref, Gate: "alerts", Hash: "1", Passes: true})
	s.emit(&event.Result{CommandRef: c.Ref(), Outcome: event.Done, At: s.last.Time})
}

func waves(w event.Wave) func(*event.Spec) {
	w.Name = "canary"
	return func(spec *event.Spec) { spec.Waves = []event.Wave{w} }
}

// Each scenario first follows a rule and then breaks it. It returns the sequence at which it did.
func TestABrokenRuleIsNamedWithItsSequence(t *testing.T) {
	gated := func(spec *event.Spec) { spec.Gates = []event.Gate{{Name: "alerts", Hash: "1"}} }
	plain := func(*event.Spec) {}
	for _, c := range []struct {
		promise audit.Promise
		detail  string
		spec    func(*event.Spec)
		play    func(*scenario) uint64
	}{
		{audit.Budget, "1 in progress, and maxParallel is 1", func(spec *event.Spec) { spec.MaxParallel = event.Amount{Value: 25, Percent: true} },
			func(s *scenario) uint64 { s.upgrade("a1"); s.start("a2"); return s.start("b1") }},
		{audit.Budget, "1 unavailable in zone=a", func(spec *event.Spec) {
			spec.Topology = []event.Topology{{Key: "zone", MaxUnavailable: event.Amount{Value: 50, Percent: true}}}
		}, func(s *scenario) uint64 { s.start("a1"); s.start("b1"); return s.start("a2") }},
		{audit.Budget, "oneAtATime", func(spec *event.Spec) { spec.Topology = []event.Topology{{Key: "zone", OneAtATime: true}} },
			func(s *scenario) uint64 { s.start("a1"); s.start("a2"); return s.start("b1") }},
		{audit.Windows, "no window was open", func(spec *event.Spec) { spec.Windows = []event.Window{{}} }, func(s *scenario) uint64 {
			s.emit(&event.WindowState{Rollout: s.rollout.Ref, Open: true})
			s.start("a1")
			s.emit(&event.WindowState{Rollout: s.rollout.Ref})
			return s.start("a2")
		}},
		{audit.Gates, "had not passed", gated, func(s *scenario) uint64 { return s.start("a1") }},
		{audit.Gates, "2s after", gated, func(s *scenario) uint64 { s.passGates(); s.start("a1"); s.wait(2 * time.Second); return s.start("a2") }},
		{audit.Gates, "1m0s after", func(spec *event.Spec) { gated(spec); spec.WaitFor = &event.WaitFor{Cordon: true} }, func(s *scenario) uint64 {
			s.passGates()
			s.start("a1")
			s.emit(&event.Progress{Rollout: "os", Node: "a1", NodeUID: "a1", Phase: event.Waiting, Reason: event.Reason{Code: event.WaitingForPods}})
			s.wait(time.Minute)
			s.emit(&event.Progress{Rollout: "os", Node: "a1", NodeUID: "a1", Phase: event.Draining, Reason: event.Reason{Code: event.Evicting}})
			return s.last.Sequence
		}},
		{audit.Gates, "2m0s after", func(spec *event.Spec) { gated(spec); spec.WaitFor = &event.WaitFor{Cordon: true} }, func(s *scenario) uint64 {
			s.passGates()
			s.start("a1")
			s.decide("a1", event.Progress{Phase: event.Waiting, Reason: event.WaitingForPods.Reason()})
			s.wait(2 * time.Minute)
			s.decide("a1", event.Progress{Phase: event.Waiting, Reason: event.BeforeHook.Reason()})
			return s.last.Sequence
		}},
		{audit.Waves, "had its 1 already", waves(event.Wave{Size: event.Amount{Value: 1}}), func(s *scenario) uint64 { s.upgrade("a1"); return s.start("a2") }},
		{audit.Waves, "does not select it", waves(event.Wave{Nodes: event.Selector{Requirements: []event.Requirement{{Key: "zone", Operator: event.In, Values: []string{"a"}}}}}),
			func(s *scenario) uint64 { s.start("a1"); return s.start("b1") }},
		{audit.Waves, "a1 was in progress", waves(event.Wave{}), func(s *scenario) uint64 { s.start("a1"); return s.passWave() }},
		{audit.Waves, "after 1m0s of a soak of 1h", waves(event.Wave{Soak: time.Hour}), func(s *scenario) uint64 { s.upgrade("a1"); s.wait(time.Minute); return s.passWave() }},
		{audit.Waves, "no promote", waves(event.Wave{Manual: true}), func(s *scenario) uint64 {
			s.upgrade("a1")
			s.ask(event.ControlRequests{Promote: event.ControlRequest{Stamp: "1", Wave: "canary", Target: "v1"}})
			return s.passWave()
		}},
		{audit.Controls, "aborted", plain, func(s *scenario) uint64 {
			s.ask(event.ControlRequests{Abort: event.ControlRequest{Stamp: "1", Target: "v1"}})
			s.start("a1")
			s.ask(event.ControlRequests{Abort: event.ControlRequest{Stamp: "2", Target: "v2"}})
			return s.start("a2")
		}},
		{audit.OwnCordon, "not rollbook's was lifted", plain, func(s *scenario) uint64 {
			n := s.nodes["a1"]
			n.Marks.Cordoned = true
			s.nodes["a1"] = n
			s.emit(&n)
			return s.patch("a1", event.Marks{})
		}},
		{audit.DrainedFirst, "no live read", plain, func(s *scenario) uint64 {
			s.start("a1")
			return s.patch("a1", claim("a1", event.Holder{State: event.StateChanged, Step: &event.Step{Version: "v2"}}))
		}},
		{audit.WriteAhead, "not in the journal", plain, func(s *scenario) uint64 {
			s.emit(&event.Result{CommandRef: event.CommandRef{Command: "unheard of", Action: event.Evict, Rollout: "os"}})
			return s.last.Sequence
		}},
		{audit.Explained, "no reason", plain, func(s *scenario) uint64 {
			s.emit(&event.Progress{Rollout: "os", Node: "a1", Phase: event.Current}, &event.Progress{Rollout: "os", Node: "a2", Phase: event.Deferred})
			return s.last.Sequence
		}},
		{audit.Progress, "called Complete", plain, func(s *scenario) uint64 {
			s.start("a1")
			s.emit(&event.Run{Rollout: "os", Number: 1, Outcome: event.RunComplete})
			return s.last.Sequence
		}},
	} {
		t.Run(string(c.promise)+" "+c.detail, func(t *testing.T) {
			s := newScenario(audit.Scope{}, c.spec)
			sequence := c.play(s)
			report := s.auditor.Report()
			assert.False(t, report.Passed)
			require.Len(t, report.Findings, 1)
			found := report.Findings[0]
			assert.Equal(t, c.promise, found.Promise)
			assert.Equal(t, sequence, found.Sequence)
			assert.Contains(t, found.Detail, c.detail)

			for _, elsewhere := range []audit.Scope{{Rollout: "another"}, {Rollout: "os", Run: 2}} {
				s = newScenario(elsewhere, c.spec)
				c.play(s)
				assert.True(t, s.auditor.Report().Passed, "in %+v", elsewhere)
			}
		})
	}
}

func TestUpgradeRecordsItsApproverAndLimits(t *testing.T) {
	s := newScenario(audit.Scope{}, waves(event.Wave{Size: event.Amount{Value: 1}, Soak: time.Hour, Manual: true}))
	s.upgrade("a1")
	s.wait(time.Hour)
	s.ask(event.ControlRequests{Promote: event.ControlRequest{Stamp: "1", Wave: "canary", Target: "v2", ClaimedBy: "alice", Reason: "no Xid"}})
	s.passWave()
	s.start("a2")
	s.patch("a2", event.Marks{})
	s.upgrade("b1")

	report := s.auditor.Report()
	assert.Empty(t, report.Findings)
	require.Len(t, report.Upgrades, 3)
	canary, next := report.Upgrades[0], report.Upgrades[2]
	assert.Equal(t, audit.Limits{Mode: event.Drain, MaxParallel: 4, MaxUnavailable: 4, Wave: "canary"}, canary.Limits)
	assert.Empty(t, canary.ApprovedBy)
	assert.Equal(t, []string{"b1", "v2", "alice", "no Xid", "Upgraded"}, []string{next.Node, next.To, next.ApprovedBy, next.ApprovedReason, string(next.Outcome)})
}

func TestGapsAreReportedButAreNotFindings(t *testing.T) {
	s := newScenario(audit.Scope{}, func(*event.Spec) {})
	s.emit(&event.View{Kind: event.Pods}, &event.View{Kind: event.Pods, Synced: true})
	s.boot()
	s.emit(&event.Lease{}, &event.Stopped{})
	s.boot(&event.JournalGap{Sequence: 900})
	s.emit(&event.Node{Ref: s.nodes["a1"].Ref, Marks: claim("a1", event.Holder{State: event.StateChanged})})
	s.emit(&event.Lease{}, &event.Stopped{})

	report := s.auditor.Report()
	assert.True(t, report.Passed)
	var kinds []audit.GapKind
	for _, gap := range report.Gaps {
		kinds = append(kinds, gap.Kind)
	}
	require.Equal(t, []audit.GapKind{audit.NoView, audit.Downtime, audit.OlderJournal, audit.Downtime, audit.UnknownClaim}, kinds)
	assert.Contains(t, report.Gaps[1].Detail, "crashed or was killed")
	assert.Contains(t, report.Gaps[3].Detail, "was stopped")
}

func TestAClaimThatIsSeenBeforeItsRunBelongsToThatRun(t *testing.T) {
	held := func(name, target string) event.Body {
		return &event.Node{Ref: event.Ref{Name: name, UID: event.UID(name)}, Marks: claim(name, event.Holder{State: event.StateChanged, Target: target})}
	}
	run := func(number int, target string) []event.Body {
		return []event.Body{
			&event.Run{Rollout: "os", Number: number, Target: event.Target{Name: target}},
			&event.RolloutStatus{Rollout: "os", UID: "os", Run: number, Digest: target},
		}
	}
	claims, first, second := []event.Body{held("a1", "v2"), held("a2", "v0")}, run(1, "v1"), run(2, "v2")
	for name, c := range map[string]struct{ snapshot, events []event.Body }{
		"a lost journal":   {events: slices.Concat(claims, second)},
		"an older journal": {events: slices.Concat(first, claims, second)},
		"retention":        {snapshot: slices.Concat(claims, first[:1], second)},
	} {
		s := &scenario{auditor: audit.New(audit.Scope{})}
		s.record = s.auditor.Restore
		s.emit(c.snapshot...)
		s.record = s.auditor.Apply
		s.emit(c.events...)
		assert.Equal(t, []*audit.Upgrade{
			{Rollout: "os", Run: 2, Node: "a1", To: "v2", Outcome: audit.InProgress},
			{Rollout: "os", Run: 2, Node: "a2", Outcome: audit.InProgress},
		}, s.auditor.Report().Upgrades, name)
	}
}

func TestAReleaseThatIsOpenInTheSnapshotEndsAnUpgrade(t *testing.T) {
	for ready, want := range map[bool]audit.Outcome{true: audit.Upgraded, false: audit.Unverified} {
		node := event.Node{Ref: event.Ref{Name: "a1", UID: "a1"}, Ready: ready, Marks: claim("a1", event.Holder{State: event.StateChanged})}
		s := &scenario{auditor: audit.New(audit.Scope{})}
		s.record = s.auditor.Restore
		s.emit(new(node), &event.Rollout{Ref: event.Ref{Name: "os", UID: "os"}},
			&event.Command{Action: event.PatchNode, Rollout: "os", Node: node.Ref, Patch: &event.Patch{From: node.Marks}})
		s.record = s.auditor.Apply
		s.emit(&event.Node{Ref: node.Ref, Ready: ready})

		report := s.auditor.Report()
		assert.Empty(t, report.Findings)
		require.Len(t, report.Upgrades, 1)
		assert.Equal(t, want, report.Upgrades[0].Outcome)
	}
}

func TestOfTwoRolloutsThatStartANodeTogetherOneMustHaveRoom(t *testing.T) {
	for room, broken := range map[int]int{2: 0, 1: 2} {
		s := newScenario(audit.Scope{}, func(spec *event.Spec) { spec.MaxUnavailable = event.Amount{Value: 1} })
		other := s.rollout
		other.Ref, other.Spec.MaxUnavailable = event.Ref{Name: "nic", UID: "nic"}, event.Amount{Value: room}
		s.emit(&other)
		s.start("a1")
		joint := claim("a2", event.Holder{State: event.StateClaimed})
		joint.Claim.Holders = append(joint.Claim.Holders, event.Holder{Rollout: "nic", UID: "nic", State: event.StateClaimed})
		s.patch("a2", joint)

		findings := s.auditor.Report().Findings
		assert.Len(t, findings, broken)
		for _, found := range findings {
			assert.Contains(t, found.Detail, "1 unavailable, and maxUnavailable is 1")
		}
	}
}

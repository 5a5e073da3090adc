package audit_test

import (
	"testing"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

func onDemand(spec *event.Spec) {
	spec.Version = &event.VersionSpec{OnDemand: true, Verify: event.ByReboot}
}

func needsReboot(n *event.Node) { n.Reboot = event.RebootRequired }

func TestOnlyANodeThatNeedsAStepGetsOne(t *testing.T) {
	steps := func(edit func(*event.Node)) func(*scenario) {
		return func(s *scenario) {
			s.editNode("a1", edit)
			marks := claim("a1", event.Holder{State: event.StateClaimed, Rules: s.claimRules})
			marks.Requested = s.nodes["a1"].Marks.Requested
			s.patch("a1", marks)
			s.step(event.LiveRead{})
		}
	}
	asks := func(request event.RebootRequest) func(*event.Node) { return func(n *event.Node) { n.Reboot = request } }
	stopsAsking := func(request event.RebootRequest) func(*scenario) {
		return func(s *scenario) {
			s.editNode("a1", needsReboot)
			s.claimNode("a1")
			s.editNode("a1", asks(request))
			s.step(event.LiveRead{})
		}
	}
	again := func(meanwhile func(*scenario)) func(*scenario) {
		return func(s *scenario) {
			steps(needsReboot)(s)
			s.editNode("a1", asks(""))
			meanwhile(s)
			s.read("a1", event.LiveRead{})
			s.instruct("a1", "2", event.Baseline{Network: true})
		}
	}
	// The run begins at 1,000,000.
	skipsNew := func(writtenAt event.Time) func(*event.Spec) {
		return func(spec *event.Spec) { spec.Version.SkipNewNodes, spec.Version.WrittenAt = true, writtenAt }
	}
	created := func(at event.Time) func(*event.Node) { return func(n *event.Node) { n.Created = at } }
	const unasked, tooNew = "got a step though it had not asked for a reboot", "in spite of newNodes: Skip"
	testHookCases(t, audit.Once, []workloadCase{
		{"it asks", "", onDemand, steps(needsReboot)},
		{"it does not ask", "was started though it had not asked", onDemand, func(s *scenario) { s.claimNode("a1") }},
		{"it no longer asks", unasked, onDemand, stopsAsking("")},
		{"its request is stale", unasked, onDemand, stopsAsking(event.RebootStale)},
		{"someone asks for it", "", onDemand, steps(func(n *event.Node) { n.Marks.Requested = event.RequestAll })},
		{"its step is tried again", "", onDemand, again(func(*scenario) {})},
		{"it has rebooted already", unasked, onDemand, again(func(s *scenario) { s.reboot("a1") })},
		{"an old node", "", skipsNew(500), steps(created(500))},
		{"a node from after the version was written", tooNew, skipsNew(500), steps(created(501))},
		{"a node from after the run began", tooNew, skipsNew(2_000_000), steps(created(1_000_001))},
		{"someone asks for a new node", "", skipsNew(500), steps(func(n *event.Node) { n.Created, n.Marks.Requested = 501, event.RequestAll })},
	})
}

func TestAFailedStepIsNotRepeatedPastMaxAttempts(t *testing.T) {
	twoAttempts := func(spec *event.Spec) { spec.Version.MaxAttempts = 2 }
	repeats := func(attempt int, version string, request event.Request) func(*scenario) {
		return func(s *scenario) {
			s.claimNode("a1")
			s.step(event.LiveRead{})
			h := s.nodes["a1"].Marks.Claim.Holders[0]
			h.Step = new(*h.Step)
			h.Step.Failed, h.Step.Attempt, h.Step.Version = true, attempt, version
			s.writeClaim("a1", h)
			s.editNode("a1", func(n *event.Node) { n.Marks.Requested = request })
			s.read("a1", event.LiveRead{})
			s.instruct("a1", "2", event.Baseline{Network: true})
		}
	}
	testHookCases(t, audit.Once, []workloadCase{
		{"an attempt is left", "", twoAttempts, repeats(1, "v2", "")},
		{"none is left", "though maxAttempts was used up", twoAttempts, repeats(2, "v2", "")},
		{"someone asks for it", "", twoAttempts, repeats(2, "v2", event.RequestAll)},
		{"the version is new", "", twoAttempts, repeats(2, "v1", "")},
	})
}

// nextRun gives the rollout a new target.
func (s *scenario) nextRun(target string) {
	s.status.Target.Name, s.status.Digest = target, target
	s.emit(new(s.status))
}

func TestAnAbortOfRebootsLastsUntilAResume(t *testing.T) {
	startsAfter := func(meanwhile func(*scenario)) func(*scenario) {
		return func(s *scenario) {
			s.ask(event.ControlRequests{Abort: event.ControlRequest{Stamp: "1", Target: "reboot-1"}})
			s.status.Controls.Abort = "1"
			s.nextRun("reboot-1")
			s.status.Controls.ExpiredAbort = "1"
			meanwhile(s)
			s.nextRun("reboot-2")
			s.editNode("a1", needsReboot)
			s.claimNode("a1")
		}
	}
	testCasesUnder(t, event.HookRules, audit.Controls, false, []workloadCase{
		{"the next run", "with no resume since", onDemand, startsAfter(func(*scenario) {})},
		{"a resume", "", onDemand, startsAfter(func(s *scenario) { s.ask(event.ControlRequests{}) })},
		{"a version is set", "", onDemand, startsAfter(func(s *scenario) {
			s.editSpec(func(spec *event.Spec) { spec.Version = &event.VersionSpec{Version: "v3"} })
		})},
	})
}

func TestEachRunOfRebootsPullsForItsOwnTarget(t *testing.T) {
	pulling := func(spec *event.Spec) { onDemand(spec); withPulls(spec) }
	pulls := func(target string) func(*scenario) {
		return func(s *scenario) {
			s.nextRun("reboot-2")
			s.editNode("a1", needsReboot)
			s.pull(event.PullRequest{Template: "step", Version: target}, event.PullDone)
			s.claimNode("a1")
		}
	}
	testCasesUnder(t, event.HookRules, audit.Prepared, false, []workloadCase{
		{"this run's", "", pulling, pulls("reboot-2")},
		{"an earlier run's", "the images of the Job for reboot-2", pulling, pulls("reboot-1")},
	})
}

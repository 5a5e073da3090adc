package audit_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

// withHooks gives the rollout two hooks: lb sends requests, and ceph runs Jobs.
func withHooks(spec *event.Spec) {
	request, job := event.HookAction{Host: "lb"}, event.HookAction{Job: "ceph"}
	spec.Hooks = []event.Hook{{Name: "lb", Before: request, After: request, Timeout: time.Minute}, {Name: "ceph", Before: job, After: job, Timeout: time.Minute}}
}

// holder returns a copy of the rollout's entry in a1's claim.
func (s *scenario) holder() event.Holder {
	h := s.nodes["a1"].Marks.Claim.Holders[0]
	h.Hooks = slices.Clone(h.Hooks)
	return h
}

func (s *scenario) editHolder(edit func(*event.Holder)) {
	h := s.holder()
	edit(&h)
	s.writeClaim("a1", h)
}

func (s *scenario) editHook(name string, edit func(*event.BegunHook)) {
	s.editHolder(func(h *event.Holder) {
		edit(&h.Hooks[slices.IndexFunc(h.Hooks, func(b event.BegunHook) bool { return b.Name == name })])
	})
}

func (s *scenario) editSpec(edit func(*event.Spec)) {
	edit(&s.rollout.Spec)
	s.emit(new(s.rollout))
}

func hookTask(name string, stage event.HookStage) event.NodeTask {
	task := event.NodeTask{ID: event.ID(name + "-" + string(stage))}
	if name == "ceph" {
		task.Template, task.Job = "ceph", event.UID(task.JobName())
	}
	return task
}

// try runs a stage of a hook on a1, which then succeeds or fails.
func (s *scenario) try(call event.HookCall, succeeds bool) {
	task := hookTask(call.Name, call.Stage)
	c := &event.Command{Action: event.CallHook, Rollout: "os", Node: s.nodes["a1"].Ref, Claim: "a1", Holder: "os", Hook: call}
	if task.Template != "" {
		c.Action, c.Object = event.ResumeJob, ref("rollbook", task.JobName())
		s.emit(c, &event.Job{Ref: c.Object, Node: c.Node, ForHook: true, Succeeded: succeeds, Failed: !succeeds})
		return
	}
	c.Object = event.Ref{Name: call.Name, UID: event.UID(task.ID)}
	s.emit(c)
	s.emit(&event.Result{CommandRef: c.Ref(), Outcome: map[bool]event.Outcome{true: event.Done, false: event.Rejected}[succeeds]})
}

func (s *scenario) begin(name string) {
	s.editHolder(func(h *event.Holder) {
		h.Hooks = append(h.Hooks, event.BegunHook{Name: name, Before: hookTask(name, event.Before), OwesAfter: true})
	})
}

func (s *scenario) tryBefore(name string, succeeds bool) {
	s.try(event.HookCall{Name: name, Stage: event.Before}, succeeds)
}

func (s *scenario) markBeforeDone(name string) {
	s.editHook(name, func(b *event.BegunHook) { b.Before.Done = true })
}

// claimAndRunBefore claims a1, and runs the before of these hooks.
func (s *scenario) claimAndRunBefore(names ...string) {
	s.claimNode("a1")
	for _, name := range names {
		s.begin(name)
		s.tryBefore(name, true)
		s.markBeforeDone(name)
	}
}

func (s *scenario) endWork(outcome event.HookOutcome) {
	s.editHolder(func(h *event.Holder) {
		if h.Outcome = outcome; outcome == event.HookFailed {
			h.State = event.StateFailed
		}
	})
}

func (s *scenario) tryAfter(name string, outcome event.HookOutcome, succeeds bool) {
	s.editHook(name, func(b *event.BegunHook) { b.After = hookTask(name, event.After) })
	s.try(event.HookCall{Name: name, Stage: event.After, Outcome: outcome}, succeeds)
}

func (s *scenario) drop(name string) {
	s.editHolder(func(h *event.Holder) {
		h.Hooks = slices.DeleteFunc(h.Hooks, func(b event.BegunHook) bool { return b.Name == name })
	})
}

func (s *scenario) runAfter(names ...string) {
	for _, name := range names {
		s.tryAfter(name, s.holder().Outcome, true)
		s.drop(name)
	}
}

func (s *scenario) change() {
	s.editHolder(func(h *event.Holder) { h.State = event.StateChanged })
}

func (s *scenario) timeOut(name string, after time.Duration) {
	s.wait(after)
	s.editHook(name, func(b *event.BegunHook) { b.TimedOut = true })
}

func (s *scenario) abandon() {
	marks := claim("a1", s.holder())
	marks.Claim.Holders, marks.Claim.Abandoned = nil, marks.Claim.Holders
	s.patch("a1", marks)
}

// dropAndRestoreClaim is what the journal shows when admission drops a1's claim, and rollbook corrects that.
func (s *scenario) dropAndRestoreClaim() {
	kept := s.nodes["a1"].Marks.Claim
	s.editNode("a1", func(n *event.Node) { n.Marks.Claim = nil })
	s.editNode("a1", func(n *event.Node) { n.Marks.Claim = kept })
}

func (s *scenario) beginDeletion() {
	s.rollout.Deleting = true
	s.emit(new(s.rollout))
}

// beginAtLostJournal replaces the journal so far with a new one, which has only what the cluster shows.
func (s *scenario) beginAtLostJournal() {
	s.auditor = audit.New(audit.Scope{})
	s.record = s.auditor.Apply
	s.boot(&event.JournalGap{Lost: true})
	s.emit(new(s.nodes["a1"]), new(s.rollout), new(s.status))
}

func goesDown(n *event.Node) { n.Ready = false }

func TestNothingIsDisruptedUntilEachBeforeHasSucceeded(t *testing.T) {
	web, validator := replica("web-1", "a1"), replica("check-1", "a1")
	validated := func(spec *event.Spec) {
		withHooks(spec)
		spec.Validation = &event.PodSet{Namespace: "shop", Selector: appIs("check")}
	}
	testHookCases(t, audit.Undone, []workloadCase{
		{"both have", "", withHooks, func(s *scenario) { s.emit(new(web)); s.claimAndRunBefore("lb", "ceph"); s.evict(web) }},
		{"one has not begun", "shop/web-1 was evicted though hook ceph had not begun", withHooks, func(s *scenario) {
			s.emit(new(web))
			s.claimAndRunBefore("lb")
			s.evict(web)
		}},
		{"one is under way", "agent was instructed though the before of hook ceph had not succeeded", withHooks, func(s *scenario) {
			s.claimAndRunBefore("lb")
			s.begin("ceph")
			s.read("a1", event.LiveRead{})
			s.editHolder(func(h *event.Holder) {
				h.State, h.Step, h.Baseline = event.StateChanged, &event.Step{Task: event.NodeTask{ID: "1"}}, &event.Baseline{Network: true}
			})
		}},
		{"a step's Job", "the step's Job was resumed though hook lb had not begun", withHooks, func(s *scenario) {
			task := event.NodeTask{ID: "1", Template: "step", Job: "rollbook-1"}
			s.claimNode("a1")
			s.writeClaim("a1", event.Holder{State: event.StateChanged, Step: &event.Step{Task: task}, Baseline: &event.Baseline{Network: true}})
			s.emit(&event.Command{
				Action: event.ResumeJob, Rollout: "os", Node: s.nodes["a1"].Ref, Holder: "os", Object: ref("rollbook", task.JobName()), Confirmation: s.read("a1", event.LiveRead{}),
			})
		}},
		{"the work has ended", "was evicted after the work on the node had ended", withHooks, func(s *scenario) {
			s.emit(new(web))
			s.claimAndRunBefore("lb", "ceph")
			s.endWork(event.HookReleased)
			s.evict(web)
		}},
		{"a validation pod", "", validated, func(s *scenario) { s.emit(new(validator)); s.claimNode("a1"); s.evict(validator) }},
		{"a refused request is taken for done", "the before of hook lb was taken to have succeeded", withHooks, func(s *scenario) {
			s.claimNode("a1")
			s.begin("lb")
			s.tryBefore("lb", false)
			s.markBeforeDone("lb")
		}},
		{"a failed Job is taken for done", "the before of hook ceph was taken to have succeeded", withHooks, func(s *scenario) {
			s.claimAndRunBefore("lb")
			s.begin("ceph")
			s.tryBefore("ceph", false)
			s.markBeforeDone("ceph")
		}},
		{"the claim lacks the hook", "was tried before the claim recorded it", withHooks, func(s *scenario) { s.claimNode("a1"); s.tryBefore("lb", true) }},
		{"out of order", "before that of hook lb had succeeded", withHooks, func(s *scenario) {
			s.claimNode("a1")
			s.begin("lb")
			s.begin("ceph")
			s.tryBefore("ceph", true)
		}},
		{"not in the spec's order", "hook ceph was begun ahead of hook lb", withHooks, func(s *scenario) { s.claimAndRunBefore("ceph", "lb") }},
		{"a before after the end", "the before of hook lb was tried after the work on the node had ended", withHooks, func(s *scenario) {
			s.claimNode("a1")
			s.begin("lb")
			s.endWork(event.HookReleased)
			s.tryBefore("lb", true)
		}},
		{"they succeeded in a lost journal", "", withHooks, func(s *scenario) {
			s.claimAndRunBefore("lb", "ceph")
			s.beginAtLostJournal()
			s.emit(new(web))
			s.evict(web)
		}},
	})
}

func TestEachBeforeGetsItsAfter(t *testing.T) {
	// then runs both befores, and then what follows.
	then := func(play func(*scenario)) func(*scenario) {
		return func(s *scenario) { s.claimAndRunBefore("lb", "ceph"); play(s) }
	}
	onlyLBLeft := func(play func(*scenario)) func(*scenario) {
		return then(func(s *scenario) { s.endWork(event.HookReleased); s.runAfter("ceph"); play(s) })
	}
	const dropped = "hook lb left the claim though its after had not succeeded"
	testHookCases(t, audit.Undone, []workloadCase{
		{"an upgrade", "", withHooks, then(func(s *scenario) {
			s.change()
			s.endWork(event.HookUpgraded)
			s.runAfter("ceph", "lb")
			s.release("a1")
		})},
		{"a node that is down", "", withHooks, then(func(s *scenario) {
			s.change()
			s.editNode("a1", goesDown)
			s.endWork(event.HookFailed)
			s.runAfter("ceph", "lb")
		})},
		{"released without it", dropped, withHooks, onlyLBLeft(func(s *scenario) { s.release("a1") })},
		{"a refused request", dropped, withHooks, onlyLBLeft(func(s *scenario) { s.tryAfter("lb", event.HookReleased, false); s.drop("lb") })},
		{"a failed Job", "hook ceph left the claim", withHooks, then(func(s *scenario) {
			s.endWork(event.HookReleased)
			s.tryAfter("ceph", event.HookReleased, false)
			s.drop("ceph")
		})},
		{"an invalid spec is taken for one without hooks", dropped, withHooks, onlyLBLeft(func(s *scenario) {
			s.rollout.Invalid = "no"
			s.editSpec(func(spec *event.Spec) { spec.Hooks = nil })
			s.drop("lb")
		})},
		{"uncordoned first", "uncordoned though the after of hook lb had not succeeded", withHooks, onlyLBLeft(func(s *scenario) {
			marks := claim("a1", s.holder())
			marks.Cordoned, marks.Claim.Cordon = false, event.CordonNone
			s.patch("a1", marks)
		})},
		{"in the order of the befores", "the after of hook lb was tried before that of hook ceph", withHooks, then(func(s *scenario) {
			s.endWork(event.HookReleased)
			s.tryAfter("lb", event.HookReleased, true)
		})},
		{"past one that is overdue", "", withHooks, then(func(s *scenario) {
			s.endWork(event.HookReleased)
			s.timeOut("ceph", time.Minute)
			s.editHolder(func(h *event.Holder) { h.State, h.Repair = event.StateFailed, true })
			s.editNode("a1", goesDown)
			s.runAfter("lb", "ceph")
			s.release("a1")
		})},
		{"beside its before", "while the Job of its before was running", withHooks, func(s *scenario) {
			s.claimAndRunBefore("lb")
			s.begin("ceph")
			s.emit(&event.Job{Ref: ref("rollbook", hookTask("ceph", event.Before).JobName()), Rollout: s.rollout.Ref, ForHook: true})
			s.endWork(event.HookReleased)
			s.tryAfter("ceph", event.HookReleased, true)
		}},
		{"overdue too soon", "called overdue 59s after the work had ended", withHooks, onlyLBLeft(func(s *scenario) { s.timeOut("lb", 59*time.Second) })},
		{"the outcome is written again after a restore", "", withHooks, then(func(s *scenario) {
			backup := s.nodes["a1"].Marks
			s.endWork(event.HookReleased)
			s.wait(time.Minute)
			s.emit(&event.EtcdRestored{})
			s.editNode("a1", func(n *event.Node) { n.Marks = backup })
			s.endWork(event.HookReleased)
			s.timeOut("ceph", 0)
		})},
		{"while the work goes on", "was tried before the work on the node had ended", withHooks, then(func(s *scenario) { s.tryAfter("ceph", "", true) })},
		{"a try that the claim lacks", "the after of hook lb was tried before the claim recorded it", withHooks, onlyLBLeft(func(s *scenario) {
			s.try(event.HookCall{Name: "lb", Stage: event.After, Outcome: event.HookReleased}, true)
		})},
		{"another outcome than the claim's", `was given the outcome "Upgraded", and the node's was Released`, withHooks,
			onlyLBLeft(func(s *scenario) { s.tryAfter("lb", event.HookUpgraded, true) })},
		{"the outcome changes", "the outcome was changed from Released", withHooks, onlyLBLeft(func(s *scenario) { s.endWork(event.HookFailed) })},
		{"Upgraded, and unchanged", "Upgraded though the node had not been changed", withHooks, then(func(s *scenario) { s.endWork(event.HookUpgraded) })},
		{"Upgraded, and down", "Upgraded though it was not Ready", withHooks, then(func(s *scenario) {
			s.change()
			s.editNode("a1", goesDown)
			s.endWork(event.HookUpgraded)
		})},
		{"Released, and changed", "Released though the node had been changed", withHooks, then(func(s *scenario) { s.change(); s.endWork(event.HookReleased) })},
		{"Failed, and not failed", "Failed though the node had not failed", withHooks, then(func(s *scenario) {
			s.editHolder(func(h *event.Holder) { h.Outcome = event.HookFailed })
		})},
		{"a deletion does not wait", "abandoned while the after of hook lb could still run", withHooks, onlyLBLeft(func(s *scenario) { s.beginDeletion(); s.abandon() })},
		{"it runs in a new journal", "", withHooks, onlyLBLeft(func(s *scenario) { s.beginAtLostJournal(); s.timeOut("lb", 0); s.runAfter("lb"); s.release("a1") })},
		{"a new journal forgets it", dropped, withHooks, onlyLBLeft(func(s *scenario) { s.beginAtLostJournal(); s.release("a1") })},
		{"it was answered before the snapshot", "", withHooks, onlyLBLeft(func(s *scenario) {
			s.tryAfter("lb", event.HookReleased, true)
			answer := s.last.Body.(*event.Result)
			call := &event.Command{Action: event.CallHook, Node: s.nodes["a1"].Ref, Object: answer.Object}
			s.beginAtSnapshot(call)
			s.record = s.auditor.Restore
			answer.Command = call.ID
			s.emit(answer)
			s.record = s.auditor.Apply
			s.drop("lb")
		})},
		{"it was answered before the claim was put back", "", withHooks, onlyLBLeft(func(s *scenario) {
			s.tryAfter("lb", event.HookReleased, true)
			s.dropAndRestoreClaim()
			s.drop("lb")
		})},
		{"it was owed at the snapshot", dropped, withHooks, onlyLBLeft(func(s *scenario) { s.beginAtSnapshot(); s.drop("lb") })},
	})
}

func TestAnAfterThatCannotRunIsListedAndBreaksNoPromise(t *testing.T) {
	removeClaim := func(n *event.Node) { n.Marks.Claim = nil }
	loseRollout := func(s *scenario) { s.emit(&event.Gone{Kind: event.Rollouts, Ref: s.rollout.Ref}); s.abandon() }
	for name, c := range map[string]struct {
		cause audit.MissedCause
		play  func(*scenario)
	}{
		"it runs":                   {"", func(s *scenario) { s.runAfter("lb"); s.release("a1") }},
		"the hook is removed":       {audit.HookRemoved, func(s *scenario) { s.editSpec(func(spec *event.Spec) { spec.Hooks = nil }); s.drop("lb") }},
		"the node is deleted":       {audit.NodeDeleted, func(s *scenario) { s.emit(&event.Gone{Kind: event.Nodes, Ref: s.nodes["a1"].Ref}) }},
		"the claim is removed":      {audit.ClaimRemoved, func(s *scenario) { s.editNode("a1", removeClaim) }},
		"a deletion while overdue":  {audit.RolloutDeleted, func(s *scenario) { s.timeOut("lb", time.Minute); s.beginDeletion(); s.abandon() }},
		"the finalizer was removed": {audit.RolloutDeleted, loseRollout},
		"a person then uncordons":   {audit.RolloutDeleted, func(s *scenario) { loseRollout(s); s.editNode("a1", func(n *event.Node) { n.Marks = event.Marks{} }) }},
		"another rollout adopts it": {"", func(s *scenario) {
			marks := claim("a1", s.holder())
			loseRollout(s)
			marks.Claim.Holders[0].UID, marks.Claim.Holders[0].State = "heir", event.StateFailed
			s.patch("a1", marks)
		}},
		"the claim is put back": {"", (*scenario).dropAndRestoreClaim},
		"it may have run in missing events": {"", func(s *scenario) {
			s.emit(&event.JournalGap{Sequence: 900})
			s.editNode("a1", removeClaim)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			play := func(scope audit.Scope) *audit.Report {
				s := newScenario(scope, withHooks)
				s.rules, s.claimRules = event.HookRules, event.HookRules
				s.boot()
				s.claimAndRunBefore("lb")
				s.endWork(event.HookReleased)
				c.play(s)
				return s.auditor.Report()
			}
			report := play(audit.Scope{})
			assert.Empty(t, report.Findings)
			assert.Empty(t, play(audit.Scope{Rollout: "another"}).MissedAfters)
			if c.cause == "" {
				assert.Empty(t, report.MissedAfters)
				return
			}
			require.Len(t, report.MissedAfters, 1)
			missed := report.MissedAfters[0]
			assert.Equal(t, audit.MissedAfter{Moment: missed.Moment, Rollout: "os", Run: 1, Node: "a1", Hook: "lb", Cause: c.cause}, missed)
			assert.Positive(t, missed.Sequence)
		})
	}
}

func TestAHooksJobRunsOnce(t *testing.T) {
	onlyCeph := func(spec *event.Spec) { withHooks(spec); spec.Hooks = spec.Hooks[1:] }
	testCasesUnder(t, event.HookRules, audit.Once, false, []workloadCase{
		{"it is resumed again", "was resumed after it had run", onlyCeph, func(s *scenario) { s.claimAndRunBefore("ceph"); s.tryBefore("ceph", true) }},
		{"it is created again", "was created again", onlyCeph, func(s *scenario) {
			s.claimAndRunBefore("ceph")
			s.emit(&event.Command{
				Action: event.CreateJob, Rollout: "os", Node: s.nodes["a1"].Ref, Holder: "os", Object: ref("rollbook", hookTask("ceph", event.Before).JobName()),
				Job: &event.JobRequest{Hook: event.HookCall{Name: "ceph", Stage: event.Before}},
			})
		}},
		{"the claim lacks its UID", "was resumed before the claim recorded it", onlyCeph, func(s *scenario) {
			s.claimNode("a1")
			s.begin("ceph")
			s.editHook("ceph", func(b *event.BegunHook) { b.Before.Job = "" })
			s.tryBefore("ceph", true)
		}},
	})
}

func TestTheDrainDelayCountsFromTheLastBefore(t *testing.T) {
	web := replica("web-1", "a1")
	delayed := func(spec *event.Spec) { withHooks(spec); spec.Hooks, spec.Drain.Delay = spec.Hooks[:1], time.Minute }
	waits := func(d time.Duration) func(*scenario) {
		return func(s *scenario) {
			s.emit(new(web))
			s.claimNode("a1")
			s.wait(time.Hour)
			s.claimAndRunBefore("lb")
			s.wait(d)
			s.evict(web)
		}
	}
	testCasesUnder(t, event.HookRules, audit.DrainOrder, false, []workloadCase{
		{"after it", "", delayed, waits(time.Minute)},
		{"during it", "was evicted 59s after its last before had succeeded", delayed, waits(59 * time.Second)},
	})
}

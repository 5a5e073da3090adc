package sim_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim"
	"github.com/rollbook/rollbook/test/sim/check"
	"github.com/rollbook/rollbook/test/sim/model"
)

var crashes = []sim.Fault{sim.CrashBeforeAppend, sim.CrashAfterAppend, sim.CrashBeforeSend, sim.CrashAfterSend, sim.CrashBeforeReply, sim.CrashAfterReply}

// ending is one way in which the work on a node can end.
type ending struct {
	name    string
	outcome event.HookOutcome
	// before is what goes wrong with each before, and meanwhile is called as the first one begins.
	before    model.HookFault
	meanwhile func(fixture, *model.Rollout)
}

var endings = []ending{
	{name: "upgraded", outcome: event.HookUpgraded},
	{name: "before fails", outcome: event.HookReleased, before: model.HookFails},
	{"aborted", event.HookReleased, model.HookHangs, func(s fixture, r *model.Rollout) { s.RequestControl(r, event.Abort, s.Target(r), "") }},
	{"upgrade fails", event.HookFailed, "", func(s fixture, _ *model.Rollout) { s.a.CrashesNewPods = true }},
}

func TestUndoneHoldsAfterACrashAtEveryBoundaryOfAHook(t *testing.T) {
	for _, hook := range []event.Hook{jobHook("job"), httpHook("http")} {
		for _, e := range endings {
			for _, loseJournal := range []bool{false, true} {
				t.Run(fmt.Sprintf("%s, %s, journal lost: %t", hook.Name, e.name, loseJournal), func(t *testing.T) {
					t.Parallel()
					reached, boundary := map[sim.Fault]bool{}, 0
					for ; ; boundary++ {
						crash := crashAt(t, boundary, hook, e, loseJournal)
						if crash == "" {
							break
						}
						reached[crash] = true
					}
					t.Logf("%d boundaries", boundary)
					require.Len(t, reached, len(crashes))
				})
			}
		}
	}
}

// crashAt takes node a through its hook, and crashes at one boundary. It returns which kind that was, or nothing if there are fewer.
func crashAt(t *testing.T, boundary int, hook event.Hook, e ending, loseJournal bool) (crash sim.Fault) {
	t.Helper()
	var outcomes []event.HookOutcome
	script := func(s fixture) {
		s.onlyNodeA()
		if s.Cluster.Hooks.Broken = map[event.HookStage]model.HookFault{event.Before: e.before}; loseJournal {
			s.Faults[sim.LostJournal] = 1
		}
		r, left, begun := s.addRollout(withHooks(hook)), boundary, false
		s.Force(func(f sim.Fault) bool {
			if !slices.Contains(crashes, f) || !s.isAtAHook() {
				return false
			}
			if left--; left == -1 {
				crash = f
			}
			return left == -1
		})
		s.OnHook(func(try check.HookTry) {
			if try.Stage == event.After {
				outcomes = append(outcomes, try.Outcome)
			} else if !begun && e.meanwhile != nil {
				begun = true
				s.After(0, func() { e.meanwhile(s, r) })
			}
		})
		s.Until(func() bool {
			h := s.a.Marks.Claim.Holder(r.UID)
			return outcomes != nil && (h == nil || h.Outcome == "")
		})
		s.Force(nil)
		s.Cluster.DeleteRollout(r, false)
		s.RunUntilIdle()
		s.Cluster.EditNode(s.a, func() { s.a.Marks.Cordoned = false })
	}
	if v := runOnce(t, 1, sim.Options{}, script).Violation; v != nil || len(outcomes) == 0 || outcomes[0] != e.outcome {
		var trace strings.Builder
		got := outcomes
		outcomes = nil
		runOnce(t, 1, sim.Options{Trace: &trace}, script)
		t.Fatalf("%sboundary %d, %s: the after was told %v; %v", &trace, boundary, crash, got, v)
	}
	return crash
}

// isAtAHook reports whether node a is between its claim and its drain, or between the end of its upgrade and its release.
func (s fixture) isAtAHook() bool {
	holders := s.a.Marks.Claim.AllHolders()
	row := s.View().Progress.Get("driver", "a")
	return len(holders) > 0 && (holders[0].State != event.StateChanged || holders[0].Outcome != "" || row == nil || row.Phase != event.Upgrading)
}

func (s fixture) onlyNodeA() {
	for _, n := range s.Cluster.Nodes[1:] {
		s.Cluster.EditNode(n, func() { n.Marks.Skip = true })
	}
}

func jobHook(name string) event.Hook {
	return event.Hook{Name: name, Before: event.HookAction{Job: "enter"}, After: event.HookAction{Job: "leave"}, OnNode: true, Timeout: 10 * time.Minute}
}

func httpHook(name string) event.Hook {
	return event.Hook{Name: name, Before: event.HookAction{Host: name}, After: event.HookAction{Host: name}, Timeout: 10 * time.Minute}
}

func withHooks(hooks ...event.Hook) func(*event.Spec) {
	return func(spec *event.Spec) { spec.Hooks = hooks }
}

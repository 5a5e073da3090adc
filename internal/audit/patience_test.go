package audit_test

import (
	"testing"
	"time"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

func (s *scenario) setAside(why event.Reason) {
	s.decide("a1", event.Progress{Reason: why, FailedDrain: event.FailedDrain{Reason: why, Digest: "v2"}})
}

func (s *scenario) setPDB(edit func(*event.Budget)) {
	pdb := &event.Budget{Ref: ref("shop", "web"), Selector: appIs("web"), Generation: 1}
	edit(pdb)
	s.emit(pdb)
}

func TestPatience(t *testing.T) {
	const again = "though nothing had changed"
	plain, nothing := func(*event.Spec) {}, func(*scenario) {}
	web, unscheduled := replica("web-1", "a1"), replica("web-2", "")
	unscheduled.Ready = false
	timeout := func(cause event.Code, about event.Pod) event.Reason {
		return event.Reason{Code: event.DrainTimeout, Cause: cause, Object: about.Ref, Via: "web"}
	}
	closed, open := func(*event.Budget) {}, func(pdb *event.Budget) { pdb.Allowed = 1 }
	// retries gives up a drain of a1, and starts that node again after whatever happens meanwhile.
	retries := func(why event.Reason, meanwhile func(*scenario)) func(*scenario) {
		return func(s *scenario) {
			s.emit(new(web), new(unscheduled), new(replica("other-1", "b1")))
			s.setPDB(closed)
			s.claimNode("a1")
			s.setAside(why)
			s.release("a1")
			meanwhile(s)
			s.claimNode("a1")
		}
	}
	byPDB, noRoom, refused := timeout(event.DisruptionBudget, web), timeout(event.Unschedulable, unscheduled), event.ClaimRefused.Reason()
	slow := event.Reason{Code: event.DrainTimeout, Cause: event.PodTerminating, Object: web.Ref, Via: string(web.Owner)}
	pullsAgain := func(meanwhile func(*scenario)) func(*scenario) {
		return func(s *scenario) { s.setAside(event.PrepareTimeout.Reason()); meanwhile(s); s.pull(stepImages, "") }
	}
	failedJob := event.BeforeHookFailed.About(ref("rollbook", "rollbook-1"))
	afterHooksTake := func(d time.Duration) func(*scenario) {
		return func(s *scenario) {
			work := event.Work{Hooks: event.HookWork{EndedFor: timeout(event.PodTerminating, web)}}
			s.emit(new(web))
			s.claimNode("a1")
			s.decide("a1", event.Progress{Phase: event.Waiting, Reason: event.AfterHook.Reason(), Work: work})
			s.wait(d)
			s.decide("a1", event.Progress{Phase: event.Releasing, Reason: work.Hooks.EndedFor, Work: work})
			s.release("a1")
			s.wait(time.Minute)
			s.claimNode("a1")
		}
	}
	testWorkloadCases(t, audit.Patience, true, []workloadCase{
		{"the budget is still closed", "59m0s after DrainTimeout for DisruptionBudget", plain, retries(byPDB, func(s *scenario) { s.wait(59 * time.Minute) })},
		{"an hour has passed", "", plain, retries(byPDB, func(s *scenario) { s.wait(time.Hour) })},
		{"the budget has opened", "", plain, retries(byPDB, func(s *scenario) { s.setPDB(open) })},
		{"the budget was open for a while", "", plain, retries(byPDB, func(s *scenario) { s.setPDB(open); s.decide("a1", event.Progress{}); s.setPDB(closed) })},
		{"the cause is forgotten", again, plain, retries(byPDB, func(s *scenario) { s.decide("a1", event.Progress{}) })},
		{"the pod is gone", "", plain, retries(byPDB, func(s *scenario) { s.emit(gone(web)) })},
		{"a slow workload has left", "", plain, retries(slow, func(s *scenario) { s.emit(gone(web)) })},
		{"a slow workload is back", again, plain, retries(slow, func(s *scenario) { s.emit(new(replica("web-3", "a1")), gone(web)) })},
		{"the spec is edited", "", plain, retries(byPDB, func(s *scenario) { s.rollout.Generation++; s.emit(new(s.rollout)) })},
		{"someone asks", "", plain, retries(byPDB, func(s *scenario) { s.editNode("a1", func(n *event.Node) { n.Marks.Requested = event.RequestAll }) })},
		{"events are lost", "", plain, retries(byPDB, func(s *scenario) { s.boot(&event.JournalGap{Sequence: 900}) })},
		{"the node is not even set aside", again, plain, func(s *scenario) {
			s.emit(new(web))
			s.claimNode("a1")
			s.decide("a1", event.Progress{Phase: event.Releasing, Reason: timeout(event.PodTerminating, web)})
			s.release("a1")
			s.claimNode("a1")
		}},
		{"the release opens an operator's budget", again, plain, func(s *scenario) {
			owned := func(allowed int) func(*event.Budget) {
				return func(pdb *event.Budget) { pdb.Owned, pdb.Allowed = true, allowed }
			}
			s.emit(new(web))
			s.setPDB(owned(1))
			s.claimNode("a1")
			s.setPDB(owned(0))
			s.setAside(byPDB)
			s.release("a1")
			s.setPDB(owned(1))
			s.claimNode("a1")
		}},
		{"the release lets the replica come back", again, plain, retries(noRoom, func(s *scenario) { s.run("web-2", "a1"); s.setPDB(open) })},
		{"a new node", "", plain, retries(noRoom, func(s *scenario) { s.emit(&event.Node{Ref: ref("", "c1"), Ready: true}) })},
		{"room on another node", "", plain, retries(noRoom, func(s *scenario) { s.emit(gone(replica("other-1", "b1"))) })},
		{"the budget is edited", "", plain, retries(noRoom, func(s *scenario) { s.setPDB(func(pdb *event.Budget) { pdb.Generation++ }) })},
		{"a refused claim", again, plain, retries(refused, nothing)},
		{"a dry run has passed", "", plain, retries(refused, func(s *scenario) {
			check := &event.Command{Action: event.CheckClaim, Rollout: "os", Node: s.nodes["a1"].Ref}
			s.emit(check)
			s.emit(&event.Result{CommandRef: check.Ref(), Outcome: event.Done})
		})},
		{"a failed before", "after BeforeHookFailed", plain, retries(failedJob, nothing)},
		{"rollbook retry after a failed before", "", plain, retries(failedJob, func(s *scenario) {
			s.ask(event.ControlRequests{LastControl: event.ControlRequest{Verb: event.Retry, Stamp: "1"}})
		})},
		{"the hour counts from before the after hooks", "", plain, afterHooksTake(59 * time.Minute)},
		{"the node is not set aside while its after hooks run", "31m0s after DrainTimeout", plain, afterHooksTake(30 * time.Minute)},
		{"a failed preparation", "after PrepareTimeout", withPulls, pullsAgain(nothing)},
		{"rollbook retry", "", withPulls, pullsAgain(func(s *scenario) {
			s.ask(event.ControlRequests{LastControl: event.ControlRequest{Verb: event.Retry, Stamp: "1"}})
		})},
	})
}

package audit_test

import (
	"testing"
	"time"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

func TestWorkloadLimit(t *testing.T) {
	const over = "with 1 of the 3 replicas of Deployment shop/web while 1 were out, and workloads.maxUnavailable is 1"
	limited := func(spec *event.Spec) { spec.WorkloadLimit = event.Amount{Value: 25, Percent: true} }
	web := func(then func(*scenario)) func(*scenario) {
		return func(s *scenario) { s.run("web-1", "a1"); s.run("web-2", "a2"); s.run("web-3", "b1"); then(s) }
	}
	// afterEviction drains a1, and starts a2 after whatever happens meanwhile.
	afterEviction := func(meanwhile func(*scenario)) func(*scenario) {
		return web(func(s *scenario) { s.claimNode("a1"); s.evict(replica("web-1", "a1")); meanwhile(s); s.claimNode("a2") })
	}
	starting := replica("web-4", "b2")
	starting.Ready = false
	forget := &event.Disruption{Workload: starting.Workload(), Over: true}
	testWorkloadCases(t, audit.Budget, true, []workloadCase{
		{"two nodes in one batch", over, limited, web(func(s *scenario) { s.claimTogether("a1", "a2") })},
		{"beside a node in progress", over, limited, web(func(s *scenario) { s.claimNode("a1"); s.claimNode("a2") })},
		{"the replacement is not Ready", over, limited, afterEviction(func(s *scenario) { s.emit(&starting) })},
		{"there is no replacement", over, limited, afterEviction(func(*scenario) {})},
		{"the replacement is Ready", "", limited, afterEviction(func(s *scenario) { s.emit(&starting); s.run("web-4", "b2") })},
		{"scaled down", "", limited, afterEviction(func(s *scenario) { s.wait(30 * time.Second); s.emit(forget) })},
		{"forgotten too soon", over, limited, afterEviction(func(s *scenario) { s.wait(time.Second); s.emit(forget) })},
		{"forgotten while a pod is unready", over, limited, afterEviction(func(s *scenario) { s.emit(&starting); s.wait(time.Minute); s.emit(forget) })},
		{"an eviction that was withdrawn", "", limited, web(func(s *scenario) {
			s.claimNode("a1")
			s.emit(&event.Withdrawn{CommandRef: s.sendEviction(replica("web-1", "a1")).Ref()})
			s.release("a1")
			s.claimNode("a2")
		})},
		{"one node has more than the limit", "", limited, web(func(s *scenario) { s.run("web-5", "a1"); s.claimNode("a1") })},
		{"a replica that was not Ready before", "", limited, web(func(s *scenario) { s.emit(&starting); s.claimNode("b2"); s.evict(starting); s.claimNode("a1") })},
		{"a PodDisruptionBudget applies instead", "", limited, web(func(s *scenario) {
			s.emit(&event.Budget{Ref: ref("shop", "web"), Selector: appIs("web"), Allowed: 2})
			s.claimTogether("a1", "a2")
		})},
		{"a gang", "", func(spec *event.Spec) { limited(spec); byApp(spec) }, web(func(s *scenario) { s.claimTogether("a1", "a2", "b1") })},
		{"no limit", "", func(*event.Spec) {}, web(func(s *scenario) { s.claimTogether("a1", "a2") })},
	})
}

func TestTheWorkloadLimitLeavesOutAHeldNode(t *testing.T) {
	limited := func(spec *event.Spec) { maintenance(spec); spec.WorkloadLimit = event.Amount{Value: 1} }
	testCasesUnder(t, event.BudgetRules, audit.Budget, false, []workloadCase{
		{"it has a replica that a later hold will evict", "", limited, func(s *scenario) {
			s.holdByRequest(wholeNode)
			s.run("web-1", "a1")
			s.editNode("a1", annotate)
			s.run("web-2", "a2")
			s.editNode("a2", annotate)
			s.claimNode("a2")
		}},
	})
}

package audit_test

import (
	"testing"
	"time"

	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/event"
)

func withRule(rule event.DrainRule) func(*event.Spec) {
	rule.Pods = appIs("disk")
	return func(spec *event.Spec) { spec.Drain.Rules = []event.DrainRule{rule} }
}

func TestDrainOrder(t *testing.T) {
	web, disk := replica("web-1", "a1"), replica("disk-1", "a1")
	critical := disk
	critical.Critical = true
	evicts := func(pods ...event.Pod) func(*scenario) {
		return func(s *scenario) {
			s.emit(new(pods[0]), new(pods[1]))
			s.claimNode("a1")
			s.evict(pods[0])
			s.evict(pods[1])
		}
	}
	waits := func(d time.Duration) func(*scenario) {
		return func(s *scenario) { s.emit(new(web)); s.claimNode("a1"); s.wait(d); s.evict(web) }
	}
	last, delayed := withRule(event.DrainRule{Order: 10}), func(spec *event.Spec) { spec.Drain.Delay = time.Minute }
	testWorkloadCases(t, audit.DrainOrder, true, []workloadCase{
		{"in order", "", last, evicts(web, disk)},
		{"out of order", "pod shop/disk-1 of order 10 was evicted before pod shop/web-1 of order 0", last, evicts(disk, web)},
		{"terminating is not gone", "of order 10", last, func(s *scenario) {
			s.emit(new(web), new(disk))
			s.claimNode("a1")
			s.emit(&event.Result{CommandRef: s.sendEviction(web).Ref(), Outcome: event.Done})
			s.evict(disk)
		}},
		{"a critical pod first", "of order 100", delayed, func(s *scenario) {
			s.emit(new(web), &critical)
			s.claimNode("a1")
			s.wait(time.Minute)
			s.evict(critical)
		}},
		{"a rule lets a critical pod go first", "", withRule(event.DrainRule{}), evicts(critical, web)},
		{"an awaited pod", "in spite of an Await rule", withRule(event.DrainRule{Action: event.DrainAwait}), evicts(web, disk)},
		{"after the delay", "", delayed, waits(time.Minute)},
		{"during the delay", "was evicted 59s after the cordon, and drain.delay is 1m0s", delayed, waits(59 * time.Second)},
		{"nothing to evict", "the node was changed 0s after", delayed, func(s *scenario) {
			s.claimNode("a1")
			s.writeClaim("a1", event.Holder{State: event.StateChanged})
		}},
		{"the claim is put back", "", delayed, func(s *scenario) {
			s.emit(new(web))
			s.claimNode("a1")
			s.wait(time.Minute)
			s.dropAndRestoreClaim()
			s.evict(web)
		}},
		{"cordoned before the snapshot", "", delayed, func(s *scenario) { s.claimNode("a1"); s.beginAtSnapshot(new(web)); s.evict(web) }},
	})
}

func TestWhichPodsADrainWaitsFor(t *testing.T) {
	daemon := replica("disk-1", "a1")
	daemon.DaemonSet, daemon.Ready = "disk", false
	stepWith := func(p event.Pod) func(*scenario) {
		return func(s *scenario) { s.emit(&p); s.claimNode("a1"); s.step(event.LiveRead{Running: []event.UID{p.UID}}) }
	}
	await := withRule(event.DrainRule{Action: event.DrainAwait})
	testWorkloadCases(t, audit.DrainedFirst, false, []workloadCase{
		{"an awaited DaemonSet pod", "disk-1 had to leave", await, stepWith(daemon)},
		{"an awaited pod outside drain.only", "disk-1 had to leave", func(spec *event.Spec) { await(spec); spec.Drain.Only = &event.PodFilter{} }, stepWith(replica("disk-1", "a1"))},
		{"drain.except wins", "", func(spec *event.Spec) { await(spec); spec.Drain.Except = appIs("disk") }, stepWith(daemon)},
		{"Force leaves a DaemonSet pod", "", withRule(event.DrainRule{Action: event.DrainForce}), stepWith(daemon)},
		{"a pull pod", "", await, stepWith(event.Pod{Ref: ref("gpu", event.PullPodPrefix+"1"), Node: "a1", Controller: event.PullPodController})},
	})
}

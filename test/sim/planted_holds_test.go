package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim"
	"github.com/rollbook/rollbook/test/sim/check"
	"github.com/rollbook/rollbook/test/sim/model"
)

var plantedInHolds = []scriptedFault{
	{"a hand-over with a pod left", check.DrainedFirst, "still had apps/web", busyNodeHeld, withChangedInput(func(p *event.Pod) { p.Mirror = p.Owner != "" })},
	{"a request's drain ignored", check.DrainedFirst, "still had apps/web", requested(drainAll), withChangedAsks(func(asks *event.DrainRequest) { asks.Pods = nil })},
	{"a request's cordon ignored", check.DrainedFirst, "without the cordon", requested(event.DrainRequest{}), withChangedAsks(func(asks *event.DrainRequest) { asks.NoCordon = true })},
	{"a request's wait ignored", check.DrainedFirst, "waits for apps/batch", requested(event.DrainRequest{WaitFor: awaitBatch}), withoutWait},
	{"a request's awaited pod evicted", check.Permitted, "a request lets it finish", requested(event.DrainRequest{WaitFor: awaitBatch, Pods: awaitBatch.Pods, Force: true}), withoutWait},
	{"a request's drain widened", check.Permitted, "the drain is not for it", requested(event.DrainRequest{Pods: model.Select("app", "db")}),
		withChangedAsks(func(asks *event.DrainRequest) { asks.Pods = model.Select("app", "web") })},
	{"force that no request gave", check.Permitted, "loses the pod", requested(event.DrainRequest{Pods: awaitBatch.Pods}), withChangedAsks(func(asks *event.DrainRequest) { asks.Force = true })},
	{"a bad request served", check.Permitted, "has not asked", badBesideGoodRequest, withChangedInput(func(r *event.NodeMaintenance) { r.Invalid = "" })},
	{"a hand-over with rollbook on the node", check.DrainedFirst, "own pod", ownNodeHeld, withChangedInput(func(p *event.Pod) {
		if p.Name == "rollbook-0" {
			p.Name, p.Mirror = "another", true
		}
	})},
	{"a hold that outlasts an uncordon", check.DrainedFirst, "still counts as handed over", uncordonedWhileHeld, withChangedPatch(func(p *event.Patch) {
		if p.From.Claim.Hold().Active() {
			p.To.Claim = p.From.Claim
		}
	})},
	{"an uncordoned node called Held", check.Explained, "OnHold, which is not so", uncordonedWhileHeld, withChangedInput(func(n *event.Node) {
		n.Marks.Cordoned = n.Marks.Claim != nil
	})},
	{"a release while the node is off", check.HealthyFirst, "NotReady", func(s fixture) {
		// No pod is left to show that the node is down.
		s.Cluster.DeleteDaemonSet(s.Cluster.DaemonSets[0])
		releasedTooEarly(s)
	}, withChangedInput(func(n *event.Node) { n.Ready = true })},
	{"a release before the pods are back", check.HealthyFirst, "has not been back", releasedTooEarly, withChangedInput(func(p *event.Pod) { p.Ready = p.Restarts > 0 })},
	{"a validator from before the hold", check.HealthyFirst, "since before the hold", validatedHold, withChangedSpec(func(spec *event.Spec) { spec.Validation = nil })},
	{"a shared request ended by its first requestor", check.Held, "taken away from", sharedRequest, withChangedInput(func(r *event.NodeMaintenance) { r.OtherRequestors = nil })},
	{"a held node uncordoned with its rollout", check.Held, "is to be uncordoned", deletedWhileHeld, withChangedPatch(func(p *event.Patch) {
		p.To.Cordoned = p.To.Cordoned && p.To.Claim.Abandoned == nil
	})},
	{"a hold forgotten with its rollout", check.Held, "is to lose its claim", deletedWhileHeld, withChangedPatch(func(p *event.Patch) {
		if p.To.Claim != nil && p.To.Claim.Abandoned != nil {
			p.To.Claim = nil
		}
	})},
	{"a start on a held node", check.Held, "has claimed for a hold", rolloutBesideHold, withStartOnHeldNode},
	{"another rollout's eviction from a held node", check.Held, "driver sends Evict", rolloutBesideHold, sim.Hooks{Output: func(out engine.Output) engine.Output {
		for _, e := range out.Batch {
			if c, ok := e.Body.(*event.Command); ok && c.Action == event.Evict && c.Node.Name == "a" {
				c.Holder = out.State.Rollout("driver").UID
			}
		}
		return out
	}}},
	{"a hand-over in the middle of an upgrade", check.Held, "driver is at work", heldDuringUpgrade, withChangedPatch(func(p *event.Patch) {
		if p.To.Claim != nil && len(p.To.Claim.Holders) > 1 {
			p.To.Claim.Holders[1].Hold = &event.Hold{Annotation: true}
		}
	})},
	{"a hold overlooked", check.Progress, "someone still waits", func(s fixture) {
		s.addMaintenance(defaultSpec)
		s.setHold(s.a, "fan")
		if s.awaitHandOver(s.a) {
			s.setHold(s.a, "")
		}
	}, withChangedInput(func(n *event.Node) { n.Marks.Hold = "" })},
}

func TestPlantedFaultsOfHoldsAreCaught(t *testing.T) { requireCaught(t, plantedInHolds) }

var (
	drainAll    = event.DrainRequest{Pods: model.Select("app", "web")}
	awaitBatch  = &event.WaitFor{Pods: model.Select("app", "batch"), Cordon: true}
	withoutWait = withChangedAsks(func(asks *event.DrainRequest) { asks.WaitFor = nil })
)

func withChangedAsks(change func(*event.DrainRequest)) sim.Hooks {
	return withChangedInput(func(r *event.NodeMaintenance) { change(&r.Asks) })
}

// withChangedPatch changes each patch after it was journalled, and before the checker sees it.
func withChangedPatch(change func(*event.Patch)) sim.Hooks {
	return sim.Hooks{Output: func(out engine.Output) engine.Output {
		for _, e := range out.Batch {
			if c, ok := e.Body.(*event.Command); ok && c.Patch != nil {
				change(c.Patch)
			}
		}
		return out
	}}
}

var withStartOnHeldNode = sim.Hooks{Output: func(out engine.Output) engine.Output {
	driver := out.State.Rollout("driver")
	return withChangedPatch(func(p *event.Patch) {
		if driver != nil && p.From.Claim.Hold().Active() {
			p.To.Claim.Holders = append(slices.Clip(p.To.Claim.Holders), event.Holder{Rollout: driver.Name, UID: driver.UID, State: event.StateClaimed})
		}
	}).Output(out)
}}

func (s fixture) addMaintenance(change func(*event.Spec)) *model.Rollout {
	spec := sim.Spec("", "")
	spec.Groups, spec.Maintenance = nil, &event.MaintenanceSpec{NodeMaintenance: true}
	withoutLimits(&spec)
	change(&spec)
	return s.Cluster.AddRollout("hardware", spec)
}

func (s fixture) setHold(n *model.Node, reason string) {
	s.Cluster.EditNode(n, func() { n.Marks.Hold = reason })
}

// awaitHandOver reports whether the node has been handed over, and lets rollbook see that.
func (s fixture) awaitHandOver(n *model.Node) bool {
	defer s.Wait(time.Second)
	return s.Until(func() bool { return n.Marks.Claim.Hold().Active() })
}

// whileHeld holds node a, and releases it after the work.
func (s fixture) whileHeld(work func()) {
	s.setHold(s.a, "fan")
	s.awaitHandOver(s.a)
	work()
	s.setHold(s.a, "")
}

// addPodsOnA gives node a pods of a Deployment, and one without a controller.
func (s fixture) addPodsOnA() {
	s.Cluster.AddWorkload(model.Workload{App: "web", Controller: model.ReplicaSet, Replicas: 9})
	s.Cluster.AddWorkload(model.Workload{App: "batch", Controller: model.Bare, Replicas: 1, Node: "a"})
	s.RunUntilIdle()
}

func busyNodeHeld(s fixture) {
	s.Cluster.AddWorkload(model.Workload{App: "web", Controller: model.ReplicaSet, Replicas: 9})
	s.RunUntilIdle()
	s.addMaintenance(defaultSpec)
	s.whileHeld(func() {})
}

// requested has a request for node a, whose batch pod finishes after a minute.
func requested(asks event.DrainRequest) func(fixture) {
	return func(s fixture) {
		s.addPodsOnA()
		s.addMaintenance(defaultSpec)
		request := s.Cluster.AddRequest(event.NodeMaintenance{Node: "a", Requestor: "nic", Asks: asks})
		s.Wait(time.Minute)
		for _, p := range model.Where(s.Cluster.Pods, func(p *model.Pod) bool { return p.App == "batch" }) {
			s.Cluster.Finish(p)
		}
		s.awaitHandOver(s.a)
		s.Cluster.EndRequest(request)
	}
}

func badBesideGoodRequest(s fixture) {
	s.addMaintenance(defaultSpec)
	s.Cluster.AddRequest(event.NodeMaintenance{Node: "a", Requestor: "nic", Invalid: "unreadable"})
	s.whileHeld(func() {})
}

func sharedRequest(s fixture) {
	s.addMaintenance(defaultSpec)
	request := s.Cluster.AddRequest(event.NodeMaintenance{Node: "a", Requestor: "nic", OtherRequestors: []string{"gpu"}})
	s.awaitHandOver(s.a)
	s.Cluster.EditRequest(request, func(r *event.NodeMaintenance) { r.Deleting = true })
	s.Wait(time.Minute)
	s.Cluster.EndRequest(request)
}

func ownNodeHeld(s fixture) {
	s.Kill()
	s.RunInCluster(model.Local)
	s.Start()
	s.RunUntilIdle()
	s.addMaintenance(defaultSpec)
	s.setHold(s.Cluster.Node(s.OwnPod().Node), "fan")
}

func uncordonedWhileHeld(s fixture) {
	s.addMaintenance(defaultSpec)
	s.whileHeld(func() {
		s.Cluster.EditNode(s.a, func() { s.a.Marks.Cordoned = false })
		s.Wait(time.Minute)
	})
}

func releasedTooEarly(s fixture) {
	s.addMaintenance(defaultSpec)
	s.whileHeld(func() {
		s.Cluster.Reboot(s.a, 2*time.Minute)
		s.Wait(30 * time.Second)
	})
}

func validatedHold(s fixture) {
	s.Cluster.AddDaemonSet("checks", "validator", "validator", model.Template{Image: "v1"}, true)
	s.RunUntilIdle()
	s.addMaintenance(func(spec *event.Spec) {
		spec.Validation = &event.PodSet{Namespace: "checks", Selector: model.Select("app", "validator")}
	})
	s.whileHeld(func() {})
}

func deletedWhileHeld(s fixture) {
	r := s.addMaintenance(defaultSpec)
	s.whileHeld(func() {
		s.Cluster.DeleteRollout(r, false)
		s.RunUntilIdle()
		s.addMaintenance(defaultSpec)
		s.RunUntilIdle()
	})
}

// rolloutBesideHold has a second request drain node a, which is held already, while the driver is rolled out.
func rolloutBesideHold(s fixture) {
	s.addPodsOnA()
	s.addMaintenance(defaultSpec)
	first := s.Cluster.AddRequest(event.NodeMaintenance{Node: "a", Requestor: "nic"})
	s.awaitHandOver(s.a)
	s.addRollout(func(spec *event.Spec) { spec.Drain.Force = true })
	s.RunUntilIdle()
	second := s.Cluster.AddRequest(event.NodeMaintenance{Node: "a", Requestor: "gpu", Asks: drainAll})
	s.RunUntilIdle()
	s.Cluster.EndRequest(first)
	s.Cluster.EndRequest(second)
	s.Cluster.DeleteWorkload(s.Cluster.Workloads[1])
}

func heldDuringUpgrade(s fixture) {
	s.addMaintenance(defaultSpec)
	s.addRollout(defaultSpec)
	s.waitForPhase(event.Upgrading)
	s.whileHeld(func() {})
}

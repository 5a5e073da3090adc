package sim

import (
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// This file has the operators that ask for nodes with NodeMaintenance objects, in a seed with hasRequestors.

func (s *scenario) requestNode(n *model.Node) {
	request := event.NodeMaintenance{Node: n.Name, Requestor: "nic", Asks: s.randomDrainRequest()}
	if s.random.Chance(0.25) {
		request.OtherRequestors = []string{"sriov"}
	}
	s.Cluster.AddRequest(request)
}

func (s *scenario) randomDrainRequest() (asks event.DrainRequest) {
	random := s.random
	if random.Chance(0.15) {
		asks.WaitFor = &event.WaitFor{Pods: model.Select("app", "batch"), Cordon: true, Timeout: model.Pick(random, 0, 20*time.Second)}
	}
	if random.Chance(0.25) {
		asks.NoCordon = random.Chance(0.6)
		return asks
	}
	asks.Pods = model.Pick(random, &event.Selector{}, &event.Selector{}, model.Select("app", "web", "db"), model.Select("app", "train", servingApp, "bare"))
	if random.Chance(0.3) {
		asks.Resources = []string{"^nvidia.com/"}
	}
	asks.Force, asks.DeleteEmptyDirData = random.Chance(0.4), random.Chance(0.4)
	if !s.healthy {
		asks.Timeout = model.Pick(random, 0, 15*time.Second, 2*time.Minute)
	}
	return asks
}

// serveRequest is a requestor's work, once the claim lists its request: it replaces a DaemonSet's pod, or reboots the node.
func (s *scenario) serveRequest(n *model.Node, request event.UID) {
	if !n.Marks.Claim.Hold().HasRequest(request) {
		delete(s.atWork, request)
		return
	}
	takes := s.random.Between(time.Second, 30*time.Second)
	if s.random.Chance(0.5) {
		takes = s.workOn(n)
	} else if !s.healthy && !s.faultsStopped {
		onPod(isDaemon, func(s *scenario, p *model.Pod) { s.Cluster.Terminate(p) })(s, n)
	}
	if !s.faultsStopped && s.random.Chance(0.15) {
		s.Cluster.EditRequest(request, func(r *event.NodeMaintenance) { r.Failed, r.Failure = true, "the firmware did not load" })
		return
	}
	s.clock.After(takes, func() {
		s.Cluster.EditRequest(request, func(r *event.NodeMaintenance) { r.Deleting = true })
		s.clock.After(s.random.Between(ms, 30*time.Second), func() { s.Cluster.EndRequest(request) })
	})
}

// onRequest returns an action on one of the NodeMaintenance objects that have not ended.
func onRequest(do func(*scenario, event.UID)) func(*scenario, *model.Node) {
	return func(s *scenario, _ *model.Node) {
		if r := model.Pick(s.random, model.Where(s.Cluster.Requests(), func(r *event.NodeMaintenance) bool { return !r.Ended() })...); r != nil {
			do(s, r.UID)
		}
	}
}

const badSelector = "spec.drainSpec.podSelector: unable to parse requirement"

var requestActions = []action{
	{"node requested", (*scenario).requestNode, true},
	{"held node requested", onHeldNode((*scenario).requestNode), true},
	{"bad request", func(s *scenario, n *model.Node) {
		s.Cluster.AddRequest(model.Pick(s.random,
			event.NodeMaintenance{Node: n.Name, Requestor: "nic", Invalid: badSelector}, event.NodeMaintenance{Node: "nowhere", Requestor: "nic"}))
	}, true},
	{"request withdrawn", onRequest(func(s *scenario, request event.UID) { s.Cluster.EndRequest(request) }), true},
	{"request edited", onRequest(func(s *scenario, request event.UID) {
		s.Cluster.EditRequest(request, func(r *event.NodeMaintenance) {
			if r.Invalid, r.Asks = "", s.randomDrainRequest(); s.random.Chance(0.4) {
				r.Invalid, r.Asks = badSelector, event.DrainRequest{}
			}
		})
	}), true},
	{"nodeMaintenance turned off or on", onMaintenanceRollout(func(s *scenario, r *model.Rollout) {
		s.Cluster.EditRollout(r, func(spec *event.Spec) {
			spec.Maintenance = &event.MaintenanceSpec{NodeMaintenance: !spec.Maintenance.NodeMaintenance}
		})
	}), true},
	{"requests cannot be watched", breakWatchOf(event.NodeMaintenances), true},
}

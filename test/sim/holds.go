package sim

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// This file has what a seed with hasHolds adds: a maintenance rollout, and a technician. The requestors are in requestors.go.

const maintenanceName = "hardware"

func (s *scenario) addMaintenanceRollout() {
	spec := s.randomSpec("", "")
	spec.Groups, spec.Maintenance = nil, &event.MaintenanceSpec{NodeMaintenance: s.hasRequestors}
	for _, other := range s.specs {
		if other.spec.Validation != nil && s.random.Chance(0.7) {
			spec.Validation = other.spec.Validation
		}
	}
	s.specs = append(s.specs, namedSpec{maintenanceName, spec})
	s.atWork, s.onNode = map[event.UID]bool{}, s.followHandOvers
}

// askForNodes has some nodes wanted early, when the other rollouts begin, and some later.
func (s *scenario) askForNodes() {
	for range 1 + s.random.IntN(4) {
		s.later(0, model.Pick(s.random, 15*time.Second, 2*time.Minute), func() {
			if s.hasRequestors && s.random.Chance(0.6) {
				s.requestNode(s.pickNode())
			} else {
				s.hold(s.pickNode())
			}
		})
	}
}

func (s *scenario) hold(n *model.Node) {
	s.Cluster.EditNode(n, func() { n.Marks.Hold = "ticket " + s.nextSerial() })
}

func (s *scenario) release(n *model.Node) {
	delete(s.atWork, n.UID)
	s.Cluster.EditNode(n, func() { n.Marks.Hold = "" })
}

// followHandOvers puts each one to work whom a node's claim has begun to list.
func (s *scenario) followHandOvers(n *model.Node) {
	hold := n.Marks.Claim.Hold()
	if hold.HasAnnotation() && n.Marks.Hold != "" && !s.atWork[n.UID] {
		s.atWork[n.UID] = true
		s.clock.After(s.random.Between(ms, 10*time.Second), func() { s.repairHardware(n) })
	}
	for _, request := range s.Cluster.Requests() {
		if hold.HasRequest(request.UID) && !s.atWork[request.UID] {
			s.atWork[request.UID] = true
			s.clock.After(s.random.Between(ms, 10*time.Second), func() { s.serveRequest(n, request.UID) })
		}
	}
}

// repairHardware is the technician's work. Some holds last until the blockers stop.
func (s *scenario) repairHardware(n *model.Node) {
	if !n.Marks.Claim.Hold().HasAnnotation() {
		delete(s.atWork, n.UID)
		return
	}
	takes, ticket := s.workOn(n), n.Marks.Hold
	if !s.faultsStopped && s.random.Chance(0.15) {
		s.cover("long hold")
		return
	}
	s.clock.After(takes, func() {
		if n.Marks.Hold != ticket {
			delete(s.atWork, n.UID)
			s.followHandOvers(n)
			return
		}
		s.tracef("act", "the technician releases %s", n.Name)
		if s.release(n); s.random.Chance(0.25) {
			s.later(0, model.Pick(s.random, 100*ms, time.Minute), func() { s.perform(heldAgain, n) })
		}
	})
}

// workOn may power a held node off and on, and returns when whoever holds it calls the work done.
func (s *scenario) workOn(n *model.Node) time.Duration {
	if s.faultsStopped || !n.Up() || !slices.Contains(s.Cluster.Nodes, n) || s.random.Chance(0.3) {
		return s.random.Between(100*ms, 30*time.Second)
	}
	s.cover("held node powered off")
	down := s.random.Between(3*time.Second, 4*time.Minute)
	if !s.healthy && s.random.Chance(0.2) {
		// The boot has to come before the blockers stop, which is when a person mends it.
		down = min(down, 15*time.Second)
		s.Cluster.RebootBadly(n, down)
	} else {
		s.Cluster.Reboot(n, down)
	}
	if !s.healthy && s.random.Chance(0.3) {
		s.cover("released too early")
		return s.random.Between(ms, down)
	}
	return down + s.random.Between(time.Second, 30*time.Second)
}

var heldAgain = action{"node held again", (*scenario).hold, true}

// onMaintenanceRollout returns an action on that rollout, if it is there.
func onMaintenanceRollout(do func(*scenario, *model.Rollout)) func(*scenario, *model.Node) {
	return func(s *scenario, _ *model.Node) {
		if r := s.Cluster.Rollout(maintenanceName); r != nil {
			do(s, r)
		}
	}
}

// onHeldNode returns an action on one of the nodes that have been handed over, if there is any.
func onHeldNode(do func(*scenario, *model.Node)) func(*scenario, *model.Node) {
	return func(s *scenario, _ *model.Node) {
		held := model.Where(s.Cluster.Nodes, func(n *model.Node) bool { return n.Marks.Claim.Hold().Active() })
		if n := model.Pick(s.random, held...); n != nil {
			do(s, n)
		}
	}
}

var holdActions = []action{
	{"node held", (*scenario).hold, true},
	{"hold withdrawn", (*scenario).release, true},
	{name: "node that is down held", do: func(s *scenario, n *model.Node) {
		model.Pick(s.random, nodeDown.do, (*scenario).reboot)(s, n)
		s.later(0, 20*time.Second, func() { s.hold(n) })
	}},
	{name: "held node uncordoned", do: onHeldNode(edit(func(n *model.Node) { n.Marks.Cordoned = false }))},
	{"holds aborted", onMaintenanceRollout((*scenario).abortForAWhile), true},
	{name: "maintenance rollout deleted", do: onMaintenanceRollout(func(s *scenario, r *model.Rollout) { s.deleteRollout(r, s.random.Chance(0.4)) })},
	{"maintenance rollout selects other nodes", onMaintenanceRollout(func(s *scenario, r *model.Rollout) {
		s.Cluster.EditRollout(r, func(spec *event.Spec) {
			spec.NodeSelector = *model.Pick(s.random, &event.Selector{}, model.Select("pool", pools[0]), model.Select("pool", pools[1]))
		})
	}), true},
}

// giveUpHold frees a node that keeps other rollouts waiting. Either its drain has failed because an evicted pod kept coming
// back, or a deleted rollout has left a hold on it that has failed or that no other rollout is there to take over.
func (s *scenario) giveUpHold() bool {
	if !s.unfinished() {
		return false
	}
	for _, n := range s.Cluster.Nodes {
		claim, row := n.Marks.Claim, s.View().Progress.Get(maintenanceName, n.Name)
		r := s.Cluster.Rollout(maintenanceName)
		served := r != nil && r.Spec.NodeSelector.Matches(n.Labels)
		stays := func(h event.Holder) bool { return h.Hold != nil && (h.State == event.StateFailed || !served) }
		if claim != nil && n.Marks.Cordoned && slices.ContainsFunc(claim.Abandoned, stays) {
			s.tracef("act", "a person takes %s back", n.Name)
			s.Cluster.EditNode(n, func() { n.Marks.Hold, n.Marks.Cordoned = "", false })
			return true
		}
		if row == nil || row.Phase != event.Failed || row.Reason.Cause != event.PodReturns {
			continue
		}
		for _, request := range s.Cluster.Requests() {
			if request.Node == n.Name && !request.Ended() {
				s.tracef("act", "a person withdraws %s", request.Name)
				s.Cluster.EndRequest(request.UID)
				return true
			}
		}
	}
	return false
}

// endHolds has all who have been given a node be done with it. Those who still wait go on waiting, so that rollbook has to serve them.
func (s *scenario) endHolds() (ended bool) {
	clear(s.atWork)
	for _, n := range s.Cluster.Nodes {
		hold := n.Marks.Claim.Hold()
		if hold.HasAnnotation() && n.Marks.Hold != "" {
			s.tracef("act", "the technician releases %s", n.Name)
			s.release(n)
			ended = true
		}
		for _, request := range s.Cluster.Requests() {
			if hold.HasRequest(request.UID) && !request.Ended() {
				s.Cluster.EndRequest(request.UID)
				ended = true
			}
		}
	}
	return ended
}

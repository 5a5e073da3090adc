package sim

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// This file has what a seed with protectsWorkloads adds: the rules of prepare, workloads and drain order, the workloads that
// need them, and what happens to those.

const (
	core        int32 = 1000
	plentyOfCPU       = 100 * core

	// The apps that drain rules and actions name.
	servingApp, helperApp, criticalApp = "serve", "mount", "store"
)

var (
	cliques = []string{"p", "p", "q", "r", ""}
	// rollbook always records the first of these, and has to list the pods again for the second.
	awaitedAnnotations = []string{event.DoNotDisrupt[0], "example.com/busy=true"}
)

func (s *scenario) chooseWorkloadRules(spec *event.Spec) {
	random := s.random
	spec.WorkloadLimit = model.Pick(random, quarter, quarter, two, half, event.Amount{})
	if random.Chance(0.5) {
		spec.MaxParallel, spec.MaxUnavailable = model.Pick(random, two, all, all), all
	}
	s.choosePrepare(spec)
	s.chooseGangs(spec)
	s.chooseDrainOrder(spec)
	if spec.WaitFor != nil && random.Chance(0.5) {
		spec.WaitFor.Pods, spec.WaitFor.Annotations = nil, []string{model.Pick(random, awaitedAnnotations...)}
	}
}

func (s *scenario) choosePrepare(spec *event.Spec) {
	spec.Prepare = model.Pick(s.random, nil, nil, nil, &event.Prepare{Images: true}, &event.Prepare{Images: true}, &event.Prepare{Job: "warm"}, &event.Prepare{Images: true, Job: "warm"})
	if spec.Prepare != nil {
		spec.Prepare.Timeout = model.Pick(s.random, 40*time.Second, 30*time.Minute)
	}
}

func (s *scenario) chooseGangs(spec *event.Spec) {
	spec.Together = model.Pick(s.random, nil, []string{model.GangLabel})
	spec.Topology = model.Where(spec.Topology, func(t event.Topology) bool { return !t.Together })
	if s.random.Chance(0.2) {
		spec.Topology = append(spec.Topology, event.Topology{
			Key: model.CliqueLabel, Together: true, OneAtATime: s.random.Chance(0.3), MaxUnavailable: model.Pick(s.random, event.Amount{}, event.Amount{}, two),
		})
	}
}

func (s *scenario) chooseDrainOrder(spec *event.Spec) {
	spec.Drain.Delay = model.Pick(s.random, 0, 0, 0, 15*time.Second)
	spec.Drain.Rules = model.Where([]event.DrainRule{
		{Pods: model.Select("app", helperApp), Action: event.DrainAwait, Order: model.Pick(s.random, 0, 20)},
		{Pods: model.Select("app", "web"), Action: event.DrainEvict, Order: model.Pick(s.random, -1, 10)},
		{Pods: model.Select("app", "db", criticalApp), Action: event.DrainEvict, Order: 5},
		{Namespaces: []string{model.Apps}, Pods: model.Select("app", "bare", "cache"), Action: event.DrainForce},
	}, func(event.DrainRule) bool { return s.random.Chance(0.4) })
}

func (s *scenario) addDemandingWorkloads() {
	random, c := s.random, s.Cluster
	if random.Chance(0.8) {
		s.addServingWorkload()
	}
	for _, job := range []string{"one", "two"}[:random.IntN(3)] {
		c.AddWorkload(model.Workload{
			App: "job-" + job, Gang: job, Controller: model.Pick(random, model.Job, model.StatefulSet), Replicas: 2 + random.IntN(2), Resource: gpuResource,
		})
	}
	if random.Chance(0.4) {
		c.AddWorkload(model.Workload{App: criticalApp, Controller: model.ReplicaSet, Replicas: 2, Critical: true, Resource: gpuResource})
	}
	if random.Chance(0.3) && !s.healthy {
		c.AddWorkload(model.Workload{App: helperApp, Controller: model.Bare, Replicas: 2, Helper: true})
	}
	for _, operator := range []model.Operator{model.OpensAfterCordon, model.ClosesWithCordon} {
		if random.Chance(0.15) && !s.healthy {
			c.AddOperatorPDB(c.AddWorkload(model.Workload{App: "operand" + s.nextSerial(), Controller: model.StatefulSet, Replicas: 1 + random.IntN(2)}), operator)
		}
	}
}

// addServingWorkload adds replicas that may fill the cluster, and may be slow to come back or never do.
func (s *scenario) addServingWorkload() {
	random, c := s.random, s.Cluster
	w := model.Workload{
		App: servingApp, Controller: model.Pick(random, model.ReplicaSet, model.ReplicaSet, model.StatefulSet), Replicas: 2 + random.IntN(5),
		MilliCPU: core, Resource: gpuResource, Slow: random.Chance(0.4),
	}
	if s.healthy {
		c.AddWorkload(w)
		return
	}
	switch random.IntN(6) {
	case 0:
		w.CrashesIfUpgraded = true
	case 1:
		w.Controller, w.Volume = model.StatefulSet, model.Local
	case 2:
		w.Replicas = min(len(c.Nodes)*int(s.milliCPU/core), 8)
	}
	if added := c.AddWorkload(w); random.Chance(0.35) {
		c.AddPDB(added, 1)
	}
}

// addEarlyTrouble has some actions come before the first node starts, since they matter only to a node that has not.
func (s *scenario) addEarlyTrouble() {
	for _, a := range []action{claimRefused, slowRegistry, registryAway, mistypedImage} {
		if !s.healthy && s.random.Chance(0.1) {
			s.later(0, 10*time.Second, func() { s.perform(a, s.pickNode()) })
		}
	}
}

var (
	claimRefused = action{name: "claim refused", do: func(s *scenario, n *model.Node) {
		n.RefusesClaims = true
		s.later(time.Second, 10*time.Minute, func() { n.RefusesClaims = false })
	}}
	slowRegistry  = action{name: "registry slow", do: temporarily(func(n *model.Node, on bool) { n.SlowRegistry = on })}
	mistypedImage = action{name: "image mistyped", do: onDaemonSet(func(s *scenario, ds *model.DaemonSet) { s.setImage(ds, model.Unpullable) })}
)

// onReplicas returns an action on one of the Deployments and StatefulSets.
func onReplicas(do func(*scenario, *model.Workload)) func(*scenario, *model.Node) {
	return func(s *scenario, _ *model.Node) {
		all := model.Where(s.Cluster.Workloads, func(w *model.Workload) bool { return w.App == servingApp || w.App == "web" || w.App == "db" })
		if w := model.Pick(s.random, all...); w != nil {
			do(s, w)
		}
	}
}

var workloadActions = []action{
	claimRefused, slowRegistry, mistypedImage,
	{"workload scaled", onReplicas(func(s *scenario, w *model.Workload) {
		w.Replicas = 1 + s.random.IntN(5)
		s.Cluster.Resync()
	}), true},
	{"workload redeployed", onReplicas(func(s *scenario, w *model.Workload) { s.Cluster.Redeploy(w) }), true},
	{"job submitted", func(s *scenario, _ *model.Node) {
		job := s.nextSerial()
		s.Cluster.AddWorkload(model.Workload{App: "job-" + job, Gang: job, Controller: model.Job, Replicas: 2, Resource: gpuResource})
	}, true},
	{"workload rules edited", onRollout(func(s *scenario, r *model.Rollout) {
		s.Cluster.EditRollout(r, model.Pick(s.random, s.choosePrepare, s.chooseGangs, s.chooseDrainOrder))
	}), true},
	{"pull pods deleted", func(s *scenario, _ *model.Node) {
		for _, p := range model.Where(s.Cluster.Pods, (*model.Pod).IsPullPod) {
			s.Cluster.Terminate(p)
		}
	}, true},
	{name: "node too full for a pull pod", do: func(s *scenario, _ *model.Node) {
		temporarily(func(n *model.Node, on bool) { n.Full = on })(s, model.Pick(s.random, s.Cluster.Nodes...))
		onDaemonSet(func(s *scenario, ds *model.DaemonSet) { s.setImage(ds, "v"+s.nextSerial()) })(s, nil)
	}},
}

func (s *scenario) hasNodeSetAside() bool {
	return slices.ContainsFunc(slices.Collect(s.View().Progress.All()), func(row *event.Progress) bool { return row.FailedDrain.Digest != "" })
}

// fixWorkloads gives the replicas room and lets them start, and has the operators stop closing their budgets.
func (s *scenario) fixWorkloads() {
	c := s.Cluster
	for _, w := range c.Workloads {
		w.CrashesIfUpgraded = false
	}
	for _, b := range c.PDBs {
		if b.Operator == model.ClosesWithCordon {
			b.Operator = ""
		}
	}
	for _, n := range c.Nodes {
		if n.Compute.MilliCPU != 0 && n.Compute.MilliCPU != plentyOfCPU {
			c.EditNode(n, func() { n.Compute.MilliCPU = plentyOfCPU })
		}
	}
}

// retryForOperatorPDB requests an upgrade of a node whose drain timed out on a budget that opens only after the cordon.
func (s *scenario) retryForOperatorPDB() bool {
	for row := range s.View().Progress.All() {
		n, why := s.Cluster.Node(row.Node), row.FailedDrain.Reason
		heldUp := func(b *model.PDB) bool { return b.Name == why.Via && b.Operator == model.OpensAfterCordon }
		if n != nil && why.Cause == event.DisruptionBudget && n.Marks.Requested == "" && slices.ContainsFunc(s.Cluster.PDBs, heldUp) {
			s.tracef("act", "a person asks %s to try %s again", row.Rollout, n.Name)
			s.Cluster.EditNode(n, func() { n.Marks.Requested = event.Request(row.Rollout) })
			return true
		}
	}
	return false
}

// unblockGang raises the limits of a rollout that has a gang which is too large for them. If that does not help, or one of
// the gang's nodes cannot start, it lets the nodes go one by one.
func (s *scenario) unblockGang(stall event.Code) bool {
	for _, r := range s.Cluster.Rollouts {
		switch status := s.View().RolloutStatus(r.Name); {
		case status == nil || status.Reason.Code != stall:
		case stall == event.GangTooLarge && (r.Spec.MaxParallel != all || r.Spec.MaxUnavailable != all):
			s.tracef("act", "a person raises the limits of %s for a gang", r.Name)
			s.Cluster.EditRollout(r, func(spec *event.Spec) { spec.MaxParallel, spec.MaxUnavailable = all, all })
			return true
		default:
			s.tracef("act", "a person takes the gangs out of %s", r.Name)
			s.Cluster.EditRollout(r, func(spec *event.Spec) {
				spec.Together, spec.Topology = nil, model.Where(spec.Topology, func(t event.Topology) bool { return !t.Together })
			})
			return true
		}
	}
	return false
}

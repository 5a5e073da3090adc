package sim

import (
	"strconv"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// scenario is what one seed chooses: a cluster, and what happens to it.
type scenario struct {
	*World
	// healthy is set if only rollbook, its network and its clock have trouble.
	healthy bool
	// driverPerPool is set if the driver has a DaemonSet for each pool.
	driverPerPool bool
	// hasVersionRollout is set if there is a rollout of the nodes' own version.
	hasVersionRollout bool
	// onDemand is set if that rollout has when: RebootRequired, and skipsNewNodes if it has newNodes: Skip.
	onDemand, skipsNewNodes bool
	// hasPacing is set if rollouts have waves, topology, windows or gates.
	hasPacing bool
	// protectsWorkloads is set if the seed has the workloads and the rules of workloads.go.
	protectsWorkloads bool
	// hasHooks is set if the seed has what node_hooks.go adds.
	hasHooks bool
	// hasBudgets, hasHolds and hasRequestors are set if the seed has what node_budgets.go, holds.go and requestors.go add.
	hasBudgets, hasHolds, hasRequestors bool
	// atWork has the nodes that the technician is working on, and the requests whose requestors have begun.
	atWork map[event.UID]bool
	// milliCPU is what each node has for pods.
	milliCPU int32
	// specs are the rollouts' names and specs, kept so that a deleted rollout can be created again.
	specs []namedSpec
	// gpus is how many each node offers.
	gpus int64
	// pastTemplates holds each template that a DaemonSet has had, for reverts.
	pastTemplates []pastTemplate
	serial        int
	// faultsStopped is set when the faults stop. It cancels the actions that are still scheduled.
	faultsStopped bool
	// A seed has at most one of these. With both, nothing may show whether an adopted pod has the DaemonSet's template.
	madeAgain, gainedDefault bool
	// needsJournal is set if the seed's neighbour has NeedsJournal.
	needsJournal bool
	// hasEtcdBackup is set from a backup of etcd until its restore. editsUnderWay counts the edits that finishEdit has yet to finish.
	hasEtcdBackup bool
	editsUnderWay int
}

type namedSpec struct {
	name string
	spec event.Spec
}

type pastTemplate struct {
	set      *model.DaemonSet
	template model.Template
}

// The namespaces of the DaemonSets, and the app of the one in each.
const (
	driverNamespace, driverApp   = "gpu", "driver"
	networkNamespace, networkApp = "net", "ofed"
	storageNamespace, storageApp = "storage", "csi"
	checksNamespace, checksApp   = "checks", "validator"
)

const (
	gpuResource = model.GPU
	gpuRuntime  = "nvidia"
	gpuDRA      = "gpu.nvidia.com"
)

var (
	pools         = []string{"a", "b"}
	firstTemplate = model.Template{Image: model.FirstImage, Chart: "c1"}
)

// Spec returns a rollout of one DaemonSet with the defaults of a NodeRollout.
func Spec(namespace, daemonSet string) event.Spec {
	return event.Spec{
		Groups:         []event.Group{{Namespace: namespace, Names: []string{daemonSet}, IgnoreLabels: []string{model.ChartLabel}}},
		Mode:           event.Drain,
		MaxParallel:    event.Amount{Value: 1},
		MaxUnavailable: quarter,
		Drain:          event.DrainRules{Timeout: 10 * time.Minute},
		ReadyTimeout:   30 * time.Minute,
		MaxRestarts:    5,
		WorkloadLimit:  quarter,
	}
}

func newScenario(w *World) *scenario {
	s := &scenario{World: w, healthy: w.random.Chance(0.15), driverPerPool: w.random.Chance(0.2), hasVersionRollout: w.random.Chance(0.35), hasPacing: w.random.Chance(0.5)}
	s.hasHooks = model.NewStream(w.result.Seed, "hooks").Chance(0.3)
	sharing := model.NewStream(w.result.Seed, "budgets and holds")
	if sharing.Chance(0.3) {
		s.hasBudgets = sharing.Chance(0.6)
		s.hasHolds = !s.hasBudgets || sharing.Chance(0.5)
		s.hasRequestors = s.hasHolds && sharing.Chance(0.6)
	}
	c := s.Cluster
	c.Graceful, c.PVCsForbidden, c.Rebooting, s.gpus = s.random.Chance(0.5), s.random.Chance(0.15), s.onReboot, model.Pick[int64](s.random, 0, 0, 8)
	w.checker.Healthy, w.checker.PVCsForbidden = s.healthy, c.PVCsForbidden
	s.protectsWorkloads, s.milliCPU, c.CliqueApp = s.random.Chance(0.5), model.Pick(s.random, 2*core, 3*core, plentyOfCPU), driverApp
	controlPlanes := model.Pick(s.random, 0, 0, 0, 1, 2, 3)
	if s.hasVersionRollout {
		controlPlanes = model.Pick(s.random, 0, 1, 2, 3, 3)
	}
	for i := range 3 + s.random.IntN(3) {
		s.addNode("n"+s.nextSerial(), i < controlPlanes)
	}
	s.chooseRollouts()
	if s.hasVersionRollout {
		s.chooseVersionRollout()
	}
	if s.hasBudgets {
		s.addCompetitors()
	}
	if s.hasHolds {
		s.addMaintenanceRollout()
	}
	if s.hasHooks {
		s.addMonitor()
	}
	s.addRandomWorkloads()
	if s.protectsWorkloads {
		s.addDemandingWorkloads()
	}
	return s
}

func (s *scenario) nextSerial() string {
	s.serial++
	return strconv.Itoa(s.serial)
}

func (s *scenario) addNode(name string, controlPlane bool) {
	n := s.Cluster.AddNode(name, model.Pick(s.random, pools...), controlPlane)
	s.Cluster.EditNode(n, func() {
		n.GPUs, n.Marks.ScaleDownGuards.Karpenter = s.gpus, s.random.Chance(0.1)
		if s.random.Chance(0.1) {
			n.Marks.ScaleDownValues.ClusterAutoscaler = "false"
		}
		if n.SetLabel(roleKey, workerRole); controlPlane {
			n.SetLabel(roleKey, serverRole)
		}
		if s.protectsWorkloads {
			n.Compute.MilliCPU, n.Clique = s.milliCPU, model.Pick(s.random, cliques...)
		}
		if s.hasHooks {
			s.setOldValues(n)
		}
		if s.hasPacing || s.hasBudgets {
			n.SetLabel(zoneKey, model.Pick(s.random, zones...))
			n.SetLabel(rackKey, model.Pick(s.random, racks...))
		}
	})
}

func (s *scenario) chooseRollouts() {
	driver := s.randomSpec(driverNamespace, driverApp)
	onDelete := driver.Mode != event.Observe
	if s.driverPerPool {
		for _, pool := range pools {
			s.Cluster.AddDaemonSet(driverNamespace, driverApp+"-"+pool, driverApp, model.Template{Image: "v1", Chart: "c1", Pool: pool}, onDelete)
		}
	} else {
		s.Cluster.AddDaemonSet(driverNamespace, driverApp, driverApp, firstTemplate, onDelete).Exclusive = !s.healthy && s.random.Chance(0.1)
	}
	if s.random.Chance(0.3) {
		s.cover("ordered groups")
		s.Cluster.AddDaemonSet(networkNamespace, networkApp, networkApp, firstTemplate, onDelete)
		driver.Groups = append(Spec(networkNamespace, networkApp).Groups, driver.Groups...)
	}
	if s.random.Chance(0.2) {
		s.Cluster.AddDaemonSet(checksNamespace, checksApp, checksApp, model.Template{Image: "v1", Chart: "c1", Tolerant: true, OnlyManaged: s.hasHooks}, true)
		driver.Validation = &event.PodSet{Namespace: checksNamespace, Selector: model.Select("app", checksApp)}
	}
	s.specs = []namedSpec{{driverApp, driver}}
	if s.random.Chance(0.3) {
		storage := s.randomSpec(storageNamespace, storageApp)
		s.Cluster.AddDaemonSet(storageNamespace, storageApp, storageApp, firstTemplate, storage.Mode != event.Observe)
		s.specs = append(s.specs, namedSpec{storageApp, storage})
	}
}

func (s *scenario) randomSpec(namespace, app string) event.Spec {
	random, spec := s.random, Spec(namespace, app)
	group := &spec.Groups[0]
	group.Names, group.Selector, group.ReplaceOrphans = nil, model.Select("app", app), random.Chance(0.5)
	if random.Chance(0.6) {
		group.OrphanSelector = group.Selector
	}
	spec.Mode = model.Pick(random, event.Drain, event.Drain, event.Drain, event.Drain, event.Drain, event.Replace, event.WhenDrained, event.WhenDrained, event.Observe)
	s.chooseLimits(&spec)
	if s.hasPacing {
		s.choosePacing(&spec)
	}
	spec.UpgradeCordoned, spec.MinReady = random.Chance(0.3), model.Pick(random, 0, 0, 5*time.Second)
	if random.Chance(0.15) {
		spec.NodeSelector = *model.Select("pool", pools[0])
	}
	if random.Chance(0.2) {
		spec.WaitFor = &event.WaitFor{Pods: model.Select("app", "batch"), Cordon: random.Chance(0.5), Timeout: model.Pick(random, 0, 30*time.Second)}
	}
	if random.Chance(0.3) {
		s.cover("drain.only")
		spec.Drain.Only = &event.PodFilter{Resources: []string{gpuResource + "*"}, RuntimeClasses: []string{gpuRuntime}}
		if random.Chance(0.5) {
			spec.Drain.Only.Pods, spec.Drain.Only.ClaimDrivers = model.Select("app", "db"), []string{gpuDRA}
		}
	}
	if random.Chance(0.15) {
		s.cover("drain.except")
		spec.Drain.Except = model.Select("app", "web")
	}
	spec.Drain.Force, spec.Drain.DeleteEmptyDirData = random.Chance(0.3), random.Chance(0.3)
	if random.Chance(0.15) {
		spec.ValidationJob = "check"
	}
	if !s.healthy {
		spec.Drain.Timeout, spec.Drain.FailOnTimeout = model.Pick(random, 20*time.Second, time.Minute, 3*time.Minute), random.Chance(0.3)
		spec.ReadyTimeout, spec.MaxRestarts = model.Pick(random, 40*time.Second, 3*time.Minute), model.Pick(random, 1, 3, 5)
	}
	if s.protectsWorkloads {
		s.chooseWorkloadRules(&spec)
	}
	if s.hasHooks {
		s.chooseHooks(&spec)
	}
	if random.Chance(0.08) {
		s.cover("minReady beyond readyTimeout")
		spec.MinReady = spec.ReadyTimeout + 20*time.Second
	}
	return spec
}

func (s *scenario) chooseLimits(spec *event.Spec) {
	spec.MaxParallel = model.Pick(s.random, one, one, two, half, all)
	spec.MaxUnavailable = model.Pick(s.random, one, two, half, all, all)
	spec.MaxFailed = model.Pick(s.random, 0, 0, 1, 2)
}

func (s *scenario) addRandomWorkloads() {
	random, c := s.random, s.Cluster
	for _, w := range []model.Workload{
		{App: "web", Controller: model.ReplicaSet, Replicas: 1 + random.IntN(3)},
		{App: "db", Controller: model.StatefulSet, Replicas: 1 + random.IntN(2), Volume: model.Pick(random, "", model.Attached), UsesHelper: true},
		model.Pick(random,
			model.Workload{App: "train", Controller: model.ReplicaSet, Replicas: 2, Resource: gpuResource},
			model.Workload{App: "train", Controller: model.ReplicaSet, Replicas: 2, RuntimeClass: gpuRuntime},
			model.Workload{App: "train", Controller: model.ReplicaSet, Replicas: 2, ClaimDriver: model.Pick(random, gpuDRA, "nic.example.com")}),
	} {
		if random.Chance(0.7) {
			if added := c.AddWorkload(w); random.Chance(0.4) && !s.healthy {
				c.AddPDB(added, 1).AlwaysAllow = random.Chance(0.3)
			}
		}
	}
	if s.specs[0].spec.WaitFor != nil || s.hasRequestors {
		c.AddWorkload(model.Workload{App: "batch", Controller: model.Pick(random, model.Job, model.Bare), Replicas: 2, Annotation: model.Pick(random, awaitedAnnotations...)})
	}
	if random.Chance(0.2) {
		journal := model.Pick(random, model.Attached, model.Attached, model.Local)
		s.cover("rollbook in the cluster, its volume " + Feature(journal))
		s.RunInCluster(journal)
	}
}

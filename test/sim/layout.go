package sim

import (
	"strconv"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// story is what one seed draws: a cluster, and what befalls it.
type story struct {
	*World
	// healthy is set if only rollbook, its network and its clock have trouble.
	healthy bool
	// pooled is set if the driver has a DaemonSet for each pool.
	pooled bool
	// versioned is set if there is a rollout of the nodes' own version.
	versioned bool
	// paced is set if rollouts have waves, topology, windows or gates.
	paced bool
	// specs are the rollouts by name, to be created again after a deletion.
	specs []draft
	// gpus is how many each node offers.
	gpus int64
	// history holds each template that a DaemonSet has had, for reverts.
	history []release
	serial  int
	// over is set once faults have stopped, which ends what was still to come.
	over bool
}

type draft struct {
	name string
	spec event.Spec
}

type release struct {
	set      *model.DaemonSet
	template model.Template
}

// The namespaces of the DaemonSets, and the app of the one in each.
const (
	driverSpace, driverApp   = "gpu", "driver"
	networkSpace, networkApp = "net", "ofed"
	storageSpace, storageApp = "storage", "csi"
	checksSpace, checksApp   = "checks", "validator"
)

const (
	gpuResource = model.GPU
	gpuRuntime  = "nvidia"
	gpuDRA      = "gpu.nvidia.com"
)

var (
	pools        = []string{"a", "b"}
	firstRelease = model.Template{Image: "v1", Chart: "c1"}
)

// Spec returns a rollout of one DaemonSet with the defaults of a NodeRollout.
func Spec(namespace, daemonSet string) event.Spec {
	return event.Spec{
		Groups:         []event.Group{{Namespace: namespace, Names: []string{daemonSet}, IgnoreLabels: []string{model.ChartLabel}}},
		Mode:           event.Drain,
		MaxParallel:    event.Amount{Value: 1},
		MaxUnavailable: event.Amount{Value: 25, Percent: true},
		Drain:          event.DrainRules{Timeout: 10 * time.Minute},
		ReadyTimeout:   30 * time.Minute,
		MaxRestarts:    5,
	}
}

func drawStory(w *World) *story {
	s := &story{World: w, healthy: w.dice.Chance(0.15), pooled: w.dice.Chance(0.2), versioned: w.dice.Chance(0.35), paced: w.dice.Chance(0.5)}
	c := s.Cluster
	c.Graceful, c.ClaimsForbidden, c.Rebooting, s.gpus = s.dice.Chance(0.5), s.dice.Chance(0.15), s.rebooting, model.Pick[int64](s.dice, 0, 0, 8)
	w.checker.Healthy, w.checker.ClaimsForbidden = s.healthy, c.ClaimsForbidden
	controlPlanes := model.Pick(s.dice, 0, 0, 0, 1, 2, 3)
	if s.versioned {
		controlPlanes = model.Pick(s.dice, 0, 1, 2, 3, 3)
	}
	for i := range 3 + s.dice.IntN(3) {
		s.addNode("n"+s.next(), i < controlPlanes)
	}
	s.drawRollouts()
	if s.versioned {
		s.drawVersionRollout()
	}
	s.drawWorkloads()
	return s
}

func (s *story) next() string {
	s.serial++
	return strconv.Itoa(s.serial)
}

func (s *story) addNode(name string, controlPlane bool) {
	n := s.Cluster.AddNode(name, model.Pick(s.dice, pools...), controlPlane)
	s.Cluster.EditNode(n, func() {
		n.GPUs, n.Marks.ScaleDownGuards.Karpenter = s.gpus, s.dice.Chance(0.1)
		if s.dice.Chance(0.1) {
			n.Marks.ScaleDownValues.ClusterAutoscaler = "false"
		}
		if s.paced {
			n.SetLabel(zoneKey, model.Pick(s.dice, zones...))
			n.SetLabel(rackKey, model.Pick(s.dice, racks...))
		}
	})
}

func (s *story) drawRollouts() {
	driver := s.drawSpec(driverSpace, driverApp)
	onDelete := driver.Mode != event.Observe
	if s.pooled {
		for _, pool := range pools {
			s.Cluster.AddDaemonSet(driverSpace, driverApp+"-"+pool, driverApp, model.Template{Image: "v1", Chart: "c1", Pool: pool}, onDelete)
		}
	} else {
		s.Cluster.AddDaemonSet(driverSpace, driverApp, driverApp, firstRelease, onDelete).Exclusive = !s.healthy && s.dice.Chance(0.1)
	}
	if s.dice.Chance(0.3) {
		s.reach("ordered groups")
		s.Cluster.AddDaemonSet(networkSpace, networkApp, networkApp, firstRelease, onDelete)
		driver.Groups = append(Spec(networkSpace, networkApp).Groups, driver.Groups...)
	}
	if s.dice.Chance(0.2) {
		s.Cluster.AddDaemonSet(checksSpace, checksApp, checksApp, model.Template{Image: "v1", Chart: "c1", Tolerant: true}, true)
		driver.Validation = &event.PodSet{Namespace: checksSpace, Selector: model.Select("app", checksApp)}
	}
	s.specs = []draft{{driverApp, driver}}
	if s.dice.Chance(0.3) {
		storage := s.drawSpec(storageSpace, storageApp)
		s.Cluster.AddDaemonSet(storageSpace, storageApp, storageApp, firstRelease, storage.Mode != event.Observe)
		s.specs = append(s.specs, draft{storageApp, storage})
	}
}

func (s *story) drawSpec(namespace, app string) event.Spec {
	d, spec := s.dice, Spec(namespace, app)
	group := &spec.Groups[0]
	group.Names, group.Selector, group.ReplaceOrphans = nil, model.Select("app", app), d.Chance(0.5)
	if d.Chance(0.6) {
		group.OrphanSelector = group.Selector
	}
	spec.Mode = model.Pick(d, event.Drain, event.Drain, event.Drain, event.Drain, event.Drain, event.Replace, event.WhenDrained, event.WhenDrained, event.Observe)
	s.drawLimits(&spec)
	if s.paced {
		s.drawPace(&spec)
	}
	spec.UpgradeCordoned, spec.MinReady = d.Chance(0.3), model.Pick(d, 0, 0, 5*time.Second)
	if d.Chance(0.15) {
		spec.NodeSelector = *model.Select("pool", pools[0])
	}
	if d.Chance(0.2) {
		spec.WaitFor = &event.WaitFor{Pods: model.Select("app", "batch"), Cordon: d.Chance(0.5), Timeout: model.Pick(d, 0, 30*time.Second)}
	}
	if d.Chance(0.3) {
		s.reach("drain.only")
		spec.Drain.Only = &event.PodFilter{Resources: []string{gpuResource + "*"}, RuntimeClasses: []string{gpuRuntime}}
		if d.Chance(0.5) {
			spec.Drain.Only.Pods, spec.Drain.Only.ClaimDrivers = model.Select("app", "db"), []string{gpuDRA}
		}
	}
	if d.Chance(0.15) {
		s.reach("drain.except")
		spec.Drain.Except = model.Select("app", "web")
	}
	spec.Drain.Force, spec.Drain.DeleteEmptyDirData = d.Chance(0.3), d.Chance(0.3)
	if d.Chance(0.15) {
		spec.ValidationJob = "check"
	}
	if !s.healthy {
		spec.Drain.Timeout, spec.Drain.FailOnTimeout = model.Pick(d, 20*time.Second, time.Minute, 3*time.Minute), d.Chance(0.3)
		spec.ReadyTimeout, spec.MaxRestarts = model.Pick(d, 40*time.Second, 3*time.Minute), model.Pick(d, 1, 3, 5)
	}
	return spec
}

func (s *story) drawLimits(spec *event.Spec) {
	spec.MaxParallel = model.Pick(s.dice, one, one, two, half, all)
	spec.MaxUnavailable = model.Pick(s.dice, one, two, half, all, all)
	spec.MaxFailed = model.Pick(s.dice, 0, 0, 1, 2)
}

func (s *story) drawWorkloads() {
	d, c := s.dice, s.Cluster
	for _, w := range []model.Workload{
		{App: "web", Controller: model.ReplicaSet, Replicas: 1 + d.IntN(3)},
		{App: "db", Controller: model.StatefulSet, Replicas: 1 + d.IntN(2), Volume: model.Pick(d, "", model.Attached)},
		model.Pick(d,
			model.Workload{App: "train", Controller: model.ReplicaSet, Replicas: 2, Resource: gpuResource},
			model.Workload{App: "train", Controller: model.ReplicaSet, Replicas: 2, RuntimeClass: gpuRuntime},
			model.Workload{App: "train", Controller: model.ReplicaSet, Replicas: 2, ClaimDriver: model.Pick(d, gpuDRA, "nic.example.com")}),
	} {
		if d.Chance(0.7) {
			if added := c.AddWorkload(w); d.Chance(0.4) && !s.healthy {
				c.AddBudget(added, 1).AlwaysAllow = d.Chance(0.3)
			}
		}
	}
	if s.specs[0].spec.WaitFor != nil {
		c.AddWorkload(model.Workload{App: "batch", Controller: model.Pick(d, model.Job, model.Bare), Replicas: 2})
	}
	if d.Chance(0.2) {
		journal := model.Pick(d, model.Attached, model.Attached, model.Local)
		s.reach("rollbook in the cluster, its volume " + Feature(journal))
		s.RunInCluster(journal)
	}
}

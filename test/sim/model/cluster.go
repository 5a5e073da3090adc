package model

import (
	"slices"
	"strconv"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

const ms = time.Millisecond

// Cluster is the true state of the cluster. Its lists are in order of creation.
type Cluster struct {
	Nodes      []*Node
	Pods       []*Pod
	DaemonSets []*DaemonSet
	Workloads  []*Workload
	PDBs       []*PDB
	Rollouts   []*Rollout
	Jobs       []*NodeJob
	Steps      Steps
	Hooks      Hooks
	Admission  Admission
	// Rewritten is called whenever Admission changes a patch.
	Rewritten func()
	// SlowDaemonSetController makes the DaemonSet controller act on old templates for seconds.
	SlowDaemonSetController bool
	// PVCsForbidden takes away the right to read PersistentVolumeClaims.
	PVCsForbidden bool
	// Graceful has kubelets end their pods before a reboot, as shutdownGracePeriod does.
	Graceful      bool
	ServerVersion string
	// CliqueApp is the app whose pods give nodes their CliqueLabel.
	CliqueApp string
	// Rebooting is called for each node that goes down, with how long it will be down. PoweredOff and ServerUpgraded are called for
	// the two changes that no watch shows.
	Rebooting                  func(*Node, time.Duration)
	PoweredOff, ServerUpgraded func()
	// EdgeCaseCounts counts how often each edge case was reached.
	EdgeCaseCounts map[EdgeCase]int

	clock   *Clock
	random  Random
	changed func(event.Input)
	// otherObjects are those that are never edited in place: ControllerRevisions, ResourceClaims, Events, NodeBudgets and NodeMaintenance objects.
	otherObjects []event.Object
	// ownerless holds, by app, the revisions of DaemonSets that were deleted without their pods.
	ownerless map[string][]*event.Revision
	// localVolumes holds the node of each PVC that has a local volume.
	localVolumes map[string]string
	encoding     encoding
	version      uint64
	serial       int
	controllers  []*controller
}

// controller is a reconcile loop. It runs some time after any change.
type controller struct {
	reconcile func()
	maxDelay  time.Duration
	due       bool
}

// New returns an empty cluster. changed is called for each change as it is made.
func New(clock *Clock, random Random, changed func(event.Input)) *Cluster {
	c := &Cluster{
		ServerVersion: FirstVersion, EdgeCaseCounts: map[EdgeCase]int{}, clock: clock, random: random, changed: changed,
		ownerless: map[string][]*event.Revision{}, localVolumes: map[string]string{}, Hooks: Hooks{work: map[event.UID]hookWork{}},
		Rebooting: func(*Node, time.Duration) {}, PoweredOff: func() {}, ServerUpgraded: func() {},
	}
	c.controllers = []*controller{
		{reconcile: c.reconcileNodes, maxDelay: 200 * ms},
		{reconcile: c.reconcileDaemonSets, maxDelay: 1500 * ms},
		{reconcile: c.reconcileWorkloads, maxDelay: 1000 * ms},
		{reconcile: c.schedule, maxDelay: 300 * ms},
		{reconcile: c.runKubelets, maxDelay: 100 * ms},
		{reconcile: c.reconcilePDBs, maxDelay: 1500 * ms},
		{reconcile: func() {
			c.reconcileSteps()
			c.reconcileJobs()
			c.runAgents()
		}, maxDelay: 1000 * ms},
	}
	return c
}

// Resync runs the controllers soon. Call it after changing a field that no watch shows.
func (c *Cluster) Resync() {
	for _, loop := range c.controllers {
		if !loop.due {
			loop.due = true
			c.clock.After(c.random.Between(5*ms, loop.maxDelay), func() {
				loop.due = false
				loop.reconcile()
			})
		}
	}
}

func (c *Cluster) publish(in event.Input) {
	c.changed(in)
	c.Resync()
}

func (c *Cluster) publishGone(o event.Object, version uint64) {
	c.publish(event.Input{Body: &event.Gone{Kind: o.Kind(), Ref: o.Identity()}, Version: version})
}

func (c *Cluster) nextVersion() uint64 {
	c.version++
	return c.version
}

func (c *Cluster) nextSerial() string {
	c.serial++
	return strconv.Itoa(c.serial)
}

func (c *Cluster) newRef(namespace, name string) event.Ref {
	return event.Ref{Namespace: namespace, Name: name, UID: event.UID("u" + c.nextSerial())}
}

func (c *Cluster) putObject(o event.Object) {
	c.otherObjects = append(slices.DeleteFunc(c.otherObjects, func(old event.Object) bool { return old.Identity() == o.Identity() }), o)
	c.publish(event.Input{Body: o})
}

func (c *Cluster) deleteObjects(match func(event.Object) bool) {
	for _, o := range Where(c.otherObjects, match) {
		c.otherObjects = without(c.otherObjects, o)
		c.publishGone(o, 0)
	}
}

// List returns every object of a kind, as one consistent list would.
func (c *Cluster) List(kind event.Kind) []event.Input {
	switch kind {
	case event.Nodes:
		return inputsOf(c.Nodes)
	case event.Pods:
		return inputsOf(Where(c.Pods, (*Pod).isWatched))
	case event.DaemonSets:
		return inputsOf(c.DaemonSets)
	case event.Budgets:
		return inputsOf(c.PDBs)
	case event.Rollouts:
		return inputsOf(c.Rollouts)
	case event.Jobs:
		return inputsOf(c.Jobs)
	default:
		var inputs []event.Input
		for _, o := range c.otherObjects {
			if o.Kind() == kind {
				inputs = append(inputs, event.Input{Body: o})
			}
		}
		return inputs
	}
}

func inputsOf[T interface{ input() event.Input }](objects []T) []event.Input {
	inputs := make([]event.Input, len(objects))
	for i, o := range objects {
		inputs[i] = o.input()
	}
	return inputs
}

func named[T event.Object](objects []T, namespace, name string) (found T) {
	for _, o := range objects {
		if ref := o.Identity(); ref.Name == name && ref.Namespace == namespace {
			return o
		}
	}
	return found
}

// without leaves the list as it is, for a caller may be ranging over it.
func without[T comparable](items []T, gone T) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return item == gone })
}

// label returns the labels that are just this one.
func label(key, value string) event.Labels { return event.Labels{{Key: key, Value: value}} }

// Select returns the selector for a label that has one of the values.
func Select(key string, values ...string) *event.Selector {
	return &event.Selector{Requirements: []event.Requirement{{Key: key, Operator: event.In, Values: values}}}
}

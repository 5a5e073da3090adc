package model

import (
	"slices"
	"strconv"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

const ms = time.Millisecond

// Cluster is the truth. Its lists are in order of creation.
type Cluster struct {
	Nodes      []*Node
	Pods       []*Pod
	DaemonSets []*DaemonSet
	Workloads  []*Workload
	Budgets    []*Budget
	Rollouts   []*Rollout
	Jobs       []*NodeJob
	Steps      Steps
	// Sluggish makes the DaemonSet controller act on old templates for seconds.
	Sluggish bool
	// ClaimsForbidden takes away the right to read PersistentVolumeClaims.
	ClaimsForbidden bool
	// Graceful has kubelets end their pods before a reboot, as shutdownGracePeriod does.
	Graceful      bool
	ServerVersion string
	// Rebooting is told of each node that goes down, with how long for. PoweredOff and
	// ServerUpgraded tell of the two changes that no watch shows.
	Rebooting                  func(*Node, time.Duration)
	PoweredOff, ServerUpgraded func()
	// Tally counts the corners that were reached.
	Tally map[Corner]int

	clock   *Clock
	dice    Dice
	changed func(event.Input)
	// records are the objects that never change in place: revisions, device claims and Events.
	records []event.Object
	// ownerless holds, by app, the revisions of DaemonSets that were deleted without their pods.
	ownerless map[string][]*event.Revision
	// localVolumes holds the node of each such claim.
	localVolumes map[string]string
	encoding     encoding
	version      uint64
	serial       int
	controllers  []*controller
}

// controller is a reconcile loop. It runs some time after any change.
type controller struct {
	reconcile func()
	slowest   time.Duration
	due       bool
}

// New returns an empty cluster. changed is told of each change as it is made.
func New(clock *Clock, dice Dice, changed func(event.Input)) *Cluster {
	c := &Cluster{
		ServerVersion: FirstVersion, Tally: map[Corner]int{}, clock: clock, dice: dice, changed: changed,
		ownerless: map[string][]*event.Revision{}, localVolumes: map[string]string{},
		Rebooting: func(*Node, time.Duration) {}, PoweredOff: func() {}, ServerUpgraded: func() {},
	}
	c.controllers = []*controller{
		{reconcile: c.reconcileNodes, slowest: 200 * ms},
		{reconcile: c.reconcileDaemonSets, slowest: 1500 * ms},
		{reconcile: c.reconcileWorkloads, slowest: 1000 * ms},
		{reconcile: c.schedule, slowest: 300 * ms},
		{reconcile: c.runKubelets, slowest: 100 * ms},
		{reconcile: c.reconcileBudgets, slowest: 1500 * ms},
		{reconcile: func() {
			c.reconcileSteps()
			c.reconcileJobs()
			c.runAgents()
		}, slowest: 1000 * ms},
	}
	return c
}

// Stir has the controllers look again, as they must after a change to something that is no fact.
func (c *Cluster) Stir() {
	for _, loop := range c.controllers {
		if !loop.due {
			loop.due = true
			c.clock.After(c.dice.Between(5*ms, loop.slowest), func() {
				loop.due = false
				loop.reconcile()
			})
		}
	}
}

func (c *Cluster) publish(in event.Input) {
	c.changed(in)
	c.Stir()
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

func (c *Cluster) putRecord(o event.Object) {
	c.records = append(slices.DeleteFunc(c.records, func(old event.Object) bool { return old.Identity() == o.Identity() }), o)
	c.publish(event.Input{Body: o})
}

func (c *Cluster) dropRecords(doomed func(event.Object) bool) {
	for _, o := range Where(c.records, doomed) {
		c.records = without(c.records, o)
		c.publishGone(o, 0)
	}
}

// List returns every object of a kind, as one consistent list would.
func (c *Cluster) List(kind event.Kind) []event.Input {
	switch kind {
	case event.Nodes:
		return seen(c.Nodes)
	case event.Pods:
		return seen(Where(c.Pods, (*Pod).isFact))
	case event.DaemonSets:
		return seen(c.DaemonSets)
	case event.Budgets:
		return seen(c.Budgets)
	case event.Rollouts:
		return seen(c.Rollouts)
	case event.Jobs:
		return seen(c.Jobs)
	default:
		var inputs []event.Input
		for _, o := range c.records {
			if o.Kind() == kind {
				inputs = append(inputs, event.Input{Body: o})
			}
		}
		return inputs
	}
}

func seen[T interface{ seen() event.Input }](objects []T) []event.Input {
	inputs := make([]event.Input, len(objects))
	for i, o := range objects {
		inputs[i] = o.seen()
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

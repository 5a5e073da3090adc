package model

import (
	"slices"
	"strconv"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// The controllers of a Workload. Only the first two replace a pod that is gone.
const (
	ReplicaSet  = "ReplicaSet"
	StatefulSet = "StatefulSet"
	Job         = "Job"
	Bare        = ""
)

// Apps is the namespace of every workload.
const Apps = "apps"

// Workload is pods that a drain has to deal with.
type Workload struct {
	App        string
	Controller string
	Replicas   int
	// Node pins the pods, which then bypass the scheduler and ignore a cordon.
	Node         string
	EmptyDir     bool
	Resource     string
	RuntimeClass string
	ClaimDriver  string
	Volume       Volume
	// Image may be one of those that fail, and TooLarge has every kubelet refuse the pods.
	Image    string
	TooLarge bool
	// ExitsCleanly pods exit with 0 when they are told to stop.
	ExitsCleanly bool
	// IgnoresCordon has the pods tolerate a cordon.
	IgnoresCordon bool

	made int
}

// AddWorkload adds a workload.
func (c *Cluster) AddWorkload(w Workload) *Workload {
	c.Workloads = append(c.Workloads, &w)
	c.Resync()
	return &w
}

// DeleteWorkload deletes a workload and its pods.
func (c *Cluster) DeleteWorkload(w *Workload) {
	c.Workloads = without(c.Workloads, w)
	for _, p := range c.Pods {
		if p.Workload == w {
			c.Terminate(p)
		}
	}
}

// Finish lets a pod run to its end.
func (c *Cluster) Finish(p *Pod) {
	if !p.bound() {
		c.RemovePod(p)
	} else if !p.Finished {
		c.EditPod(p, p.stop)
	}
}

func (c *Cluster) reconcileWorkloads() {
	for _, w := range c.Workloads {
		if w.Node != "" && c.Node(w.Node) == nil {
			continue
		}
		have := w.made
		if w.Controller == ReplicaSet {
			have = 0
			for _, p := range c.Pods {
				if p.Workload == w && !p.Terminating && !p.Finished {
					have++
				}
			}
		}
		for i := range w.Replicas {
			if w.Controller != StatefulSet {
				if i >= have {
					c.createReplica(w, w.App+"-"+c.nextSerial())
				}
				continue
			}
			// A ReplicaSet leaves a pod that has ended where it is. A StatefulSet needs its name.
			name := w.App + "-" + strconv.Itoa(i)
			if p := c.Pod(Apps, name); p == nil {
				c.createReplica(w, name)
			} else if p.Finished {
				c.Terminate(p)
			}
		}
	}
}

func (c *Cluster) createReplica(w *Workload, name string) {
	w.made++
	p := &Pod{App: w.App, Workload: w, Pod: event.Pod{
		Ref: c.newRef(Apps, name), Node: w.Node, IgnoresCordon: w.Node != "" || w.IgnoresCordon,
		Controller: w.Controller, EmptyDir: w.EmptyDir, RuntimeClass: w.RuntimeClass,
	}}
	if w.Resource != "" {
		p.Resources = []string{w.Resource}
	}
	if w.Volume != "" {
		p.PVCs = []string{"data-" + name}
	}
	if w.Volume == Attached {
		p.volume = VolumeName(p.PVCs[0])
	}
	if w.ClaimDriver != "" {
		p.ResourceClaims = []string{"claim-" + string(p.UID)}
		c.putObject(&event.ResourceClaim{Ref: c.newRef(Apps, p.ResourceClaims[0]), Drivers: []string{w.ClaimDriver}})
	}
	c.addPod(p)
}

// maxBindingDelay is how long after its choice of a node the scheduler's binding can land.
const maxBindingDelay = 450 * time.Millisecond

func (c *Cluster) schedule() {
	for _, p := range c.Pods {
		if p.bound() || p.binding {
			continue
		}
		node := c.place(p)
		if node == nil {
			continue
		}
		p.binding = true
		c.clock.After(c.random.Between(ms, maxBindingDelay), func() {
			if p.binding = false; c.Node(node.Name) == nil {
				c.Resync()
				return
			}
			if node.Marks.Cordoned && p.Workload != nil && !p.IgnoresCordon {
				c.EdgeCaseCounts[lateBinding]++
			}
			if p.Workload != nil && p.Workload.Volume == Local {
				c.localVolumes[p.PVCs[0]] = node.Name
			}
			c.EditPod(p, func() { p.Node, p.Unbound = node.Name, false })
		})
	}
}

func (c *Cluster) place(p *Pod) *Node {
	if p.Workload == nil {
		node := c.Node(p.Node)
		antiAffinity := slices.ContainsFunc(c.Pods, func(o *Pod) bool { return o.Node == p.Node && o.App == p.App && o.bound() && !o.Finished })
		if node == nil || antiAffinity || node.hasBlockingTaint(p.Template.Tolerant) {
			return nil
		}
		return node
	}
	volumeNode := c.LocalVolumeNode(p)
	fit := Where(c.Nodes, func(n *Node) bool {
		return n.Ready && (!n.Marks.Cordoned || p.IgnoresCordon) && !n.hasBlockingTaint(false) && (volumeNode == nil || volumeNode == n)
	})
	// PreferNoSchedule is one score among several, and can be outweighed.
	if preferred := Where(fit, func(n *Node) bool { return !n.Marks.Outdated }); len(preferred) > 0 && c.random.Chance(0.6) {
		fit = preferred
	}
	return Pick(c.random, fit...)
}

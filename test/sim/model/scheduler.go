package model

import (
	"fmt"
	"slices"
	"time"
)

// maxBindingDelay is how long after its choice of a node the scheduler's binding can land.
const maxBindingDelay = 450 * time.Millisecond

func (c *Cluster) schedule() {
	for _, p := range c.Pods {
		if p.bound() || p.binding != "" {
			continue
		}
		node := c.place(p)
		if node == nil {
			c.markUnschedulable(p)
			continue
		}
		p.binding = node.Name
		c.clock.After(c.random.Between(ms, maxBindingDelay), func() {
			if p.binding = ""; c.Node(node.Name) == nil {
				c.Resync()
				return
			}
			if node.Marks.Cordoned && p.Workload != nil && !p.IgnoresCordon {
				c.EdgeCaseCounts[lateBinding]++
			}
			if p.Workload != nil && p.Workload.Volume == Local {
				c.localVolumes[p.PVCs[0]] = node.Name
			}
			c.EditPod(p, func() { p.Node, p.Unbound, p.Problem = node.Name, false, "" })
		})
	}
}

func (p *Pod) mayGoAnywhere() bool { return p.Workload != nil || p.IsScheduledHookPod() }

func (c *Cluster) place(p *Pod) *Node {
	if !p.mayGoAnywhere() {
		node := c.Node(p.Node)
		antiAffinity := slices.ContainsFunc(c.Pods, func(o *Pod) bool { return o.Node == p.Node && o.App == p.App && o.bound() && !o.Finished })
		if node == nil || antiAffinity || node.hasBlockingTaint(p.Template.Tolerant) {
			return nil
		}
		return node
	}
	volumeNode := c.LocalVolumeNode(p)
	fit := Where(c.Nodes, func(n *Node) bool {
		return n.Ready && (!n.Marks.Cordoned || p.IgnoresCordon) && !n.hasBlockingTaint(false) && (volumeNode == nil || volumeNode == n) && c.hasRoom(n, p)
	})
	// PreferNoSchedule is one score among several, and can be outweighed.
	if preferred := Where(fit, func(n *Node) bool { return !n.Marks.Outdated }); len(preferred) > 0 && c.random.Chance(0.6) {
		fit = preferred
	}
	return Pick(c.random, fit...)
}

// hasRoom counts the pods whose binding is on its way, as the scheduler's cache does.
func (c *Cluster) hasRoom(n *Node, p *Pod) bool {
	free := n.Compute.MilliCPU
	for _, other := range c.Pods {
		if (other.Node == n.Name || other.binding == n.Name) && !other.Finished {
			free -= other.Compute.MilliCPU
		}
	}
	return p.Compute.MilliCPU <= max(free, 0)
}

// markUnschedulable writes the scheduler's message on a pod that may go anywhere. It counts the nodes, so it changes with them.
func (c *Cluster) markUnschedulable(p *Pod) {
	if message := fmt.Sprintf("0/%d nodes are available", len(c.Nodes)); p.mayGoAnywhere() && p.Problem != message {
		c.EdgeCaseCounts[podUnschedulable]++
		c.EditPod(p, func() { p.Unbound, p.Problem = true, message })
	}
}

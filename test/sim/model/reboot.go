package model

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// power is whether a node's kubelet runs.
type power int

const (
	running power = iota
	shuttingDown
	off
	// booting is a kubelet that has reported, and whose runtime is not up yet.
	booting
)

// BootFailure is what does not come back after a boot.
type BootFailure string

// The kinds of BootFailure.
const (
	DaemonPodsCrash BootFailure = "DaemonSet pods crash after a boot"
	MirrorCrashes   BootFailure = "mirror pod crashes after a boot"
	MirrorAbsent    BootFailure = "mirror pod absent after a boot"
	NetworkDown     BootFailure = "network down after a boot"
	DevicesLost     BootFailure = "devices lost after a boot"
)

// nodeMonitorGracePeriod is how long a silent node stays Ready. Kubernetes waits for 50 s, but few reboots here last that long.
const nodeMonitorGracePeriod = 10 * time.Second

// Up reports whether the node's kubelet runs, whatever its status says.
func (n *Node) Up() bool { return n.power == running }

// Reboot takes a node down for a time, as someone other than a step does.
func (c *Cluster) Reboot(n *Node, down time.Duration) { c.rebootThen(n, down, func() {}) }

// RebootBadly is a Reboot after which something does not come back.
func (c *Cluster) RebootBadly(n *Node, down time.Duration) {
	c.rebootThen(n, down, func() { c.chooseBootFailure(n) })
}

func (c *Cluster) rebootThen(n *Node, down time.Duration, booted func()) {
	if !n.Up() {
		return
	}
	c.powerCycle(n, down, booted)
	for _, s := range c.Steps.running {
		if s.Node == n.Ref {
			c.interruptStep(s, n)
		}
	}
}

// powerCycle takes the node down and boots it again. booted runs as part of the kubelet's first report.
func (c *Cluster) powerCycle(n *Node, down time.Duration, booted func()) {
	c.Rebooting(n, down)
	if c.Graceful {
		n.power = shuttingDown
		c.EditNode(n, func() { n.Ready = false })
		c.clock.After(min(down/2, 6*time.Second), func() { c.powerOff(n) })
	} else {
		c.powerOff(n)
		if down > nodeMonitorGracePeriod {
			c.clock.After(nodeMonitorGracePeriod, func() { c.EditNode(n, func() { n.Ready = false }) })
		}
	}
	c.clock.After(down, func() { c.boot(n, booted) })
}

func (c *Cluster) powerOff(n *Node) {
	// The control plane can stop before its kubelet has reported on every pod.
	reports := n.power == shuttingDown && !n.ControlPlane
	n.power = off
	for _, p := range c.PodsOn(n.Name) {
		if reports && !p.Finished {
			c.shutDown(p)
		}
		p.running, p.interrupted = false, p.running || p.interrupted
	}
	c.PoweredOff()
	c.Resync()
}

// boot is the kubelet's first report, which is of the node alone. Its pods keep the status that they had.
func (c *Cluster) boot(n *Node, booted func()) {
	n.power, n.BootFailure = running, ""
	if c.random.Chance(0.3) {
		n.power = booting
		c.clock.After(c.random.Between(200*ms, 3*time.Second), func() {
			n.power = running
			c.EditNode(n, func() { n.Ready = true })
		})
	}
	booted()
	c.EditNode(n, func() {
		// No device is allocatable until its plugin has registered again.
		n.Ready, n.BootID, n.Devices, n.NetworkUnavailable = n.Up(), "boot-"+c.nextSerial(), nil, n.BootFailure == NetworkDown
		n.Reboot = ""
	})
	if request := n.AfterBoot; request != "" {
		n.AfterBoot = ""
		c.clock.After(c.random.Between(ms, 20*time.Second), func() { c.EditNode(n, func() { n.Reboot = request }) })
	}
	for _, p := range c.PodsOn(n.Name) {
		switch {
		case p.Mirror && n.BootFailure == MirrorAbsent:
			c.RemovePod(p)
		case p.Mirror && p.Ready:
			c.EdgeCaseCounts[staleMirror]++
		case p.Ready:
			c.EdgeCaseCounts[staleReady]++
		}
	}
}

func (c *Cluster) chooseBootFailure(n *Node) {
	kinds := []BootFailure{DaemonPodsCrash, NetworkDown}
	if n.ControlPlane {
		kinds = append(kinds, MirrorCrashes, MirrorAbsent)
	}
	if n.GPUs > 0 {
		kinds = append(kinds, DevicesLost)
	}
	n.BootFailure = Pick(c.random, kinds...)
	c.EdgeCaseCounts[EdgeCase(n.BootFailure)]++
}

// GPU is the extended resource that nodes offer.
const GPU = "nvidia.com/gpu"

// nextNodeStatus returns what the kubelet next changes of the node itself, and the longest that it takes.
func (c *Cluster) nextNodeStatus(n *Node) (time.Duration, func()) {
	if !n.Up() || !n.Ready {
		return 0, nil
	}
	switch volumes := c.volumesInUse(n); {
	case n.ControlPlane && n.BootFailure != MirrorAbsent && c.Pod(system, "etcd-"+n.Name) == nil:
		return 2 * time.Second, func() {
			c.addPod(&Pod{App: "etcd", Pod: event.Pod{Ref: c.newRef(system, "etcd-"+n.Name), Node: n.Name, Controller: "Node", Mirror: true}})
		}
	case n.NetworkUnavailable && n.BootFailure != NetworkDown:
		return 3 * time.Second, func() { c.EditNode(n, func() { n.NetworkUnavailable = false }) }
	case n.GPUs > 0 && n.Devices == nil && n.BootFailure != DevicesLost:
		return 10 * time.Second, func() { c.EditNode(n, func() { n.Devices = []event.Device{{Resource: GPU, Count: n.GPUs}} }) }
	case !slices.Equal(volumes, n.VolumesInUse):
		// A kubelet reports on its node every 10 s.
		return 10 * time.Second, func() { c.EditNode(n, func() { n.VolumesInUse = volumes }) }
	}
	return 0, nil
}

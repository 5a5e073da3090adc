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

// Damage is what does not come back after a boot.
type Damage string

// The kinds of damage.
const (
	DaemonPodsCrash Damage = "DaemonSet pods crash after a boot"
	MirrorCrashes   Damage = "mirror pod crashes after a boot"
	MirrorAbsent    Damage = "mirror pod absent after a boot"
	NetworkDown     Damage = "network down after a boot"
	DevicesLost     Damage = "devices lost after a boot"
)

// noticeTime is how long a silent node stays Ready. Kubernetes waits for 50 s, which few reboots here last.
const noticeTime = 10 * time.Second

// Up reports whether the node's kubelet runs, whatever its status says.
func (n *Node) Up() bool { return n.power == running }

// Reboot takes a node down for a time, as someone other than a step does.
func (c *Cluster) Reboot(n *Node, down time.Duration) {
	if !n.Up() {
		return
	}
	c.powerCycle(n, down, func() {})
	for _, s := range c.Steps.running {
		if s.Node == n.Ref {
			c.interrupt(s, n)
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
		if down > noticeTime {
			c.clock.After(noticeTime, func() { c.EditNode(n, func() { n.Ready = false }) })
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
	c.Stir()
}

// boot is the kubelet's first report, which is of the node alone. Its pods keep the status that they had.
func (c *Cluster) boot(n *Node, booted func()) {
	n.power, n.Damage = running, ""
	if c.dice.Chance(0.3) {
		n.power = booting
		c.clock.After(c.dice.Between(200*ms, 3*time.Second), func() {
			n.power = running
			c.EditNode(n, func() { n.Ready = true })
		})
	}
	booted()
	c.EditNode(n, func() {
		// No device is allocatable until its plugin has registered again.
		n.Ready, n.BootID, n.Devices, n.NetworkUnavailable = n.Up(), "boot-"+c.nextSerial(), nil, n.Damage == NetworkDown
	})
	for _, p := range c.PodsOn(n.Name) {
		switch {
		case p.Mirror && n.Damage == MirrorAbsent:
			c.RemovePod(p)
		case p.Mirror && p.Ready:
			c.Tally[staleMirror]++
		case p.Ready:
			c.Tally[staleReady]++
		}
	}
}

func (c *Cluster) damage(n *Node) {
	kinds := []Damage{DaemonPodsCrash, NetworkDown}
	if n.ControlPlane {
		kinds = append(kinds, MirrorCrashes, MirrorAbsent)
	}
	if n.GPUs > 0 {
		kinds = append(kinds, DevicesLost)
	}
	n.Damage = Pick(c.dice, kinds...)
	c.Tally[Corner(n.Damage)]++
}

// GPU is the extended resource that nodes offer.
const GPU = "nvidia.com/gpu"

// nextReport returns what the kubelet next changes of the node itself, and the longest that it takes.
func (c *Cluster) nextReport(n *Node) (time.Duration, func()) {
	if !n.Up() || !n.Ready {
		return 0, nil
	}
	switch volumes := c.volumesInUse(n); {
	case n.ControlPlane && n.Damage != MirrorAbsent && c.Pod(system, "etcd-"+n.Name) == nil:
		return 2 * time.Second, func() {
			c.addPod(&Pod{App: "etcd", Pod: event.Pod{Ref: c.newRef(system, "etcd-"+n.Name), Node: n.Name, Controller: "Node", Mirror: true}})
		}
	case n.NetworkUnavailable && n.Damage != NetworkDown:
		return 3 * time.Second, func() { c.EditNode(n, func() { n.NetworkUnavailable = false }) }
	case n.GPUs > 0 && n.Devices == nil && n.Damage != DevicesLost:
		return 10 * time.Second, func() { c.EditNode(n, func() { n.Devices = []event.Device{{Resource: GPU, Count: n.GPUs}} }) }
	case !slices.Equal(volumes, n.VolumesInUse):
		// A kubelet reports on its node every 10 s.
		return 10 * time.Second, func() { c.EditNode(n, func() { n.VolumesInUse = volumes }) }
	}
	return 0, nil
}

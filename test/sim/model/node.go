package model

import (
	"slices"
	"strings"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// The taints that Kubernetes gives a node for its state.
const (
	unschedulable      = "node.kubernetes.io/unschedulable"
	notReady           = "node.kubernetes.io/not-ready"
	unreachable        = "node.kubernetes.io/unreachable"
	networkUnavailable = "node.kubernetes.io/network-unavailable"

	noSchedule = "NoSchedule"
	noExecute  = "NoExecute"
)

// Dedicated is a taint that a person sets. Only a Tolerant template tolerates it.
var Dedicated = event.Taint{Key: "dedicated", Effect: noSchedule}

// Node is a node.
type Node struct {
	event.Node
	Version uint64
	Pool    string
	// Annotations are those that are not marks. No fact has them.
	Annotations event.Labels
	// CrashesNewPods makes every DaemonSet pod that starts here crash.
	CrashesNewPods bool
	// Full makes the kubelet refuse new DaemonSet pods. NoRegistry makes their image pulls fail, and those of Jobs.
	Full, NoRegistry bool
	// SlowRegistry makes a pull pod take minutes.
	SlowRegistry bool
	// RefusesClaims has admission deny a patch that would claim the node.
	RefusesClaims bool
	// Clique is the value of CliqueLabel, which the node has only while a pod of Cluster.CliqueApp is Ready on it.
	Clique string
	// UnmountHangs keeps volumes in use after their pods have gone.
	UnmountHangs bool
	BootFailure  BootFailure
	// AfterBoot is what the sentinel writes soon after the next boot.
	AfterBoot event.RebootRequest
	GPUs      int64
	// Cordons counts the patches that cordoned the node.
	Cordons int

	power power
	busy  bool
	// outages counts the times that the node was tainted for not being Ready.
	outages int
}

func (n *Node) input() event.Input { return event.Input{Body: new(n.Node), Version: n.Version} }

// SetPool moves the node to a pool.
func (n *Node) SetPool(pool string) {
	n.Pool = pool
	n.SetLabel("pool", pool)
}

// SetLabel sets a label or, with no value, removes it.
func (n *Node) SetLabel(key, value string) { n.Labels = withLabel(n.Labels, key, value) }

func withLabel(labels event.Labels, key, value string) event.Labels {
	labels = Where(labels, func(l event.Label) bool { return l.Key != key })
	if value != "" {
		labels = append(labels, event.Label{Key: key, Value: value})
		slices.SortFunc(labels, func(a, b event.Label) int { return strings.Compare(a.Key, b.Key) })
	}
	return labels
}

// SetTaint adds or removes a taint.
func (n *Node) SetTaint(taint event.Taint, present bool) {
	n.Taints = Where(n.Taints, func(t event.Taint) bool { return t != taint })
	if present {
		n.Taints = append(n.Taints, taint)
	}
}

// Node returns the node of this name, or nil.
func (c *Cluster) Node(name string) *Node { return named(c.Nodes, "", name) }

// AddNode adds a Ready node.
func (c *Cluster) AddNode(name, pool string, controlPlane bool) *Node {
	n := &Node{Node: event.Node{Ref: c.newRef("", name), Ready: true, ControlPlane: controlPlane, Version: FirstVersion, BootID: "boot"}}
	n.Created = c.clock.WallSeconds()
	c.Nodes = append(c.Nodes, n)
	c.EditNode(n, func() { n.SetPool(pool) })
	return n
}

// EditNode makes a change to a node, unless that is gone. An edit that changes nothing is a heartbeat.
func (c *Cluster) EditNode(n *Node, edit func()) {
	if slices.Contains(c.Nodes, n) {
		edit()
		n.Version = c.nextVersion()
		c.publish(n.input())
	}
}

// DeleteNode removes a node. Its pods are collected later, unless another has taken its name by then.
func (c *Cluster) DeleteNode(n *Node) {
	if !slices.Contains(c.Nodes, n) {
		return
	}
	c.Nodes = without(c.Nodes, n)
	c.publishGone(&n.Node, c.nextVersion())
	c.collectPods(n.Name)
}

func (c *Cluster) collectPods(node string) {
	c.clock.After(c.random.Between(time.Second, 40*time.Second), func() {
		for _, p := range c.Pods {
			if p.Node == node && c.Node(node) == nil {
				c.RemovePod(p)
			}
		}
	})
}

// hasBlockingTaint reports whether a taint keeps off a new pod that tolerates the cordon and, if tolerant, Dedicated.
func (n *Node) hasBlockingTaint(tolerant bool) bool {
	return n.Marks.KeepOff || slices.ContainsFunc(n.Taints, func(t event.Taint) bool {
		return t.Effect == noSchedule && t.Key != unschedulable && (t != Dedicated || !tolerant)
	})
}

// stateTaints returns the taints that the node's state calls for. A kubelet that
// says that it is not ready gets one key, and one that says nothing the other.
func (n *Node) stateTaints() (taints []event.Taint) {
	if n.Marks.Cordoned {
		taints = append(taints, event.Taint{Key: unschedulable, Effect: noSchedule})
	}
	if n.NetworkUnavailable {
		taints = append(taints, event.Taint{Key: networkUnavailable, Effect: noSchedule})
	}
	if key := unreachable; !n.Ready {
		if n.power == shuttingDown || n.power == booting {
			key = notReady
		}
		taints = append(taints, event.Taint{Key: key, Effect: noSchedule}, event.Taint{Key: key, Effect: noExecute})
	}
	return taints
}

// reconcileNodes follows cordons and conditions with taints, which moves a node's
// version just after rollbook has patched it.
func (c *Cluster) reconcileNodes() {
	for _, n := range c.Nodes {
		wanted := n.stateTaints()
		if slices.Contains(n.Taints, Dedicated) {
			wanted = append(wanted, Dedicated)
		}
		if len(wanted) != len(n.Taints) || slices.ContainsFunc(wanted, func(t event.Taint) bool { return !slices.Contains(n.Taints, t) }) {
			if !n.Ready && !slices.ContainsFunc(n.Taints, func(t event.Taint) bool { return t.Effect == noExecute }) {
				c.evictIfStillDown(n)
			}
			c.EditNode(n, func() { n.Taints = wanted })
		}
		c.labelClique(n)
		for _, p := range c.Pods {
			if !n.Ready && p.Ready && p.Node == n.Name && n.power != shuttingDown {
				c.EditPod(p, p.unready)
			}
		}
	}
}

// CliqueLabel is a node label that depends on the driver, as nvidia.com/gpu.clique does.
const CliqueLabel = "clique"

func (c *Cluster) labelClique(n *Node) {
	if n.Clique == "" {
		return
	}
	_, labelled := n.Labels.Lookup(CliqueLabel)
	switch up := slices.ContainsFunc(c.Pods, func(p *Pod) bool { return p.Node == n.Name && p.App == c.CliqueApp && p.Ready }); {
	case up && !labelled:
		c.EditNode(n, func() { n.SetLabel(CliqueLabel, n.Clique) })
	case !up && labelled:
		c.EdgeCaseCounts[labelVanished]++
		c.EditNode(n, func() { n.SetLabel(CliqueLabel, "") })
	}
}

// tolerationTime is how long a workload's pod stays on a node that is down. Kubernetes' default is 5 minutes.
const tolerationTime = time.Minute

func (c *Cluster) evictIfStillDown(n *Node) {
	n.outages++
	outage := n.outages
	c.clock.After(tolerationTime, func() {
		for _, p := range c.PodsOn(n.Name) {
			if p.Workload != nil && !n.Ready && n.outages == outage && c.Node(n.Name) == n {
				c.EdgeCaseCounts[taintEviction]++
				c.Terminate(p)
			}
		}
	})
}

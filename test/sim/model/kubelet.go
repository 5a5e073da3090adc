package model

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// What a kubelet says is wrong with a pod.
const (
	crashing    = "CrashLoopBackOff"
	pullError   = "ErrImagePull"
	pullBackOff = "ImagePullBackOff"
	invalidName = "InvalidImageName"
	shutDown    = "Terminated"
	notAdmitted = "NodeShutdown"
	noRoom      = "OutOfcpu"
)

// maxReportedCrashes ends a crash loop's status updates, so that a cluster with a crash loop can become idle.
const maxReportedCrashes = 6

func (c *Cluster) runKubelets() {
	for _, n := range c.Nodes {
		if !n.busy {
			c.scheduleNext(&n.busy, func() (time.Duration, func()) { return c.nextNodeStatus(n) })
		}
	}
	for _, p := range c.Pods {
		if !p.busy {
			c.scheduleNext(&p.busy, func() (time.Duration, func()) { return c.nextChange(p) })
		}
	}
}

// scheduleNext makes the next change, if there is one, after a delay. It calls next again then, because the state may have changed.
func (c *Cluster) scheduleNext(busy *bool, next func() (time.Duration, func())) {
	maxDelay, change := next()
	if change == nil {
		return
	}
	*busy = true
	c.clock.After(c.random.Between(maxDelay/20, maxDelay), func() {
		*busy = false
		if _, change := next(); change != nil {
			change()
		}
	})
}

// nextChange returns what the pod's kubelet does next, and the longest that it takes.
func (c *Cluster) nextChange(p *Pod) (time.Duration, func()) {
	node := c.Node(p.Node)
	switch {
	case !p.bound() || node == nil:
		return 0, nil
	case node.power == shuttingDown && !p.Finished:
		return 8 * time.Second, func() { c.shutDown(p) }
	case !node.Ready || !node.Up():
		return 0, nil
	case p.Terminating:
		return c.nextWhileTerminating(p)
	case p.Finished && p.Mirror:
		// A static pod starts again under the mirror pod that it had.
		return 5 * time.Second, func() {
			c.EditPod(p, func() { p.Finished, p.Problem, p.interrupted, p.Restarts = false, "", false, p.Restarts+1 })
		}
	case p.Finished:
		return 0, nil
	case p.IsPullPod():
		return c.nextWhilePulling(p, node)
	case p.interrupted:
		return 10 * time.Second, func() { c.restart(p, node) }
	case !p.pulled && (node.Full && p.DaemonSet != "" || p.Workload != nil && p.Workload.TooLarge):
		return time.Second, func() {
			c.EdgeCaseCounts[outOfCPU]++
			c.Fail(p, noRoom)
		}
	}
	return c.nextWhileRunning(p, node)
}

// nextWhileTerminating first stops a pod's containers and reports that. Only then does it unmount the volumes and remove the pod.
func (c *Cluster) nextWhileTerminating(p *Pod) (time.Duration, func()) {
	switch {
	case !p.Finished && !p.Stuck:
		return 5 * time.Second, func() {
			c.EdgeCaseCounts[terminalPhase]++
			c.EditPod(p, p.stop)
		}
	case p.Finished && !p.StuckUnmounting:
		return 2 * time.Second, func() { c.RemovePod(p) }
	}
	return 0, nil
}

func (c *Cluster) nextWhileRunning(p *Pod, node *Node) (time.Duration, func()) {
	switch problem := c.problem(p, node); {
	case !p.running && !c.canMount(p, node):
	case problem == "" && !p.Ready && !p.FailsProbe:
		return p.startTime(), func() {
			if p.Pull != "" {
				c.EdgeCaseCounts[pullRecovered]++
			}
			c.EditPod(p, func() {
				p.running, p.healthy, p.pulled, p.crashes = true, true, true, 0
				p.Ready, p.ReadyAt, p.Pending, p.Problem, p.Pull = true, int64(c.clock.Wall()/1000), false, "", ""
			})
		}
	case problem == "" && p.Ready && p.FailsProbe:
		return time.Second, func() { c.EditPod(p, p.unready) }
	case problem == crashing && (p.Ready || p.Problem != problem || p.DaemonSet != "" && p.crashes < maxReportedCrashes):
		return 20 * time.Second, func() {
			c.EditPod(p, func() {
				p.unready()
				p.running, p.pulled, p.Pending, p.Problem, p.Pull = true, true, false, crashing, ""
				p.Restarts++
				p.crashes++
			})
		}
	case problem != "" && p.Problem != problem:
		return 5 * time.Second, func() { c.failPull(p, problem) }
	}
	return 0, nil
}

func (c *Cluster) failPull(p *Pod, problem string) {
	switch {
	case p.IsPullPod():
		c.EdgeCaseCounts[pullPodFailed]++
	case p.Job != "":
		c.EdgeCaseCounts[jobPullFailed]++
	default:
		c.EdgeCaseCounts[pullFailed]++
	}
	c.EditPod(p, func() {
		switch {
		case problem == invalidName:
			p.Problem, p.Pull = problem, event.PullInvalid
		case p.Pull == "":
			p.Problem, p.Pull = pullError, event.PullFails
		default:
			p.Problem = problem
		}
	})
}

func (c *Cluster) shutDown(p *Pod) {
	if !p.pulled {
		c.Fail(p, notAdmitted)
		return
	}
	c.EdgeCaseCounts[gracefulShutdown]++
	// A pod that exits with 0, as many agents do, ends with no reason.
	if p.Workload != nil && p.Workload.ExitsCleanly || p.DaemonSet != "" && c.random.Chance(0.5) {
		c.Fail(p, "")
		return
	}
	c.Fail(p, shutDown)
}

// restart is the kubelet's first status update for a pod after a boot. A control-plane kubelet may have had no API server to
// write to, so there the pod can already be Ready again.
func (c *Cluster) restart(p *Pod, node *Node) {
	p.interrupted, p.healthy = false, false
	if p.Job != "" {
		c.Fail(p, "exit code 255")
		return
	}
	c.EditPod(p, func() {
		p.running = true
		p.Restarts++
		if p.Ready && node.ControlPlane && c.problem(p, node) == "" && c.random.Chance(0.5) {
			c.EdgeCaseCounts[quietRestart]++
			p.healthy, p.ReadyAt = true, int64(c.clock.Wall()/1000)
		} else {
			p.unready()
		}
	})
}

func (c *Cluster) problem(p *Pod, node *Node) string {
	image, starting := p.Template.Image, p.Template.Image != "" && !p.healthy
	if p.Workload != nil {
		image = p.Workload.Image
	}
	switch pull := pullProblem(image, !p.pulled && node.NoRegistry && (p.DaemonSet != "" || p.Job != "")); {
	case pull != "":
		return pull
	case p.Workload != nil && !p.healthy && p.Workload.CrashesIfUpgraded && c.isUpgraded(node):
		c.EdgeCaseCounts[replicaCrashes]++
		return crashing
	case p.Broken || image == Crashing || p.Mirror && node.BootFailure == MirrorCrashes:
		return crashing
	case starting && (node.CrashesNewPods || node.BootFailure == DaemonPodsCrash || c.deviceBusy(p)):
		return crashing
	}
	return ""
}

func (c *Cluster) deviceBusy(p *Pod) bool {
	return slices.ContainsFunc(c.DaemonSets, func(d *DaemonSet) bool { return d.Exclusive && d.UID == p.DaemonSet }) &&
		slices.ContainsFunc(c.Pods, func(o *Pod) bool { return o.Node == p.Node && len(o.Resources) > 0 && !o.Finished })
}

// isUpgraded reports whether the node's kubelet, or one of its DaemonSet pods, is no longer the first version.
func (c *Cluster) isUpgraded(n *Node) bool {
	return n.Node.Version != FirstVersion ||
		slices.ContainsFunc(c.Pods, func(p *Pod) bool { return p.Node == n.Name && p.DaemonSet != "" && p.Template.Image != FirstImage })
}

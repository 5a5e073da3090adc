package model

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// Pod is a pod. One that is no DaemonSet's has no Node until it is bound.
type Pod struct {
	event.Pod
	App string
	// Template is what a DaemonSet made the pod from. An orphan keeps it.
	Template Template
	Workload *Workload
	// Broken keeps the pod from being Ready, and Stuck from ever finishing its termination.
	Broken, Stuck bool

	started, binding, busy bool
}

func (p *Pod) seen() event.Input { return event.Input{Body: p.fact()} }

func (p *Pod) fact() *event.Pod {
	fact := p.Pod
	if fact.DaemonSet == "" {
		fact.Revision, fact.Restarts, fact.Problem = "", 0, ""
	}
	return &fact
}

func (p *Pod) isFact() bool { return p.Node != "" && (!p.Unbound || p.DaemonSet != "") }

func (p *Pod) bound() bool { return p.Node != "" && !p.Unbound }

func (p *Pod) unready() { p.Ready, p.ReadyAt = false, 0 }

// Orphan reports whether the pod was a DaemonSet's and is nobody's now.
func (p *Pod) Orphan() bool { return p.Template.Image != "" && p.DaemonSet == "" }

// Pod returns the pod of this name, or nil.
func (c *Cluster) Pod(namespace, name string) *Pod { return named(c.Pods, namespace, name) }

// PodsOn returns the pods that are bound to a node.
func (c *Cluster) PodsOn(node string) []*Pod {
	return Where(c.Pods, func(p *Pod) bool { return p.Node == node && !p.Unbound })
}

func (c *Cluster) addPod(p *Pod) {
	c.Pods = append(c.Pods, p)
	c.EditPod(p, func() { p.Labels = label("app", p.App) })
}

// EditPod makes a change to a pod, unless that is gone.
func (c *Cluster) EditPod(p *Pod, edit func()) {
	if !slices.Contains(c.Pods, p) {
		return
	}
	was := p.isFact()
	edit()
	switch {
	case p.isFact():
		c.publish(p.seen())
	case was:
		c.publishGone(&p.Pod, 0)
	default:
		c.Stir()
	}
}

// Terminate deletes a pod gracefully. One that no kubelet runs goes at once.
func (c *Cluster) Terminate(p *Pod) {
	if !p.bound() || p.Finished {
		c.RemovePod(p)
	} else if !p.Terminating {
		c.EditPod(p, func() { p.Terminating = true })
	}
}

// RemovePod deletes a pod at once.
func (c *Cluster) RemovePod(p *Pod) {
	if !slices.Contains(c.Pods, p) {
		return
	}
	c.Pods = without(c.Pods, p)
	if p.isFact() {
		c.publishGone(&p.Pod, 0)
	}
	if len(p.Claims) > 0 {
		c.dropRecords(func(o event.Object) bool { return o.Kind() == event.ResourceClaims && o.Identity().Name == p.Claims[0] })
	}
	c.Stir()
}

// lastRestart is where a crash loop stops being reported, so that a cluster with one comes to rest.
const lastRestart = 6

func (c *Cluster) runKubelets() {
	for _, p := range c.Pods {
		if p.busy {
			continue
		}
		if slowest, change := c.nextChange(p); change != nil {
			p.busy = true
			c.clock.After(c.dice.Between(slowest/20, slowest), func() {
				p.busy = false
				if _, change := c.nextChange(p); change != nil {
					change()
				}
			})
		}
	}
}

// nextChange returns what the pod's kubelet does next, and the longest that it takes.
func (c *Cluster) nextChange(p *Pod) (time.Duration, func()) {
	if !p.bound() || p.Finished || p.Terminating && p.Stuck {
		return 0, nil
	}
	node := c.Node(p.Node)
	if node == nil || !node.Ready || node.rebooting {
		return 0, nil
	}
	if p.Terminating {
		return 6 * time.Second, func() { c.RemovePod(p) }
	}
	switch problem := c.problem(p, node); {
	case problem == "" && !p.Ready:
		return 5 * time.Second, func() {
			c.EditPod(p, func() { p.started, p.Ready, p.ReadyAt, p.Problem = true, true, int64(c.clock.Wall()/1000), "" })
		}
	case problem != "" && (p.Ready || p.Problem != problem || problem == crashing && p.DaemonSet != "" && p.Restarts < lastRestart):
		return 20 * time.Second, func() {
			c.EditPod(p, func() {
				p.unready()
				if p.Problem = problem; problem == crashing {
					p.Restarts++
				}
			})
		}
	}
	return 0, nil
}

const crashing = "CrashLoopBackOff"

func (c *Cluster) problem(p *Pod, node *Node) string {
	starting := p.Template.Image != "" && !p.started
	switch {
	case p.Template.Image == Unpullable:
		return "ImagePullBackOff"
	case p.Broken || p.Template.Image == Crashing || starting && node.Sick:
		return crashing
	case starting && c.deviceBusy(p):
		return crashing
	}
	return ""
}

func (c *Cluster) deviceBusy(p *Pod) bool {
	return slices.ContainsFunc(c.DaemonSets, func(d *DaemonSet) bool { return d.Exclusive && d.UID == p.DaemonSet }) &&
		slices.ContainsFunc(c.Pods, func(o *Pod) bool { return o.Node == p.Node && len(o.Resources) > 0 && !o.Finished })
}

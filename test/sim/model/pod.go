package model

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// system is the namespace of mirror pods.
const system = "kube-system"

// Pod is a pod. Unless it is a DaemonSet's, its Node is empty until it is bound.
type Pod struct {
	event.Pod
	App string
	// Template is what a DaemonSet made the pod from. An orphan keeps it.
	Template Template
	Workload *Workload
	// Broken makes the pod crash. FailsProbe only keeps it from being Ready.
	Broken, FailsProbe bool
	// Stuck keeps a deleted pod from reaching its terminal phase. StuckUnmounting keeps it from being removed after that.
	Stuck, StuckUnmounting bool

	// pulls is a pull pod's image, and deploy the workload's count of redeploys when the pod was made.
	pulls  string
	deploy int
	// volume is the name under which a node lists the pod's volume.
	volume string
	// pulled is set once a container has started, running while one may be running, and healthy once one has been Ready since the last boot.
	pulled, running, healthy bool
	// interrupted is set from a loss of power until the kubelet has reported on the pod.
	interrupted bool
	// crashes counts the restarts since the pod was last Ready.
	crashes int
	// binding is the node that the scheduler has chosen, until the pod is bound to it.
	binding string
	busy    bool
}

func (p *Pod) input() event.Input { return event.Input{Body: p.observed()} }

func (p *Pod) observed() *event.Pod {
	observed := p.Pod
	if observed.DaemonSet != "" {
		observed.Pending = false
		return &observed
	}
	observed.Revision = ""
	if observed.Job == "" && !observed.Mirror && !observed.Unbound && !observed.IsPullPod() {
		observed.Restarts, observed.Problem, observed.Pull = 0, "", ""
	}
	return &observed
}

// isWatched leaves out a workload's pod that has no node, until the scheduler has failed to find it one.
func (p *Pod) isWatched() bool { return p.Node != "" || p.Unbound && p.Owner != "" }

func (p *Pod) startTime() time.Duration {
	if p.Workload != nil && p.Workload.Slow {
		return 90 * time.Second
	}
	return 5 * time.Second
}

func (c *Cluster) createdNow() uint32 { return uint32(c.clock.Wall() / 1000) }

func (p *Pod) bound() bool { return p.Node != "" && !p.Unbound }

func (p *Pod) unready() { p.Ready, p.ReadyAt = false, 0 }

// stop gives the pod its terminal phase.
func (p *Pod) stop() {
	p.unready()
	p.running, p.Finished, p.Pending, p.Problem, p.Pull = false, true, false, "", ""
}

// Running reports whether the pod's containers run, whatever its status says.
func (p *Pod) Running() bool { return p.running }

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
	c.EditPod(p, func() { p.Pending, p.Labels = true, append(label("app", p.App), p.Labels...) })
}

// EditPod makes a change to a pod, unless that is gone.
func (c *Cluster) EditPod(p *Pod, edit func()) {
	if !slices.Contains(c.Pods, p) {
		return
	}
	was := p.isWatched()
	edit()
	switch {
	case p.isWatched():
		c.publish(p.input())
	case was:
		c.publishGone(&p.Pod, 0)
	default:
		c.Resync()
	}
}

// Terminate deletes a pod gracefully. One that is not bound, or has ended before, goes at once.
func (c *Cluster) Terminate(p *Pod) {
	switch {
	case p.Terminating:
	case !p.bound() || p.Finished:
		c.RemovePod(p)
	default:
		c.EditPod(p, func() { p.Terminating = true })
	}
}

// RemovePod deletes a pod at once.
func (c *Cluster) RemovePod(p *Pod) {
	if !slices.Contains(c.Pods, p) {
		return
	}
	c.Pods, p.running = without(c.Pods, p), false
	if n := c.Node(p.Node); n != nil && slices.Contains(n.VolumesInUse, p.volume) {
		c.EdgeCaseCounts[volumeOutlasts]++
	}
	if p.isWatched() {
		c.publishGone(&p.Pod, 0)
	}
	if len(p.ResourceClaims) > 0 {
		c.deleteObjects(func(o event.Object) bool {
			return o.Kind() == event.ResourceClaims && o.Identity().Name == p.ResourceClaims[0]
		})
	}
	c.Resync()
}

// Fail has the kubelet end a pod that nobody has deleted.
func (c *Cluster) Fail(p *Pod, reason string) {
	c.EditPod(p, func() {
		p.stop()
		p.Problem, p.Killed = reason, p.Job != ""
	})
}

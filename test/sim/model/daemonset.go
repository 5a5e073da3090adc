package model

import (
	"slices"
	"strconv"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// DaemonSet is a DaemonSet. Its pods have anti-affinity to every other pod of the same App.
type DaemonSet struct {
	event.DaemonSet
	App  string
	Spec Template
	// Exclusive pods cannot start while a workload holds the node's device.
	Exclusive bool
	// Refused makes admission reject its pods.
	Refused bool

	// cachedTemplate is the template in the controller's cache. hash and generation are the labels that its pods get.
	cachedTemplate   Template
	hash, generation string
	templates        int
	revisions        []*event.Revision
	refusalReported  bool
	backoffs         map[string]*backoff
}

// backoff spaces the deletions of one node's failed pods.
type backoff struct {
	deletions int
	until     time.Duration
}

// maxRefusals is how many refused pods a node gets. No more follow until it has room, so that the simulation can end.
const maxRefusals = 4

func (d *DaemonSet) input() event.Input { return event.Input{Body: new(d.DaemonSet)} }

// AddDaemonSet adds a DaemonSet, labelled with its app.
func (c *Cluster) AddDaemonSet(namespace, name, app string, t Template, onDelete bool) *DaemonSet {
	d := &DaemonSet{App: app, backoffs: map[string]*backoff{}, DaemonSet: event.DaemonSet{
		Ref: c.newRef(namespace, name), Labels: label("app", app), OnDelete: onDelete, Created: c.clock.WallSeconds(),
	}}
	c.DaemonSets = append(c.DaemonSets, d)
	c.SetTemplate(d, t)
	return d
}

// SetTemplate edits a DaemonSet's spec. With the template that it has, that is an edit outside the template.
func (c *Cluster) SetTemplate(d *DaemonSet, t Template) {
	if !slices.Contains(c.DaemonSets, d) {
		return
	}
	if t != d.Spec {
		d.templates++
		d.TemplateGeneration = strconv.Itoa(d.templates)
	}
	d.Spec, d.Template, d.Placement, d.Images = t, c.encoding.template(t, d.App), t.placement(), []string{t.Image}
	d.Generation++
	d.Observed = false
	c.publish(d.input())
	c.observeSoon(d)
}

func (c *Cluster) observeSoon(d *DaemonSet) {
	maxDelay := 300 * ms
	if c.SlowDaemonSetController {
		maxDelay = 15 * time.Second
	}
	c.clock.After(c.random.Between(5*ms, maxDelay), func() { c.observe(d) })
}

// observe gives the template the highest revision, reusing an old one on a revert.
func (c *Cluster) observe(d *DaemonSet) {
	hash := c.encoding.hash(d.Spec)
	if d.Observed && d.hash == hash || !slices.Contains(c.DaemonSets, d) {
		return
	}
	if d.hash != hash {
		if d.cachedTemplate == d.Spec {
			c.EdgeCaseCounts[secondRevision]++
		}
		rev := &event.Revision{DaemonSet: d.UID, Number: int64(len(d.revisions) + 1), Hash: hash, Template: d.Template, Images: d.Images}
		if at := slices.IndexFunc(d.revisions, func(r *event.Revision) bool { return r.Hash == rev.Hash }); at >= 0 {
			rev.Ref, rev.Created = d.revisions[at].Ref, d.revisions[at].Created
		} else {
			rev.Ref, rev.Created = c.newRef(d.Namespace, d.Name+"-"+rev.Hash), c.clock.WallSeconds()
		}
		d.revisions = append(d.revisions, rev)
		c.putObject(rev)
	}
	d.cachedTemplate, d.hash, d.generation, d.Observed = d.Spec, hash, d.TemplateGeneration, true
	c.publish(d.input())
}

// OrphanDaemonSet deletes a DaemonSet and leaves its pods running.
func (c *Cluster) OrphanDaemonSet(d *DaemonSet) {
	d.Deleting = true
	c.publish(d.input())
	for _, p := range c.Pods {
		if p.DaemonSet == d.UID {
			c.Detach(p)
		}
	}
	c.deleteObjects(func(o event.Object) bool {
		rev, ok := o.(*event.Revision)
		return ok && rev.DaemonSet == d.UID
	})
	c.DaemonSets, c.ownerless[d.App] = without(c.DaemonSets, d), append(c.ownerless[d.App], d.revisions...)
	c.publishGone(&d.DaemonSet, 0)
}

// Detach takes a pod from its DaemonSet.
func (c *Cluster) Detach(p *Pod) {
	if p.Unbound {
		c.RemovePod(p)
	} else {
		c.EditPod(p, func() { p.Controller, p.DaemonSet = "", "" })
	}
}

// Adopt gives a DaemonSet the ownerless revisions and pods of its app, as one with their selector would take them.
func (c *Cluster) Adopt(d *DaemonSet) {
	for _, old := range c.ownerless[d.App] {
		rev := *old
		rev.DaemonSet, d.revisions = d.UID, append(d.revisions, &rev)
		c.putObject(&rev)
	}
	delete(c.ownerless, d.App)
	for _, p := range c.Pods {
		if p.Orphan() && p.App == d.App && !p.Terminating && c.podOf(d, p.Node) == nil {
			c.EditPod(p, func() { p.Controller, p.DaemonSet = "DaemonSet", d.UID })
		}
	}
}

// podOf leaves out a deleted pod that has ended, as the controller does: its successor need not wait for it to go.
func (c *Cluster) podOf(d *DaemonSet, node string) *Pod {
	for _, p := range c.Pods {
		if p.DaemonSet == d.UID && p.Node == node && (!p.Terminating || !p.Finished) {
			return p
		}
	}
	return nil
}

func (c *Cluster) reconcileDaemonSets() {
	for _, d := range c.DaemonSets {
		if d.cachedTemplate == (Template{}) {
			continue
		}
		for _, n := range c.Nodes {
			switch p := c.podOf(d, n.Name); {
			case p != nil && !d.cachedTemplate.selects(n):
				c.Terminate(p)
			case p != nil && p.Finished:
				c.deleteEnded(d, p, n)
			case p != nil || !d.cachedTemplate.selects(n):
			case !n.hasBlockingTaint(d.cachedTemplate.Tolerant):
				c.createPod(d, n)
			case !n.Ready:
				c.EdgeCaseCounts[successorKeptAway]++
			}
		}
		if !d.OnDelete {
			c.rollingUpdate(d)
		}
	}
}

// deleteEnded deletes a pod that its kubelet has ended. The wait doubles with each on the node, from 1 s.
func (c *Cluster) deleteEnded(d *DaemonSet, p *Pod, n *Node) {
	if d.backoffs[n.Name] == nil {
		d.backoffs[n.Name] = &backoff{}
	}
	b := d.backoffs[n.Name]
	if c.clock.Now() < b.until || n.Full && b.deletions >= maxRefusals {
		return
	}
	wait := time.Second << min(b.deletions, maxRefusals)
	b.deletions, b.until = b.deletions+1, c.clock.Now()+wait
	c.clock.After(wait, c.Resync)
	c.EdgeCaseCounts[endedPodDeleted]++
	c.Terminate(p)
}

func (c *Cluster) createPod(d *DaemonSet, n *Node) {
	if d.Refused {
		if !d.refusalReported {
			c.putObject(&event.CreateFailure{
				Ref: c.newRef(d.Namespace, d.Name+"."+c.nextSerial()), Owner: d.UID, At: c.clock.Wall(), Message: "exceeded quota",
			})
		}
		d.refusalReported = true
		return
	}
	d.refusalReported = false
	if d.cachedTemplate != d.Spec {
		c.EdgeCaseCounts[staleSuccessor]++
	}
	if slices.ContainsFunc(c.Pods, func(p *Pod) bool { return p.DaemonSet == d.UID && p.Node == n.Name }) {
		c.EdgeCaseCounts[earlySuccessor]++
	}
	c.addPod(&Pod{App: d.App, Template: d.cachedTemplate, Pod: event.Pod{
		Ref: c.newRef(d.Namespace, d.Name+"-"+c.nextSerial()), Node: n.Name, Unbound: true,
		Controller: "DaemonSet", DaemonSet: d.UID, Revision: d.hash, Labels: label(GenerationLabel, d.generation),
	}})
}

// updated is Kubernetes' test of a pod, except that an adopted pod's generation does not count.
func (d *DaemonSet) updated(p *Pod) bool {
	generation, _ := p.Labels.Lookup(GenerationLabel)
	return p.Revision == d.hash || generation == d.generation && p.Template == d.cachedTemplate
}

// rollingUpdate is a RollingUpdate with maxUnavailable 1. Old pods that are not Ready go at once.
func (c *Cluster) rollingUpdate(d *DaemonSet) {
	var next *Pod
	available := true
	for _, n := range c.Nodes {
		p := c.podOf(d, n.Name)
		old := p != nil && !d.updated(p) && !p.Terminating
		switch {
		case !d.cachedTemplate.selects(n) || n.hasBlockingTaint(d.cachedTemplate.Tolerant):
		case old && !p.Ready:
			c.Terminate(p)
			available = false
		case old:
			next = p
		case p == nil || !p.Ready || p.Terminating:
			available = false
		}
	}
	if next != nil && available {
		c.Terminate(next)
	}
}

package model

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// Images whose pods never become Ready.
const (
	Crashing   = "crash"
	Unpullable = "unpullable"
)

// ChartLabel is the template label that a chart bump changes.
const ChartLabel = "helm.sh/chart"

// Template is a DaemonSet's pod template.
type Template struct {
	Image, Chart string
	// Pool limits the template to the nodes of one pool.
	Pool     string
	Tolerant bool
}

func (t Template) digest() string {
	digest := t.Image
	if t.Pool != "" {
		digest += "@" + t.Pool
	}
	if t.Tolerant {
		digest += "~"
	}
	return digest
}

func (t Template) hash() string { return t.digest() + "+" + t.Chart }

func (t Template) fact() event.Template {
	return event.Template{Digest: t.digest(), Labels: label(ChartLabel, t.Chart)}
}

func (t Template) placement() event.Placement {
	p := event.Placement{Terms: []event.Term{{}}, Tolerations: []event.Toleration{{Key: cordonTaint.Key, AnyValue: true}}}
	if t.Pool != "" {
		p.Terms[0].Labels = *Select("pool", t.Pool)
	}
	if t.Tolerant {
		p.Tolerations = append(p.Tolerations, event.Toleration{Key: Dedicated.Key, AnyValue: true})
	}
	return p
}

func (t Template) selects(n *Node) bool { return t.Pool == "" || t.Pool == n.Pool }

func (t Template) tolerates(n *Node) bool {
	return !slices.Contains(n.Taints, notReadyTaint) && (t.Tolerant || !slices.Contains(n.Taints, Dedicated))
}

// DaemonSet is a DaemonSet. Its pods repel every other pod of the same App.
type DaemonSet struct {
	event.DaemonSet
	App  string
	Spec Template
	// Exclusive pods cannot start while a workload holds the node's device.
	Exclusive bool
	// Refused has admission turn its pods down.
	Refused bool

	// acted is the template in the controller's cache.
	acted      Template
	revisions  []*event.Revision
	complained bool
}

func (d *DaemonSet) seen() event.Input { return event.Input{Body: new(d.DaemonSet)} }

// AddDaemonSet adds a DaemonSet, labelled with its app.
func (c *Cluster) AddDaemonSet(namespace, name, app string, t Template, onDelete bool) *DaemonSet {
	d := &DaemonSet{App: app, DaemonSet: event.DaemonSet{Ref: c.newRef(namespace, name), Labels: label("app", app), OnDelete: onDelete}}
	c.DaemonSets = append(c.DaemonSets, d)
	c.SetTemplate(d, t)
	return d
}

// SetTemplate edits a DaemonSet's spec. With the template that it has, that is an edit outside the template.
func (c *Cluster) SetTemplate(d *DaemonSet, t Template) {
	if !slices.Contains(c.DaemonSets, d) {
		return
	}
	d.Spec, d.Template, d.Placement, d.Images = t, t.fact(), t.placement(), []string{t.Image}
	d.Generation++
	d.Observed = false
	c.publish(d.seen())
	slowest := 300 * ms
	if c.Sluggish {
		slowest = 15 * time.Second
	}
	c.clock.After(c.dice.Between(5*ms, slowest), func() { c.observe(d) })
}

// observe gives the template the highest revision, reusing an old one on a revert.
func (c *Cluster) observe(d *DaemonSet) {
	if d.Observed || !slices.Contains(c.DaemonSets, d) {
		return
	}
	if d.acted != d.Spec {
		rev := &event.Revision{DaemonSet: d.UID, Number: int64(len(d.revisions) + 1), Hash: d.Spec.hash(), Template: d.Template}
		if at := slices.IndexFunc(d.revisions, func(r *event.Revision) bool { return r.Hash == rev.Hash }); at >= 0 {
			rev.Ref = d.revisions[at].Ref
		} else {
			rev.Ref = c.newRef(d.Namespace, d.Name+"-"+rev.Hash)
		}
		d.revisions = append(d.revisions, rev)
		c.putRecord(rev)
	}
	d.acted, d.Observed = d.Spec, true
	c.publish(d.seen())
}

// OrphanDaemonSet deletes a DaemonSet and leaves its pods running.
func (c *Cluster) OrphanDaemonSet(d *DaemonSet) {
	d.Deleting = true
	c.publish(d.seen())
	for _, p := range c.Pods {
		if p.DaemonSet == d.UID {
			c.Detach(p)
		}
	}
	c.dropRecords(func(o event.Object) bool {
		rev, ok := o.(*event.Revision)
		return ok && rev.DaemonSet == d.UID
	})
	c.DaemonSets = without(c.DaemonSets, d)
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

// Adopt gives a DaemonSet the orphans of its app, as one with their selector would take them.
func (c *Cluster) Adopt(d *DaemonSet) {
	for _, p := range c.Pods {
		if p.Orphan() && p.App == d.App && !p.Terminating && c.podOf(d, p.Node) == nil {
			c.EditPod(p, func() { p.Controller, p.DaemonSet = "DaemonSet", d.UID })
		}
	}
}

func (c *Cluster) podOf(d *DaemonSet, node string) *Pod {
	for _, p := range c.Pods {
		if p.DaemonSet == d.UID && p.Node == node {
			return p
		}
	}
	return nil
}

func (c *Cluster) reconcileDaemonSets() {
	for _, d := range c.DaemonSets {
		if d.acted == (Template{}) {
			continue
		}
		for _, n := range c.Nodes {
			switch p := c.podOf(d, n.Name); {
			case p != nil && !d.acted.selects(n):
				c.Terminate(p)
			case p == nil && d.acted.selects(n) && d.acted.tolerates(n):
				c.createPod(d, n)
			}
		}
		if !d.OnDelete {
			c.roll(d)
		}
	}
}

func (c *Cluster) createPod(d *DaemonSet, n *Node) {
	if d.Refused {
		if !d.complained {
			c.putRecord(&event.CreateFailure{
				Ref: c.newRef(d.Namespace, d.Name+"."+c.nextSerial()), Owner: d.UID, At: c.clock.Wall(), Message: "exceeded quota",
			})
		}
		d.complained = true
		return
	}
	d.complained = false
	if d.acted != d.Spec {
		c.Tally.StaleSuccessors++
	}
	c.addPod(&Pod{App: d.App, Template: d.acted, Pod: event.Pod{
		Ref: c.newRef(d.Namespace, d.Name+"-"+c.nextSerial()), Node: n.Name, Unbound: true,
		Controller: "DaemonSet", DaemonSet: d.UID, Revision: d.acted.hash(),
	}})
}

// roll is a RollingUpdate with maxUnavailable 1. Old pods that are not Ready go at once.
func (c *Cluster) roll(d *DaemonSet) {
	var next *Pod
	available := true
	for _, n := range c.Nodes {
		p := c.podOf(d, n.Name)
		old := p != nil && p.Template != d.acted && !p.Terminating
		switch {
		case !d.acted.selects(n) || !d.acted.tolerates(n):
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

package model

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// Relabel changes the app label of the DaemonSet itself, which is what a rollout selects by. Its pods stay as they are.
func (c *Cluster) Relabel(d *DaemonSet, app string) {
	if d.Labels = label("app", app); !d.Deleting {
		c.publish(d.input())
	}
}

// DeleteDaemonSet deletes a DaemonSet at once. The garbage collector then deletes its pods, one after another.
func (c *Cluster) DeleteDaemonSet(d *DaemonSet) {
	if d.Deleting {
		return
	}
	d.Deleting, c.DaemonSets = true, without(c.DaemonSets, d)
	c.publishGone(&d.DaemonSet, 0)
	c.deleteObjects(func(o event.Object) bool {
		rev, ok := o.(*event.Revision)
		return ok && rev.DaemonSet == d.UID
	})
	for _, p := range Where(c.Pods, func(p *Pod) bool { return p.DaemonSet == d.UID }) {
		c.clock.After(c.random.Between(5*ms, 500*ms), func() { c.Terminate(p) })
	}
}

// SetUnrelatedLabel sets a label on the DaemonSet itself, which no rollout selects by. Its generation stays as it is.
func (c *Cluster) SetUnrelatedLabel(d *DaemonSet, release string) {
	d.Labels = slices.Concat(slices.DeleteFunc(slices.Clone(d.Labels), func(l event.Label) bool { return l.Key == "release" }), label("release", release))
	c.publish(d.input())
}

// SetKuredLock has a node take the lock that kured keeps on its DaemonSet or, with no node, release it.
func (c *Cluster) SetKuredLock(d *DaemonSet, node string) {
	if d.KuredLock = node; slices.Contains(c.DaemonSets, d) {
		c.publish(d.input())
	}
}

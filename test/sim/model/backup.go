package model

import (
	"maps"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// Backup is what etcd held at one moment.
type Backup struct {
	nodes        copies[Node]
	pods         copies[Pod]
	daemonSets   copies[DaemonSet]
	workloads    copies[Workload]
	pdbs         copies[PDB]
	rollouts     copies[Rollout]
	jobs         copies[NodeJob]
	otherObjects []event.Object
	ownerless    map[string][]*event.Revision
	localVolumes map[string]string
	version      uint64
}

// copies holds objects and their values. A restore writes into the same objects, because timers refer to them.
type copies[T any] struct {
	objects []*T
	values  []T
}

func copiesOf[T any](objects []*T) copies[T] {
	c := copies[T]{objects: slices.Clone(objects)}
	for _, o := range objects {
		c.values = append(c.values, *o)
	}
	return c
}

// restore puts the values back, and returns the objects. keep is given each object's value from just before.
func (c copies[T]) restore(keep func(restored *T, latest T)) []*T {
	for i, o := range c.objects {
		latest := *o
		*o = c.values[i]
		keep(o, latest)
	}
	return slices.Clone(c.objects)
}

// BackUp copies every object.
func (c *Cluster) BackUp() *Backup {
	return &Backup{
		nodes: copiesOf(c.Nodes), pods: copiesOf(c.Pods), daemonSets: copiesOf(c.DaemonSets), workloads: copiesOf(c.Workloads),
		pdbs: copiesOf(c.PDBs), rollouts: copiesOf(c.Rollouts), jobs: copiesOf(c.Jobs),
		otherObjects: slices.Clone(c.otherObjects), ownerless: maps.Clone(c.ownerless), localVolumes: maps.Clone(c.localVolumes), version: c.version,
	}
}

// Restore puts every object back as it was, with its UID and its resourceVersion, and tells no watch. New versions go on from
// the backup's or, with bumpVersion, from the latest, as after etcdutl's --bump-revision.
//
// The machines do not go back. Each kubelet reports on its node and on the pods that it still runs at once, and later
// starts the pods that have come back.
func (c *Cluster) Restore(b *Backup, bumpVersion bool) {
	if !bumpVersion {
		c.version = b.version
	}
	c.Nodes = b.nodes.restore(c.keepMachine)
	latestPods := c.Pods
	for _, p := range latestPods {
		p.running = p.running && slices.Contains(b.pods.objects, p)
	}
	c.Pods = b.pods.restore(func(p *Pod, latest Pod) { c.keepContainers(p, latest, slices.Contains(latestPods, p)) })
	c.DaemonSets = b.daemonSets.restore(func(d *DaemonSet, _ DaemonSet) {
		d.Template, d.revisions = c.encoding.template(d.Spec, d.App), slices.Clip(d.revisions)
		c.observeSoon(d)
	})
	c.Workloads = b.workloads.restore(func(*Workload, Workload) {})
	c.PDBs = b.pdbs.restore(func(p *PDB, latest PDB) { p.failedEvictions = latest.failedEvictions })
	c.Rollouts = b.rollouts.restore(func(*Rollout, Rollout) {})
	c.Jobs = b.jobs.restore(func(j *NodeJob, latest NodeJob) {
		if j.pod != nil && latest.step != nil && !latest.step.Stopped {
			j.step = latest.step
		}
	})
	c.otherObjects, c.ownerless, c.localVolumes = slices.Clone(b.otherObjects), maps.Clone(b.ownerless), maps.Clone(b.localVolumes)
	// The garbage collectors find again what they were about to delete.
	for _, p := range c.Pods {
		if p.Node != "" && c.Node(p.Node) == nil {
			c.collectPods(p.Node)
		}
		if p.DaemonSet != "" && !slices.ContainsFunc(c.DaemonSets, func(d *DaemonSet) bool { return d.UID == p.DaemonSet }) {
			c.clock.After(c.random.Between(5*ms, 500*ms), func() { c.Terminate(p) })
		}
	}
	c.PoweredOff()
	c.Resync()
}

// keepMachine leaves a restored node with only what people and controllers had written on it.
func (c *Cluster) keepMachine(n *Node, latest Node) {
	written, version, pool, annotations := n.Node, n.Version, n.Pool, n.Annotations
	*n = latest
	n.Labels, n.Taints, n.Marks, n.Leaving, n.Version, n.Pool = written.Labels, written.Taints, written.Marks, written.Leaving, version, pool
	n.VolumesInUse, n.Annotations = written.VolumesInUse, annotations
	if n.Ready != written.Ready || n.BootID != written.BootID || n.Node.Version != written.Version || n.Reboot != written.Reboot {
		n.Version = c.nextVersion()
	}
}

// keepContainers gives a restored pod the status of its containers, if they have been there all along.
func (c *Cluster) keepContainers(p *Pod, latest Pod, existed bool) {
	if existed && p.bound() && !latest.Finished {
		if latest.Terminating && !p.Terminating {
			c.EdgeCaseCounts[deletionUndone]++
		}
		latest.Terminating, latest.Controller, latest.DaemonSet = p.Terminating, p.Controller, p.DaemonSet
		*p = latest
		return
	}
	if !existed {
		c.EdgeCaseCounts[podCameBack]++
	}
	p.running, p.interrupted, p.busy, p.binding = false, p.running || p.interrupted, latest.busy, latest.binding
}

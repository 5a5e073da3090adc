package audit

import (
	"cmp"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// cluster is the facts as last seen.
type cluster struct {
	// self, rules and placement are those of the process that wrote the last event. placement is nil until it has said.
	self      event.Ref
	rules     event.Rules
	placement *event.OwnPlacement

	nodes        map[string]*node
	controlPlane map[string]*node
	pods         map[event.UID]*pod
	daemonSets   map[event.UID]*event.DaemonSet
	revisions    map[event.UID]*event.Revision
	jobs         map[event.UID]*event.Job
	// devices are keyed without a UID, as pods name them.
	devices map[event.Ref]*event.ResourceClaim
	// images outlast the templates that they are keyed by the digest of.
	images map[string][]string
}

func newCluster() cluster {
	return cluster{
		nodes: map[string]*node{}, controlPlane: map[string]*node{}, pods: map[event.UID]*pod{},
		daemonSets: map[event.UID]*event.DaemonSet{}, revisions: map[event.UID]*event.Revision{}, jobs: map[event.UID]*event.Job{},
		devices: map[event.Ref]*event.ResourceClaim{}, images: map[string][]string{},
	}
}

type node struct {
	// Node is nil while only its pods are known.
	*event.Node
	pods []*pod
	// inUseSince has, for each volume in use, the sequence from which it has been so.
	inUseSince map[string]uint64
	// patch may still land.
	patch *event.Command
	// void is a claim whose patch was said never to land.
	void event.ID
	// holds has an entry for each rollout that is in the claim, or about to be.
	holds map[event.UID]*hold
}

type pod struct {
	*event.Pod
	readySince event.Time
	// deleted is set once a deletion of rollbook's has been accepted.
	deleted bool
}

func (c *cluster) node(name string) *node {
	n := c.nodes[name]
	if n == nil {
		n = &node{}
		c.nodes[name] = n
	}
	return n
}

// known returns the node that ref names, or nil if that is not the one in the cluster.
func (c *cluster) known(ref event.Ref) *node {
	if n := c.nodes[ref.Name]; n != nil && n.Node != nil && n.UID == ref.UID {
		return n
	}
	return nil
}

// coming returns the claim that the open patch would leave, or nil.
func (n *node) coming() *event.Claim {
	if n.patch == nil {
		return nil
	}
	return n.patch.Patch.To.Claim
}

func (n *node) cordonedByOthers() bool {
	return n.Marks.Cordoned && (n.Marks.Claim == nil || n.Marks.Claim.Cordon != event.CordonOurs)
}

func (n *node) has(match func(*pod) bool) bool { return slices.ContainsFunc(n.pods, match) }

// staticPodDown counts, under KubeletRules, a pod that a shutdown has ended.
func (n *node) staticPodDown(rules event.Rules) bool {
	return n.has(func(p *pod) bool {
		return p.Mirror && (!p.Ready && !p.Finished || p.Finished && !p.OneShot && rules >= event.KubeletRules)
	})
}

func (n *node) trackVolumes(sequence uint64) {
	was := n.inUseSince
	if n.inUseSince = nil; len(n.VolumesInUse) > 0 {
		n.inUseSince = map[string]uint64{}
	}
	for _, name := range n.VolumesInUse {
		n.inUseSince[name] = cmp.Or(was[name], sequence)
	}
}

func (a *Auditor) seeNode(fact *event.Node) {
	n := a.node(fact.Name)
	var before *event.Claim
	if n.Node != nil {
		before = n.Marks.Claim
	}
	n.Node = fact
	n.trackVolumes(a.now.Sequence)
	if delete(a.controlPlane, fact.Name); fact.ControlPlane {
		a.controlPlane[fact.Name] = n
	}
	if claim := fact.Marks.Claim; claim != nil && (before == nil || before.ID != claim.ID) && !a.restoring {
		a.traceClaim(n, claim)
	}
	a.followHolds(n)
	a.touch(fact.Name)
}

func (a *Auditor) seePod(fact *event.Pod) {
	p := a.pods[fact.UID]
	if p != nil && p.Node != fact.Node {
		a.removePod(p)
		p = nil
	}
	if p == nil {
		p = &pod{Pod: &event.Pod{}}
		a.pods[fact.UID] = p
		n := a.node(fact.Node)
		n.pods = append(n.pods, p)
	}
	if fact.Ready && !p.Ready && !a.restoring {
		p.readySince = a.now.Time
	}
	p.Pod = fact
	a.touchFor(p)
}

func (a *Auditor) removePod(p *pod) {
	delete(a.pods, p.UID)
	n := a.nodes[p.Node]
	n.pods = slices.DeleteFunc(n.pods, func(other *pod) bool { return other == p })
	a.touchFor(p)
}

// touchFor passes over the pods of workloads, which are most, and count for no limit.
func (a *Auditor) touchFor(p *pod) {
	if p.Controller == "" || p.DaemonSet != "" {
		a.touch(p.Node)
	}
}

func (a *Auditor) touch(node string) {
	for _, r := range a.rollouts {
		r.touch(node)
	}
}

func (a *Auditor) seeDaemonSet(ds *event.DaemonSet) {
	a.daemonSets[ds.UID], a.images[ds.Template.Digest] = ds, ds.Images
	a.rescope(ds.Namespace)
}

func (a *Auditor) rescope(namespace string) {
	for _, r := range a.rollouts {
		if r.Rollout != nil && slices.ContainsFunc(r.Spec.Groups, func(g event.Group) bool { return g.Namespace == namespace }) {
			r.sets, r.census = nil, nil
		}
	}
}

func (a *Auditor) seeGone(gone *event.Gone) {
	switch gone.Kind {
	case event.Pods:
		if p := a.pods[gone.UID]; p != nil {
			a.removePod(p)
		}
	case event.Nodes:
		if n := a.known(gone.Ref); n != nil {
			for _, h := range n.holds {
				h.end(NodeGone, a.now.Time)
			}
			*n = node{pods: n.pods}
			delete(a.controlPlane, gone.Name)
			a.touch(gone.Name)
		}
	case event.DaemonSets:
		delete(a.daemonSets, gone.UID)
		a.rescope(gone.Namespace)
	case event.Revisions:
		delete(a.revisions, gone.UID)
	case event.ResourceClaims:
		delete(a.devices, event.Ref{Namespace: gone.Namespace, Name: gone.Name})
	case event.Jobs:
		delete(a.jobs, gone.UID)
	case event.Rollouts:
		if r := a.rollouts[gone.Name]; r != nil && r.Rollout != nil && r.UID == gone.UID {
			r.see(nil)
		}
	}
}

// revisionOf returns nil for a revision that is not known.
func (c *cluster) revisionOf(daemonSet event.UID, hash string) *event.Revision {
	for _, rev := range c.revisions {
		if rev.DaemonSet == daemonSet && rev.Hash == hash {
			return rev
		}
	}
	return nil
}

func between(earlier, later event.Time) time.Duration {
	return time.Duration(later-earlier) * time.Millisecond
}

package audit

import (
	"cmp"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// cluster is the audit's own state, rebuilt from the events so far. The checks query it; it records no findings itself.
type cluster struct {
	// now is the current event. dropped is the last event that retention has deleted, if any.
	now, dropped Moment
	// restoring is set while the snapshot that the journal begins with is read.
	restoring bool
	lost      lostTime

	// self, rules and placement describe the process that wrote the last event. placement is nil
	// until that process has recorded it.
	self      event.Ref
	rules     event.Rules
	placement *event.OwnPlacement

	rollouts   map[string]*rollout
	nodes      map[string]*node
	pods       map[event.UID]*pod
	daemonSets map[event.UID]*event.DaemonSet
	revisions  map[event.UID]*event.Revision
	jobs       map[event.UID]*event.Job
	// devices has the ResourceClaims. Its keys have no UID, because pods refer to them by name.
	devices map[event.Ref]*event.ResourceClaim
	// images maps a template's digest to its images. Entries are kept after the template is gone.
	images map[string][]string

	budgets map[string]*nodeBudget
	// frozen says, by name, which NodeBudgets are in a change freeze.
	frozen   map[string]bool
	requests map[event.UID]*event.NodeMaintenance
	// views are those of the present process, since it last got or lost the Lease.
	views map[event.Kind]event.View

	pdbs      pdbIndex
	workloads workloadIndex
}

func newCluster() *cluster {
	return &cluster{
		rollouts: map[string]*rollout{}, nodes: map[string]*node{}, pods: map[event.UID]*pod{},
		daemonSets: map[event.UID]*event.DaemonSet{}, revisions: map[event.UID]*event.Revision{}, jobs: map[event.UID]*event.Job{},
		devices: map[event.Ref]*event.ResourceClaim{}, images: map[string][]string{}, pdbs: pdbIndex{}, workloads: workloadIndex{},
		budgets: map[string]*nodeBudget{}, frozen: map[string]bool{}, requests: map[event.UID]*event.NodeMaintenance{}, views: map[event.Kind]event.View{},
	}
}

type node struct {
	// Node is nil while only its pods or requests are known.
	*event.Node
	pods     []*pod
	requests []*event.NodeMaintenance
	// inUseSince has, for each volume in use, the sequence at which it came into use.
	inUseSince map[string]uint64
	// patch is the open patch, which may still land.
	patch *event.Command
	// cancelledClaim is the ID of a claim whose patch was reported as unable to land.
	cancelledClaim event.ID
	// attempts has an entry for each rollout that holds the node's claim, or is about to.
	attempts map[event.UID]*attempt
	// requestedAt is when the annotation that requests an upgrade last changed.
	requestedAt event.Time
	interference
	steps    stepOrder
	answered answeredHooks
}

type pod struct {
	*event.Pod
	// readySince is a reading of watchedTime.
	readySince event.Time
	// deleted is set once the API server has accepted rollbook's deletion of the pod.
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

// findNode returns the node with ref's name and UID, or nil.
func (c *cluster) findNode(ref event.Ref) *node {
	if n := c.nodes[ref.Name]; n != nil && n.Node != nil && n.UID == ref.UID {
		return n
	}
	return nil
}

// pendingClaim returns the claim that the open patch would write, or nil.
func (n *node) pendingClaim() *event.Claim {
	if n.patch == nil {
		return nil
	}
	return n.patch.Patch.To.Claim
}

// isOutOfService counts a claim from the command that writes it until it is seen to be gone.
func (n *node) isOutOfService() bool {
	return n.Marks.Cordoned || !n.Ready || n.Marks.Claim != nil || n.Marks.Unreadable || n.pendingClaim() != nil
}

func (n *node) cordonedByOthers() bool {
	return n.Marks.Cordoned && (n.Marks.Claim == nil || n.Marks.Claim.Cordon != event.CordonOurs)
}

func (n *node) has(match func(*pod) bool) bool { return slices.ContainsFunc(n.pods, match) }

// staticPodDown reports whether a static pod is not Ready. Under KubeletRules, one that has ended
// also counts, unless it is meant to end.
func (n *node) staticPodDown(rules event.Rules) bool {
	return n.has(func(p *pod) bool {
		return p.Mirror && (!p.Ready && !p.Finished || p.Finished && !p.OneShot && rules >= event.KubeletRules)
	})
}

func (n *node) trackVolumes(sequence uint64) {
	was := n.inUseSince
	n.inUseSince = map[string]uint64{}
	for _, name := range n.VolumesInUse {
		n.inUseSince[name] = cmp.Or(was[name], sequence)
	}
}

func (c *cluster) applyNode(fact *event.Node) {
	n := c.node(fact.Name)
	if n.Node != nil {
		n.steps.follow(n.Marks, fact.Marks)
	}
	if n.Node == nil || n.Marks.Requested != fact.Marks.Requested {
		n.requestedAt = c.now.Time
	}
	n.Node = fact
	n.trackVolumes(c.now.Sequence)
	n.trackCordon()
	c.markStale(fact.Name)
}

func (c *cluster) applyPod(fact *event.Pod) {
	p := c.pods[fact.UID]
	if p != nil && p.Node != fact.Node {
		c.removePod(p)
		p = nil
	}
	if p == nil {
		p = &pod{Pod: &event.Pod{}}
		c.pods[fact.UID] = p
		n := c.node(fact.Node)
		n.pods = append(n.pods, p)
	}
	if fact.Ready && !p.Ready && !c.restoring {
		p.readySince = c.watchedTime()
	}
	c.workloads.remove(p)
	// A restore of etcd can undo a deletion.
	p.Pod, p.deleted = fact, p.deleted && fact.Terminating
	c.workloads.add(p)
	c.markPodStale(p)
}

func (c *cluster) removePod(p *pod) {
	delete(c.pods, p.UID)
	c.workloads.remove(p)
	n := c.nodes[p.Node]
	n.pods = slices.DeleteFunc(n.pods, func(other *pod) bool { return other == p })
	c.markPodStale(p)
}

// markPodStale marks the pod's node for counting again. It skips workload pods, which are the
// majority and affect no limit.
func (c *cluster) markPodStale(p *pod) {
	if p.Controller == "" || p.DaemonSet != "" {
		c.markStale(p.Node)
	}
}

// markStale marks a node for counting again in every rollout and NodeBudget.
func (c *cluster) markStale(node string) {
	for _, r := range c.rollouts {
		r.markStale(node)
	}
	for _, b := range c.budgets {
		b.markStale(node)
	}
}

func (c *cluster) applyDaemonSet(ds *event.DaemonSet) {
	c.daemonSets[ds.UID], c.images[ds.Template.Digest] = ds, ds.Images
	c.invalidateNamespace(ds.Namespace)
}

// invalidateNamespace drops the cached DaemonSets and counts of the rollouts that select DaemonSets in the namespace.
func (c *cluster) invalidateNamespace(namespace string) {
	for _, r := range c.rollouts {
		if r.Rollout != nil && slices.ContainsFunc(r.Spec.Groups, func(g event.Group) bool { return g.Namespace == namespace }) {
			r.sets, r.counts = nil, nil
		}
	}
}

func (c *cluster) applyGone(gone *event.Gone) {
	switch gone.Kind {
	case event.Pods:
		if p := c.pods[gone.UID]; p != nil {
			c.removePod(p)
		}
	case event.Nodes:
		if n := c.findNode(gone.Ref); n != nil {
			for _, h := range n.attempts {
				h.end(NodeGone, c.now.Time)
			}
			*n = node{pods: n.pods, requests: n.requests}
			c.markStale(gone.Name)
		}
	case event.DaemonSets:
		delete(c.daemonSets, gone.UID)
		c.invalidateNamespace(gone.Namespace)
	case event.Revisions:
		delete(c.revisions, gone.UID)
	case event.ResourceClaims:
		delete(c.devices, event.Ref{Namespace: gone.Namespace, Name: gone.Name})
	case event.Budgets:
		c.pdbs.remove(gone.Ref)
	case event.Jobs:
		delete(c.jobs, gone.UID)
	case event.NodeBudgets:
		if b := c.budgets[gone.Name]; b != nil && b.UID == gone.UID {
			delete(c.budgets, gone.Name)
			delete(c.frozen, gone.Name)
		}
	case event.NodeMaintenances:
		c.removeRequest(gone.UID)
	case event.Rollouts:
		if r := c.rollouts[gone.Name]; r != nil && r.Rollout != nil && r.UID == gone.UID {
			r.apply(nil)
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

func (c *cluster) applyStarted(b *event.Started) {
	c.self, c.rules, c.placement = b.Self, b.Rules, nil
	clear(c.views)
	// Which nodes count depends on the rules.
	for _, r := range c.rollouts {
		r.counts = nil
	}
}

// rulesOf returns the rules to check a claim against. A release that finds a later release's claim
// is only expected to follow its own rules.
func (c *cluster) rulesOf(h *event.Holder) event.Rules { return min(c.rules, h.Rules) }

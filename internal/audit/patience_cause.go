package audit

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// maxSetAside is how long a node has to be left alone if its cause does not change.
const maxSetAside = time.Hour

// cause is why a node was set aside, with the facts of that time that a change is measured against.
type cause struct {
	drain drainScope
	node  *node
	why   event.Reason
	// since is a reading of runningTime.
	since event.Time

	rollout *event.Rollout
	target  string
	// requested is set for as long as the node has the upgrade request that it had then.
	requested bool
	// pdb is the PodDisruptionBudget that the reason names, or nil. closedByCordon is set if the release will open it.
	pdb            *event.Budget
	closedByCordon bool

	// changed is set once a change has been seen, even if it did not last.
	changed bool
}

func newCause(d drainScope, n *node, why event.Reason, target string) *cause {
	return &cause{
		drain: d, node: n, why: why, since: d.runningTime(), rollout: d.rollout.Rollout, target: target,
		requested: d.rollout.isRequested(n.Marks), pdb: d.pdbs[why.Object.Namespace][why.Via],
	}
}

// isClosedByOperator reports whether the PodDisruptionBudget is an operator's, and is closed although no replica is unready.
func (c *cause) isClosedByOperator() bool {
	p := c.drain.pods[c.why.Object.UID]
	return p != nil && c.pdb != nil && c.drain.pdbs.refuses(p.Pod) && (c.pdb.Owned || !p.Owner.HasReplicas()) && c.drain.workloads.allServing(p.Workload())
}

// awaitsUnscheduledPod reports whether the PodDisruptionBudget has a pod that cannot be scheduled, which the release may give a node.
func (c *cause) awaitsUnscheduledPod() bool {
	if c.pdb == nil {
		return false
	}
	for _, p := range c.drain.pods {
		if p.CannotBeScheduled() && p.Namespace == c.pdb.Namespace && c.pdb.Selector.Matches(p.Labels) {
			return true
		}
	}
	return false
}

func (c *cause) String() string {
	return string(c.why.Code) + when(c.why.Cause != "", " for "+string(c.why.Cause))
}

func (r *rollout) isRequested(marks event.Marks) bool {
	return marks.Requested.Includes(r.name) || slices.ContainsFunc(r.Spec.Nvidia, func(driver event.NvidiaDriver) bool { return marks.Nvidia[driver].Requested })
}

// follow notes the changes that leave no trace in the cluster's state. It is given a fact before the cluster has applied it.
func (c *cause) follow(body event.Body) {
	if c.changed || c.node.Node == nil || c.drain.rollout.Rollout == nil {
		c.changed = true
		return
	}
	switch b := body.(type) {
	case *event.Result:
		c.changed = c.why.Code == event.ClaimRefused && b.Action == event.CheckClaim && b.Node == c.node.Name && b.Outcome.Final()
	case *event.Node:
		c.requested = c.requested && (b.Name != c.node.Name || c.drain.rollout.isRequested(b.Marks))
	}
	c.changed = c.changed || c.why.Cause == event.Unschedulable && c.mayMakeRoom(body)
}

// mayMakeRoom reports whether a fact could let the node's pods fit elsewhere. That excludes what the node's release brings
// about: the end of the pods that were evicted from it, and the return of their replacements.
func (c *cause) mayMakeRoom(body event.Body) bool {
	leaves := func(p *pod) bool { return p != nil && !p.IsPullPod() && (p.Node != c.node.Name || !p.Terminating) }
	switch b := body.(type) {
	case *event.Node:
		return b.Name != c.node.Name && !offersSameRoom(c.drain.nodes[b.Name], b)
	case *event.Pod:
		was := c.drain.pods[b.UID]
		return leaves(was) && (b.Finished != was.Finished || b.Terminating != was.Terminating || b.Compute != was.Compute || b.Node != was.Node && b.Node != c.node.Name)
	case *event.Gone:
		return leaves(c.drain.pods[b.UID])
	case *event.Result:
		return b.Node != c.node.Name && (b.Action == event.Evict || b.Action == event.DeletePod)
	}
	return false
}

func offersSameRoom(was *node, now *event.Node) bool {
	return was != nil && was.Node != nil && was.Ready == now.Ready && was.Leaving == now.Leaving && was.Compute == now.Compute &&
		was.Marks.Cordoned == now.Marks.Cordoned && was.Marks.Claim.Equal(now.Marks.Claim) && slices.Equal(was.Taints, now.Taints) && slices.Equal(was.Devices, now.Devices)
}

// hasChanged reports whether the node may be tried again.
func (c *cause) hasChanged() bool {
	r := c.drain.rollout
	if c.changed || c.node.Node == nil || r.Rollout == nil || between(c.since, c.drain.runningTime()) >= maxSetAside {
		return true
	}
	edited := r.UID != c.rollout.UID || r.Generation != c.rollout.Generation || r.status.Digest != c.target
	return edited || !c.requested && r.isRequested(c.node.Marks) || c.isOver()
}

// isOver reports whether the cluster no longer shows what was in the way.
func (c *cause) isOver() bool {
	d, n := c.drain, c.node
	switch why := c.why; {
	case why.Code == event.CordonContested:
		return n.cordonedByOthers()
	case why.Code == event.ClaimRefused:
		return false
	case why.Code.FailedToPrepare():
		return c.wasRetried() || d.isDrained(n)
	case why.Code.FailedBeforeHook():
		return c.wasRetried()
	case why.Cause == event.Unschedulable:
		pdb := d.pdbs[why.Object.Namespace][why.Via]
		protects := func(p *pod) bool {
			return p.Namespace == pdb.Namespace && pdb.Selector.Matches(p.Labels) && p.Ready && d.evicts(p)
		}
		return pdb == nil || c.pdb == nil || pdb.Generation != c.pdb.Generation || !n.has(protects)
	case why.Cause == event.VolumeInUse:
		return !slices.Contains(n.VolumesInUse, why.Via)
	case why.Cause == event.Evicting:
		return !n.has(d.mustLeave)
	case why.Object.Namespace == "":
		return why.Cause == event.NodeNotReady && n.Ready
	}
	return c.podCanLeave()
}

func (c *cause) wasRetried() bool {
	last := c.drain.rollout.Controls.LastControl
	return last.Verb == event.Retry && last.Stamp != c.rollout.Controls.LastControl.Stamp
}

// podCanLeave is isOver for a drain that one pod has held up.
func (c *cause) podCanLeave() bool {
	p := c.drain.pods[c.why.Object.UID]
	switch {
	case p == nil || p.Node != c.node.Name || !c.drain.mustLeave(p):
		slow := c.why.SlowWorkload()
		return slow.Owner == "" || !c.node.has(func(other *pod) bool { return other.Workload() == slow && c.drain.mustLeave(other) })
	case c.why.Cause == event.DisruptionBudget || c.why.Cause == event.MultipleBudgets:
		return !c.closedByCordon && !c.drain.pdbs.refuses(p.Pod)
	}
	return c.why.Cause == event.NodeNotReady && c.node.Ready && !p.Terminating
}

package model

import (
	"net/http"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
)

func notFound() error { return &guard.StatusError{Status: http.StatusNotFound, Message: "not found"} }

func (c *Cluster) conflict() error {
	c.EdgeCaseCounts[preconditionFailed]++
	return &guard.StatusError{Status: http.StatusConflict, Message: "the precondition failed"}
}

// GetNode reads a node.
func (c *Cluster) GetNode(name string) (event.NodeCopy, error) {
	n := c.Node(name)
	if n == nil {
		return event.NodeCopy{}, notFound()
	}
	return event.NodeCopy{Node: new(n.Node), Version: n.Version}, nil
}

// PatchNode is a merge patch of the marks in which to differs from the copy. Version 0 is no precondition.
func (c *Cluster) PatchNode(from event.NodeCopy, to event.Marks) (event.NodeCopy, error) {
	marks, err := c.DryRunPatch(from, to)
	if err != nil {
		return event.NodeCopy{}, err
	}
	// The API server does not store a write that changes nothing.
	if n, was := c.Node(from.Node.Name), from.Node.Marks; !marks.Equal(n.Marks) {
		c.EditNode(n, func() {
			if marks.Cordoned && !n.Marks.Cordoned {
				n.Cordons++
			}
			if !marks.WhileClaimed.Equal(n.Marks.WhileClaimed) {
				n.setWhileClaimed(marks.WhileClaimed)
				marks.WhileClaimed = n.Marks.WhileClaimed
			}
			if n.Marks = marks; was.Outdated != to.Outdated || was.KeepOff != to.KeepOff {
				n.Taints = from.Node.Taints
			}
		})
	}
	return c.GetNode(from.Node.Name)
}

// DryRunPatch returns the marks that PatchNode would leave.
func (c *Cluster) DryRunPatch(from event.NodeCopy, to event.Marks) (event.Marks, error) {
	n := c.Node(from.Node.Name)
	if n == nil {
		return event.Marks{}, notFound()
	}
	if from.Version != 0 && from.Version != n.Version {
		return event.Marks{}, c.conflict()
	}
	if n.RefusesClaims && n.Marks.Claim == nil && to.Claim != nil {
		return event.Marks{}, denied()
	}
	was, m := from.Node.Marks, n.Marks
	merge(&m.Cordoned, was.Cordoned, to.Cordoned)
	merge(&m.State, was.State, to.State)
	merge(&m.Fence, was.Fence, to.Fence)
	merge(&m.ScaleDownGuards, was.ScaleDownGuards, to.ScaleDownGuards)
	merge(&m.ScaleDownValues, was.ScaleDownValues, to.ScaleDownValues)
	merge(&m.Requested, was.Requested, to.Requested)
	merge(&m.Agent, was.Agent, to.Agent)
	merge(&m.Installed, was.Installed, to.Installed)
	merge(&m.Nvidia, was.Nvidia, to.Nvidia)
	if !was.WhileClaimed.Equal(to.WhileClaimed) {
		m.WhileClaimed = to.WhileClaimed
	}
	if !was.Claim.Equal(to.Claim) || was.Unreadable && !to.Unreadable {
		m.Claim, m.Unreadable = to.Claim, false
	}
	if was.Outdated != to.Outdated || was.KeepOff != to.KeepOff {
		m.Outdated, m.KeepOff = to.Outdated, to.KeepOff
	}
	if sent := m; c.Admission.Rewrite != nil {
		if c.Admission.Rewrite(n.Marks, &m); !m.Equal(sent) {
			c.Rewritten()
		}
	}
	return m, nil
}

func merge[T comparable](field *T, from, to T) {
	if from != to {
		*field = to
	}
}

// GetPod reads a pod. It returns nil for one that rollbook's informers leave out.
func (c *Cluster) GetPod(ref event.Ref) (observed *event.Pod, err error) {
	if p := c.Pod(ref.Namespace, ref.Name); p == nil {
		err = notFound()
	} else if p.isWatched() {
		observed = p.observed()
	}
	return observed, err
}

// ListPods reads the pods that are bound to a node.
func (c *Cluster) ListPods(node string) (pods []*event.Pod) {
	for _, p := range c.PodsOn(node) {
		pods = append(pods, p.observed())
	}
	return pods
}

// DeletePod deletes a pod. An empty UID is no precondition.
func (c *Cluster) DeletePod(ref event.Ref) error {
	p := c.Pod(ref.Namespace, ref.Name)
	if p == nil {
		return notFound()
	}
	if ref.UID != "" && ref.UID != p.UID {
		return c.conflict()
	}
	c.Terminate(p)
	return nil
}

// GetDaemonSet reads a DaemonSet.
func (c *Cluster) GetDaemonSet(ref event.Ref) (*event.DaemonSet, error) {
	d := named(c.DaemonSets, ref.Namespace, ref.Name)
	if d == nil {
		return nil, notFound()
	}
	return new(d.DaemonSet), nil
}

// GetRollout reads a rollout.
func (c *Cluster) GetRollout(name string) (guard.RolloutCopy, error) {
	r := c.Rollout(name)
	if r == nil {
		return guard.RolloutCopy{}, notFound()
	}
	return guard.RolloutCopy{Rollout: new(r.Rollout), Version: r.Version}, nil
}

// SetFinalizer patches a rollout that is still at the copy's version.
func (c *Cluster) SetFinalizer(from guard.RolloutCopy, present bool) (guard.RolloutCopy, error) {
	r := c.Rollout(from.Rollout.Name)
	if r == nil {
		return guard.RolloutCopy{}, notFound()
	}
	if r.Version != from.Version {
		return guard.RolloutCopy{}, c.conflict()
	}
	r.HasFinalizer = present && !c.Admission.DropsFinalizer
	c.storeRollout(r)
	return guard.RolloutCopy{Rollout: new(r.Rollout), Version: r.Version}, nil
}

package check

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// healthBeforeStep is a node and its Ready pods, as rollbook had observed them when it let a version step run.
type healthBeforeStep struct {
	node *event.Node
	pods []*event.Pod
}

func (c *Checker) healthOf(node *event.Node) *healthBeforeStep {
	pods := slices.DeleteFunc(c.observed.podsOn(node.Name), func(p *event.Pod) bool {
		return !serving(p) || !p.Mirror && c.observed.daemonSets.get(p.DaemonSet) == nil
	})
	return &healthBeforeStep{node, pods}
}

// stepLands keeps what was healthy before each of a claim's steps. A retry adds to the list, so it cannot hide what the first attempt broke.
func (c *Checker) stepLands(by *Request, node *event.Node) {
	seen := by.state.healthBefore
	if seen == nil || node == nil {
		return
	}
	if by.state.handsOver {
		c.handOverLands(by, node)
	} else if h := holder(node.Marks, by.state.stepOf); h != nil && h.Rules >= event.KubeletRules {
		past := c.history(node.UID)
		past.healthBefore[h.UID] = append(past.healthBefore[h.UID], seen)
	}
}

// forgetReleased drops the record once the claim is gone, or is one of the first release, which promised none of this.
func (c *Checker) forgetReleased(node *event.Node) {
	if heldBy(node.Marks) == nil {
		c.history(node.UID).beforeHold = nil
	}
	for rollout := range c.history(node.UID).healthBefore {
		if h := holder(node.Marks, rollout); h == nil || h.Rules < event.KubeletRules {
			delete(c.history(node.UID).healthBefore, rollout)
		}
	}
}

// baselineProblem returns something that was healthy before a step or a hold, and has not been seen so since.
func (c *Checker) baselineProblem(before []*healthBeforeStep, node *event.Node) string {
	for _, seen := range before {
		for _, was := range seen.pods {
			ds := c.observed.daemonSets.get(was.DaemonSet)
			if (was.Mirror || ds != nil && c.mustComeBack(ds, node)) && !c.isBack(was, seen.node.BootID, node) {
				return was.String() + " has not been back since the step"
			}
		}
		if !seen.node.NetworkUnavailable && node.NetworkUnavailable {
			return "its network is not back"
		}
		if len(node.Devices) < len(seen.node.Devices) && !c.sendsAway(node, "") {
			return "its devices are not back"
		}
	}
	return ""
}

// mustComeBack reports whether the DaemonSet would make a pod for the node, or has one there that a taint leaves alone.
func (c *Checker) mustComeBack(ds *event.DaemonSet, node *event.Node) bool {
	return shouldHavePod(ds, node) || !ds.Deleting && selects(ds, node) &&
		slices.ContainsFunc(c.observed.podsOn(node.Name), func(p *event.Pod) bool { return p.DaemonSet == ds.UID && !p.Terminating && !p.Finished })
}

// isBack reports whether the pod, or one in its place, is Ready by a status that is not left from an earlier boot.
func (c *Checker) isBack(was *event.Pod, boot string, node *event.Node) bool {
	return slices.ContainsFunc(c.observed.podsOn(node.Name), func(p *event.Pod) bool {
		stale := node.BootID != boot && p.UID == was.UID && p.ReadyAt == was.ReadyAt && p.Restarts == was.Restarts
		return serving(p) && !stale && (was.Mirror && p.Name == was.Name || !was.Mirror && p.DaemonSet == was.DaemonSet)
	})
}

// mirrorIsDown reports whether a mirror pod is not Ready, has ended, or has not been back since a step.
func (c *Checker) mirrorIsDown(node *event.Node) bool {
	return c.mirrorIsUnready(node) || slices.ContainsFunc(holders(node.Marks), func(h event.Holder) bool { return c.mirrorIsNotBack(h.UID, node) })
}

func (c *Checker) mirrorIsUnready(node *event.Node) bool {
	return slices.ContainsFunc(c.observed.pods, func(p *event.Pod) bool { return p.Node == node.Name && p.Mirror && !p.Ready })
}

func (c *Checker) mirrorIsNotBack(rollout event.UID, node *event.Node) bool {
	return slices.ContainsFunc(c.history(node.UID).healthBefore[rollout], func(seen *healthBeforeStep) bool {
		return slices.ContainsFunc(seen.pods, func(was *event.Pod) bool { return was.Mirror && !c.isBack(was, seen.node.BootID, node) })
	})
}

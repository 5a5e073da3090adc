package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/explain"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/state"
)

// queueCodes say only that something else goes first, or has gone wrong. No chain may end with one.
var queueCodes = []event.Code{
	event.MaxParallel, event.MaxUnavailable, event.TopologyLimit, event.NodeBudgetLimit, event.NodeBudgetTurn, event.LaterWave, event.AnotherDomain,
	event.GangNeedsRoom, event.GangBlocked, event.AwaitingGang, event.Quorum, event.ControlPlaneFirst, event.AwaitingControlPlane,
	event.AnotherRollout, event.SharingDrain, event.InMaintenance, event.MaxFailed, event.WaveFailed, event.NodesBlocked, event.NodesFailed, event.NodesHeld,
}

// vagueCodes name nothing. A chain may end with one only while rollbook waits for its own requests, as before a run's first node.
var vagueCodes = []event.Code{event.Queued, event.InProgress, event.Repairing}

// wordFor has the word that names a timer or a person's control, for the reasons that have no object.
var wordFor = map[event.Code]string{event.OutsideWindow: "window", event.RolloutPaused: "paused", event.RolloutAborted: "aborted"}

// rootCauseIsNamed requires of a rollout that is not moving that its chain of waits ends at an object, a timer or a person, that
// this is as rollbook has observed it, and that the rollout's message begins with it.
func (c *Checker) rootCauseIsNamed(view *state.State, status *event.RolloutStatus, chain explain.Chain) {
	root := chain.Root()
	if slices.ContainsFunc(chain.Links, func(l explain.Link) bool { return isChanging(view, l) }) {
		return
	}
	fail := func(problem string) {
		c.Failf(Explained, "the waits of %s (%s) end with %s on %q about %q, %s", status.Rollout, status.Reason.Code, root.Reason.Code, root.Node, root.Reason.Object, problem)
	}
	switch {
	case slices.Contains(vagueCodes, root.Reason.Code) && len(slices.Collect(view.Commands())) == 0:
		fail("which names nothing")
	case slices.Contains(queueCodes, root.Reason.Code) && root.Phase != event.Releasing && root.Phase != event.Failed && !allowsNoNode(root.Reason):
		fail("which is only a queue")
	case !c.isAsObserved(root):
		fail("which is not so")
	case c.hidesReplica(root):
		fail("although the budget waits for a pod that cannot be scheduled")
	case chain.UnderWay && !slices.ContainsFunc(c.observed.rollouts, func(r *event.Rollout) bool { return isMoving(view, r.Name) }):
		fail("and are said to be for work that goes well, although no node moves")
	case !chain.UnderWay && c.isNewWording(status, root):
		r, _ := query.Rollout(view, status.Rollout)
		if first, _, _ := strings.Cut(r.Cause, ". "); !strings.Contains(first, nameOf(view, root)) {
			fail("but its message is: " + r.Message)
		}
	}
}

// worded is a rollout's reason with its root cause.
type worded struct {
	rollout, node string
	reason, root  event.Reason
}

// isNewWording is true once for each pair of reasons. Wording a message is the slowest part of the check.
func (c *Checker) isNewWording(status *event.RolloutStatus, root explain.Link) bool {
	key := worded{status.Rollout, root.Node, status.Reason, root.Reason}
	seen := c.worded[key]
	c.worded[key] = true
	return !seen
}

// isMoving reports whether the rollout has a node in progress that nothing of its own is in the way of, and that waits for no other.
// A node that is down after a version step counts as rebooting.
func isMoving(view *state.State, rollout string) bool {
	r := cmp.Or(view.Rollout(rollout), &event.Rollout{})
	for row := range view.Notable(rollout) {
		code := row.Reason.Code
		reboots := r.Spec.Version != nil && (code == event.NodeNotReady || code == event.PodFailed) && (row.Phase == event.Upgrading || row.Phase == event.Verifying)
		waits := row.Blocked() || code == event.RolloutPaused || slices.Contains(queueCodes, code)
		if reboots || row.Phase == event.Releasing || !waits && (row.Phase.InFlight() || code == event.Preparing || code.IsProgress()) {
			return true
		}
	}
	return false
}

// isChanging reports whether the link is a node that is about to have another reason.
func isChanging(view *state.State, l explain.Link) bool {
	row := view.Progress.Get(l.Rollout, l.Node)
	return l.Node != "" && (patching(view, l.Node) || row != nil && mayBeStale(view, row) && !isStalledBy(view, row))
}

// isStalledBy reports whether the rollout has taken its reason over from the node, whose row is then current.
func isStalledBy(view *state.State, row *event.Progress) bool {
	status := view.RolloutStatus(row.Rollout)
	return status.Phase == event.Stalled && status.Reason == row.Reason
}

func allowsNoNode(why event.Reason) bool { return why.Code == event.NodeBudgetLimit && why.Count == 0 }

// nameOf returns the name that the first sentence of a message has to have.
func nameOf(view *state.State, root explain.Link) string {
	why, row := root.Reason, view.Progress.Get(root.Rollout, root.Node)
	switch {
	case root.Replica:
		return why.Object.String()
	case why.Code == event.PrepareRefused:
		// The node has no part in it.
		return "API server refuses"
	case root.Node != "" && (row == nil || row.Reason.Code != event.Queued):
		return root.Node
	case why.Code == event.WorkloadLimit || why.Code == event.ReplicasNotBack:
		return why.Workload().String()
	case why.Code.Subject() == event.AboutWave || why.Code == event.GateClosed || why.Code == event.KuredLock:
		return why.Via
	}
	return cmp.Or(wordFor[why.Code], why.Object.Name)
}

// isAsObserved compares the end of a chain with the objects. A failure, and a drain that was given up, are in the past, so only their node is looked for.
func (c *Checker) isAsObserved(root explain.Link) bool {
	why, n := root.Reason, c.observed.nodes.named("", root.Node)
	pod := c.observed.pods.named(why.Object.Namespace, why.Object.Name)
	r := cmp.Or(c.observed.rollouts.named("", root.Rollout), &event.Rollout{})
	if root.Node != "" && n == nil {
		return false
	}
	if root.Phase == event.Failed || root.Phase == event.Releasing {
		return true
	}
	switch why.Code {
	case event.Unschedulable:
		return pod != nil && pod.Node == "" && pod.Problem != "" && (!root.Replica || slices.Equal(root.Nodes, c.ownCordons()))
	case event.PodNotReady, event.ValidatorPending:
		return pod != nil && !pod.Serving() && (!root.Replica || pod.Node != "" || pod.Problem == "")
	case event.PodTerminating:
		// The pod of a deleted Job, and one that has ended, are about to be deleted.
		return pod != nil && (pod.Terminating || pod.Job != "" || pod.Finished)
	case event.EmptyDir:
		return pod != nil && pod.EmptyDir && pod.Node == root.Node
	case event.NoController:
		return pod != nil && pod.Controller == "" && pod.Node == root.Node
	case event.WaitingForPods, event.NotDrained:
		return len(root.Pods) > 0 && slices.ContainsFunc(c.observed.presentOn(root.Node), func(p *event.Pod) bool { return p.Ref == root.Pods[0] })
	case event.DisruptionBudget, event.AwaitingBudget:
		return c.observed.pdbs.named(why.Object.Namespace, why.Via) != nil
	case event.NodeNotReady:
		return !n.Ready
	case event.Cordoned:
		return n.Marks.Cordoned
	case event.Abandoned:
		return n.Marks.Claim != nil && slices.ContainsFunc(n.Marks.Claim.Abandoned, func(h event.Holder) bool { return h.Rollout == root.Rollout })
	case event.OnHold:
		return n.Marks.Hold == why.Detail
	case event.HeldForRequest, event.RequestorFailed:
		return c.observed.requests.get(why.Object.UID) != nil
	case event.NodeBudgetLimit, event.ChangeFreeze, event.NodeBudgetInvalid, event.NodeBudgetClash:
		return c.observed.nodeBudgets.get(why.Object.UID) != nil
	case event.RolloutPaused:
		return r.Spec.Paused
	case event.OutsideWindow:
		return len(r.Spec.Windows) > 0
	case event.GateClosed:
		return slices.ContainsFunc(r.Spec.Gates, func(g event.Gate) bool { return g.Name == why.Via })
	case event.Soaking:
		return slices.ContainsFunc(r.Spec.Waves, func(w event.Wave) bool { return w.Name == why.Via })
	case event.AwaitingApproval:
		return slices.ContainsFunc(r.Spec.Waves, func(w event.Wave) bool { return w.Name == why.Via && w.Manual })
	default:
		return true
	}
}

func (c *Checker) ownCordons() (nodes []string) {
	for _, n := range c.observed.nodes {
		if n.Marks.Cordoned && n.Marks.Claim != nil && n.Marks.Claim.Cordon == event.CordonOurs {
			nodes = append(nodes, n.Name)
		}
	}
	slices.Sort(nodes)
	return nodes
}

// hidesReplica reports whether a chain ends at a PodDisruptionBudget that itself waits for the scheduler.
func (c *Checker) hidesReplica(root explain.Link) bool {
	why := root.Reason
	pdb := c.observed.pdbs.named(why.Object.Namespace, why.Via)
	if why.Code != event.DisruptionBudget && why.Code != event.AwaitingBudget || pdb == nil || pdb.NeverAllows || root.Phase == event.Releasing {
		return false
	}
	return slices.ContainsFunc(c.observed.podsOn(""), func(pod *event.Pod) bool {
		return pod.Namespace == pdb.Namespace && pod.Problem != "" && pdb.Selector.Matches(pod.Labels)
	})
}

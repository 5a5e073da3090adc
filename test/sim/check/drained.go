package check

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// bindingDelay is how long after a cordon a binding can still land.
const bindingDelay = 500 * time.Millisecond

// liveRead is the actual state at the moments when a Confirm's reads reached the API server.
type liveRead struct {
	node       *event.Node
	pods       []*event.Pod
	daemonSets []*event.DaemonSet
	// listed is set once the pods have been read after the node, at podsAt.
	listed bool
	podsAt time.Duration
	// sinceCordon is how old rollbook's cordon was then.
	sinceCordon time.Duration
}

// Read records a command's read of one kind as it reaches the API server.
func (c *Checker) Read(command *event.Command, kind event.Kind, ref event.Ref) {
	if command.Action != event.Confirm && command.Action != event.ResumeJob {
		return
	}
	l := &c.commandState(command.ID).read
	switch kind {
	case event.Nodes:
		*l = liveRead{node: c.actual.nodes.named("", ref.Name)}
	case event.Pods:
		l.listed, l.podsAt, l.pods = true, c.now(), c.actual.presentOn(ref.Name)
		l.sinceCordon = c.now() - c.history(command.Node.UID).cordonedAt
	default:
		if ds := c.actual.daemonSets.named(ref.Namespace, ref.Name); ds != nil {
			l.daemonSets = append(l.daemonSets, ds)
		}
	}
}

// deletionIsDecidedOnARead checks DrainedFirst and Successor against what the live read actually found.
func (c *Checker) deletionIsDecidedOnARead(command *event.Command, node *event.Node) {
	r, h, pod := c.observed.rollouts.get(command.Holder), holder(node.Marks, command.Holder), c.observed.pods.get(command.Object.UID)
	confirmation := c.commandState(command.Confirmation)
	l := confirmation.read
	switch {
	case r == nil || pod == nil || h == nil || h.State != event.StateChanged:
		c.Failf(Permitted, "%s is to be deleted from %s, whose claim does not say changed", command.Object, node.Name)
		return
	case confirmation.journalledRead == nil || l.node == nil || !l.listed:
		c.Failf(DrainedFirst, "%s is to be deleted without a journalled live read of %s and its pods", command.Object, node.Name)
		return
	case !slices.ContainsFunc(l.daemonSets, func(ds *event.DaemonSet) bool {
		// A change of its labels takes a DaemonSet out of the rollout only once the watch has shown it.
		ours := groupOf(r, ds) >= 0 || groupOf(r, c.observed.daemonSets.get(ds.UID)) >= 0
		return ours && places(ds, l.node) && (ds.UID == pod.DaemonSet || c.orphaned(&c.observed, pod) && ds.Namespace == pod.Namespace)
	}):
		c.Failf(Successor, "%s is to be deleted, and on the read no DaemonSet would replace it on %s", pod, node.Name)
	}
	c.beforesHaveSucceeded(r, node, "upgrade")
	c.readIsRecent(command, l)
	if drains(h.Mode) {
		c.readShowsDrained(command, r, node, h.Rules, l)
	}
}

func (c *Checker) readShowsDrained(command *event.Command, r *event.Rollout, node *event.Node, rules event.Rules, l liveRead) {
	if !l.node.Marks.Cordoned {
		c.Failf(DrainedFirst, "%s of %s is decided, and on the read %s was not cordoned", command.Action, command.Object, node.Name)
	}
	if l.sinceCordon < bindingDelay {
		c.Failf(DrainedFirst, "%s was read %v after its cordon, when a binding can still land", node.Name, l.sinceCordon)
	}
	down := c.isHeldWhileDown(r, node.Name)
	strict := rules >= event.KubeletRules
	if volume := c.leftoverVolume(r, l); strict && !down && volume != "" {
		c.Failf(DrainedFirst, "%s of %s is decided, and on the read %s still had %s in use", command.Action, command.Object, node.Name, volume)
	}
	for _, found := range l.pods {
		// A pod that has run to its end since is known to be out of the way, unless it has a volume to unmount.
		now := c.observed.pods.get(found.UID)
		ended := found.Finished || now != nil && now.Finished
		if down && now != nil && now.Terminating || ended && (!strict || now != nil && !now.Terminating && len(found.PVCs) == 0) {
			continue
		}
		if c.drainCovers(r, found) || strict && c.ownPodMayLeave(r, found) && c.hasFreeNode(node) {
			c.Failf(DrainedFirst, "%s of %s is decided, and on the read %s still had %s", command.Action, command.Object, node.Name, found)
		}
	}
	c.commandState(command.ID).drain = &drainedRead{rollout: r, asking: c.drainAskedFor(r, node.Name), down: down, readAt: l.podsAt, strict: strict}
}

// drainedRead is the live read that permitted a deletion or a step that needs an empty node.
type drainedRead struct {
	rollout *event.Rollout
	asking  newcomers
	// down is set for a hold of a NotReady node, whose pods stay Terminating.
	down   bool
	readAt time.Duration
	// strict is false for a claim of the first release, which treated a pod that had ended as gone.
	strict bool
}

// nodeIsStillDrained checks a deletion or a step as it lands. The node must still be drained, unless someone else has changed
// its cordon since the read.
func (c *Checker) nodeIsStillDrained(by *Request) {
	drain, node := by.state.drain, c.actual.nodes.get(by.command.Node.UID)
	if drain == nil || node == nil || c.history(node.UID).foreignCordonChangeAt > drain.readAt-bindingDelay {
		return
	}
	if !node.Marks.Cordoned {
		c.Failf(DrainedFirst, "%s of %s landed after rollbook had uncordoned %s", by.command.Action, by.command.Object, node.Name)
	}
	for _, pod := range c.actual.presentOn(node.Name) {
		if c.drainFor(drain.asking, drain.rollout, pod) && (!drain.down || !pod.Terminating) && !pod.IgnoresCordon && (drain.strict || !pod.Finished) {
			c.Failf(DrainedFirst, "%s of %s landed while %s ran on %s", by.command.Action, by.command.Object, pod, node.Name)
		}
	}
}

package check

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// settleTime is how long after a cordon a binding can still land.
const settleTime = 500 * time.Millisecond

// look is the truth at the moments when a Confirm's reads reached the API server.
type look struct {
	node       *event.Node
	pods       []*event.Pod
	daemonSets []*event.DaemonSet
	// listed is set once the pods have been read after the node, at podsAt.
	listed bool
	podsAt time.Duration
	// sinceCordon is how old rollbook's cordon was then.
	sinceCordon time.Duration
}

// Read takes a command's read of one kind as it reaches the API server.
func (c *Checker) Read(command *event.Command, kind event.Kind, ref event.Ref) {
	if command.Action != event.Confirm && command.Action != event.ResumeJob {
		return
	}
	l := &c.order(command.ID).look
	switch kind {
	case event.Nodes:
		*l = look{node: c.truth.nodes.named("", ref.Name)}
	case event.Pods:
		l.listed, l.podsAt, l.pods = true, c.now(), c.truth.presentOn(ref.Name)
		l.sinceCordon = c.now() - c.history(command.Node.UID).cordonedAt
	default:
		if ds := c.truth.daemonSets.named(ref.Namespace, ref.Name); ds != nil {
			l.daemonSets = append(l.daemonSets, ds)
		}
	}
}

// deletionIsDecidedOnARead judges DrainedFirst and Successor by what the read really met.
func (c *Checker) deletionIsDecidedOnARead(command *event.Command, node *event.Node) {
	r, h, pod := c.told.rollouts.get(command.Holder), holder(node.Marks, command.Holder), c.told.pods.get(command.Object.UID)
	confirmation := c.order(command.Confirmation)
	l := confirmation.look
	switch {
	case r == nil || pod == nil || h == nil || h.State != event.StateChanged:
		c.Brokef(Permitted, "%s is to be deleted from %s, whose claim does not say changed", command.Object, node.Name)
		return
	case confirmation.reading == nil || l.node == nil || !l.listed:
		c.Brokef(DrainedFirst, "%s is to be deleted without a journalled live read of %s and its pods", command.Object, node.Name)
		return
	case !slices.ContainsFunc(l.daemonSets, func(ds *event.DaemonSet) bool {
		return groupOf(r, ds) >= 0 && places(ds, l.node) && (ds.UID == pod.DaemonSet || c.orphaned(&c.told, pod) && ds.Namespace == pod.Namespace)
	}):
		c.Brokef(Successor, "%s is to be deleted, and on the read no DaemonSet would replace it on %s", pod, node.Name)
	}
	if drains(h.Mode) {
		c.readShowsDrained(command, r, node, h.Rules, l)
	}
}

func (c *Checker) readShowsDrained(command *event.Command, r *event.Rollout, node *event.Node, rules event.Rules, l look) {
	if !l.node.Marks.Cordoned {
		c.Brokef(DrainedFirst, "%s of %s is decided, and on the read %s was not cordoned", command.Action, command.Object, node.Name)
	}
	if l.sinceCordon < settleTime {
		c.Brokef(DrainedFirst, "%s was read %v after its cordon, when a binding can still land", node.Name, l.sinceCordon)
	}
	strict := rules >= event.KubeletRules
	if volume := c.leftVolume(r, l); strict && volume != "" {
		c.Brokef(DrainedFirst, "%s of %s is decided, and on the read %s still had %s in use", command.Action, command.Object, node.Name, volume)
	}
	for _, met := range l.pods {
		// A pod that has run to its end since is known to be out of the way, unless it has a volume to unmount.
		now := c.told.pods.get(met.UID)
		ended := met.Finished || now != nil && now.Finished
		if ended && (!strict || now != nil && !now.Terminating && len(met.VolumeClaims) == 0) {
			continue
		}
		if c.drainCovers(r, met) || strict && c.ownPodMayLeave(r, met) && c.hasFreeNode(node) {
			c.Brokef(DrainedFirst, "%s of %s is decided, and on the read %s still had %s", command.Action, command.Object, node.Name, met)
		}
	}
	c.order(command.ID).drained = &drained{rollout: r, readAt: l.podsAt, strict: strict}
}

// drained is the ground for a deletion or a step that needs an empty node.
type drained struct {
	rollout *event.Rollout
	readAt  time.Duration
	// strict is unset for a claim of the first release, to which a pod that had ended was gone.
	strict bool
}

// nodeIsStillDrained judges a deletion or a step as it lands. Only someone else can have spoiled the node since the read.
func (c *Checker) nodeIsStillDrained(by *Request) {
	ground, node := by.order.drained, c.truth.nodes.get(by.command.Node.UID)
	if ground == nil || node == nil || c.history(node.UID).meddledAt > ground.readAt-settleTime {
		return
	}
	if !node.Marks.Cordoned {
		c.Brokef(DrainedFirst, "%s of %s landed after rollbook had uncordoned %s", by.command.Action, by.command.Object, node.Name)
	}
	for _, pod := range c.truth.presentOn(node.Name) {
		if c.drainCovers(ground.rollout, pod) && !pod.IgnoresCordon && (ground.strict || !pod.Finished) {
			c.Brokef(DrainedFirst, "%s of %s landed while %s ran on %s", by.command.Action, by.command.Object, pod, node.Name)
		}
	}
}

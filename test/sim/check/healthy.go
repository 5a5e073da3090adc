package check

import (
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// releaseIsVerified judges a patch in which a rollout lets go of a node that it changed.
func (c *Checker) releaseIsVerified(node *event.Node, patch *event.Patch) {
	if patch.From.Claim == nil {
		return
	}
	var stay []event.Holder
	if to := patch.To.Claim; to != nil {
		stay = slices.Concat(to.Holders, to.Abandoned)
	}
	if len(patch.From.Claim.Abandoned) > 0 && patch.From.Cordoned && !patch.To.Cordoned {
		c.Brokef(HealthyFirst, "the abandoned node %s is uncordoned", node.Name)
	}
	for _, h := range patch.From.Claim.Holders {
		if h.State != event.StateChanged && len(h.Replacing) == 0 && h.Step == nil || slices.ContainsFunc(stay, func(o event.Holder) bool { return o.UID == h.UID }) {
			continue
		}
		r := c.told.rollouts.get(h.UID)
		switch {
		case !patch.From.Cordoned && (h.Slotless || r == nil || r.Deleting && h.State == event.StateFailed):
			// The node is in service already, and not by rollbook's doing.
		case r == nil:
			c.Brokef(HealthyFirst, "%s is released for the deleted rollout %s, which nobody has verified", node.Name, h.Rollout)
		default:
			if flaw := c.flaw(r, node, h); flaw != "" {
				c.Brokef(HealthyFirst, "%s releases %s, though %s", r.Name, node.Name, flaw)
			}
		}
	}
}

// flaw returns what is known to be wrong with a changed node.
func (c *Checker) flaw(r *event.Rollout, node *event.Node, h event.Holder) string {
	if !node.Ready {
		return "it is NotReady"
	}
	if ds := c.unserved(&c.told, r, node); ds != nil {
		return "it has no Ready pod of " + ds.String()
	}
	if r.Spec.Version != nil {
		if flaw := c.versionFlaw(r, node); flaw != "" {
			return flaw
		}
	}
	if run := c.history(node.UID).validated[r.Name]; r.Spec.ValidationJob != "" && (run == nil || !run.Succeeded) {
		return "no validation Job has succeeded since it was changed"
	}
	for _, old := range h.Replacing {
		if pod := c.told.pods.get(old.Pod); pod != nil && pod.Finished && pod.Terminating && h.Rules >= event.KubeletRules {
			return "the old pod " + pod.String() + " has ended, but is still there"
		}
	}
	validated := r.Spec.Validation == nil
	for _, pod := range c.told.podsOn(node.Name) {
		ds := c.told.daemonSets.get(pod.DaemonSet)
		ours := groupOf(r, ds) >= 0 && serving(pod)
		switch {
		case slices.ContainsFunc(h.Replacing, func(old event.Replacement) bool { return old.Pod == pod.UID }):
			return "the old pod " + pod.String() + " is still there"
		case validates(r, pod) && !serving(pod):
			return "the validator " + pod.String() + " is not Ready"
		case validates(r, pod) && c.history(node.UID).vouched[pod.UID] == pod.ReadyAt:
			return "the validator " + pod.String() + " has been Ready since before the upgrade"
		case (ours || validates(r, pod)) && c.readyFor(pod) < r.Spec.MinReady:
			return pod.String() + " has not been Ready for minReady"
		}
		validated = validated || validates(r, pod)
	}
	if !validated {
		return "it has no validator"
	}
	return ""
}

// readyFor allows for drift only if the clock was set meanwhile.
func (c *Checker) readyFor(pod *event.Pod) time.Duration {
	since := c.readyAt[spell{pod.UID, pod.ReadyAt}]
	if c.clockSetAt > since {
		since -= drift
	}
	return c.now() - since
}

// spell is a pod's time of being Ready, as its status names it.
type spell struct {
	pod     event.UID
	readyAt int64
}

// noteValidators records which validators were truly Ready, and known to be, as a deletion was decided.
func (c *Checker) noteValidators(command *event.Command) {
	r := c.told.rollouts.get(command.Holder)
	if r == nil || r.Spec.Validation == nil {
		return
	}
	h := c.history(command.Node.UID)
	h.vouched = map[event.UID]int64{}
	for _, pod := range c.told.podsOn(command.Node.Name) {
		if validates(r, pod) && pod.Ready {
			h.vouched[pod.UID] = pod.ReadyAt
		}
	}
}

// deletion is one that was sent.
type deletion struct{ rollout, pod event.UID }

// deletedPodsAreGone holds a node's return to service against the deletions that were really sent, whatever its claim lists.
func (c *Checker) deletedPodsAreGone(before, after *event.Node) {
	h := c.history(after.UID)
	if before.Marks.Cordoned && !after.Marks.Cordoned {
		for _, d := range h.deleted {
			if pod := c.truth.pods.get(d.pod); pod != nil && !pod.Finished {
				c.Brokef(HealthyFirst, "%s is uncordoned while %s, whose deletion was sent, still runs", after.Name, pod)
			}
		}
	}
	// A deletion on a node that someone else has taken back can be neither finished nor undone.
	h.deleted = slices.DeleteFunc(h.deleted, func(d deletion) bool {
		return after.Marks.Claim == nil || !before.Marks.Cordoned && holder(after.Marks, d.rollout) == nil
	})
	if after.Marks.Claim == nil {
		h.vouched = nil
	}
}

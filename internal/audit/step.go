package audit

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// maxLiveReadAge is how long a live read permits a step.
const maxLiveReadAge = 5 * time.Second

// liveRead is a rollout's last live read of a node.
type liveRead struct {
	*event.LiveRead
	id, claim event.ID
	// issued is the sequence of its command, and at is the time of its result.
	issued uint64
	at     event.Time
	// usedFor are the pods and Jobs whose deletion or resumption it has already permitted.
	usedFor []event.UID
}

// checkStep checks the deletion of a pod or the resumption of a Job.
func (l *commandLog) checkStep(n *node, c *event.Command) {
	s, h := l.aboutCommand(c.Rollout, c), n.Marks.Claim.Holder(c.Holder)
	if h == nil || l.rolloutOf(h) == nil {
		s.violation(Once, "%s of %s was ordered on a node that the rollout did not hold", c.Action, c.Object)
		return
	}
	r, read := l.rolloutOf(h), n.attempt(h.UID).liveRead
	if read != nil && read.id != c.Confirmation {
		read = nil
	}
	s.check(Once, l.mayRepeat(c, h, read))
	if c.Action == event.ResumeJob && h.Validation != nil && h.Validation.Job == c.Object.UID {
		return
	}
	if read != nil {
		read.usedFor = append(read.usedFor, c.Object.UID)
	}
	s.checkBeforeStep(r, n, h, read)
	if c.Action == event.DeletePod {
		s.check(Successor, l.lacksSuccessor(r, n, c.Object, read))
	}
}

// checkBeforeStep checks the conditions that every destructive step must meet.
func (s subject) checkBeforeStep(r *rollout, n *node, h *event.Holder, read *liveRead) {
	if drains(h.Mode) {
		s.check(DrainedFirst, drainCheck{s.drainOf(r, s.rulesOf(h)), n}.problem(read))
	}
	if r.Spec.Version != nil && s.rulesOf(h) >= event.KubeletRules {
		s.checkBaseline(n, h)
	}
	if r.goesFirst(n) {
		s.check(Quorum, s.otherControlPlane(n, s.isDown))
	}
}

// mayRepeat returns a problem if a step could run twice, or affect the wrong object.
func (c *cluster) mayRepeat(cmd *event.Command, h *event.Holder, read *liveRead) string {
	uid := cmd.Object.UID
	switch p, job := c.pods[uid], c.jobs[uid]; {
	case uid == "":
		return fmt.Sprintf("%s of %s has no UID to guard it", cmd.Action, cmd.Object)
	case read != nil && slices.Contains(read.usedFor, uid):
		return fmt.Sprintf("%s of %s was ordered twice on one live read", cmd.Action, cmd.Object)
	case cmd.Action == event.ResumeJob:
		return cmp.Or(when(job != nil && !job.Unstarted, "Job "+cmd.Object.String()+" was resumed after it had run"),
			when(!hasRun(h, cmd.Object.Name), "Job "+cmd.Object.String()+" was resumed before the claim recorded it"))
	case p != nil && p.deleted:
		return "pod " + cmd.Object.String() + " was deleted again"
	case !replaces(h, uid):
		return "pod " + cmd.Object.String() + " was deleted before the claim listed it"
	}
	return ""
}

func replaces(h *event.Holder, pod event.UID) bool {
	return slices.ContainsFunc(h.Replacing, func(r event.Replacement) bool { return r.Pod == pod })
}

func (c *cluster) lacksSuccessor(r *rollout, n *node, deleted event.Ref, read *liveRead) string {
	if read == nil {
		return "pod " + deleted.String() + " was deleted with no live read of its DaemonSet"
	}
	var owner *selectedSet
	if p := c.pods[deleted.UID]; p != nil {
		owner = r.ownerOf(p)
	}
	for _, s := range r.selectedSets() {
		places := slices.ContainsFunc(read.DaemonSets, func(d event.LiveDaemonSet) bool { return d.UID == s.UID && d.Places })
		if places && s.WouldSchedule(n.Node) && s.Namespace == deleted.Namespace && (owner == nil || owner.UID == s.UID) {
			return ""
		}
	}
	return "pod " + deleted.String() + " was deleted though no selected DaemonSet selected and tolerated the node"
}

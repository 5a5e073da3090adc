package audit

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// readingLife is how long a live read vouches for a node.
const readingLife = 5 * time.Second

// reading is a rollout's last live read of a node.
type reading struct {
	*event.LiveRead
	id, claim event.ID
	// issued is the sequence of its command, and at the time of its answer.
	issued uint64
	at     event.Time
	// spent are the objects of the steps that it has permitted.
	spent []event.UID
}

// judgeStep judges the deletion of a pod, or the resumption of a Job.
func (a *Auditor) judgeStep(n *node, c *event.Command) {
	s, h := a.aboutCommand(c.Rollout, c), n.Marks.Claim.Holder(c.Holder)
	if h == nil || a.holding(h) == nil {
		s.broke(Once, "%s of %s was ordered on a node that the rollout did not hold", c.Action, c.Object)
		return
	}
	r, read := a.holding(h), n.hold(h.UID).reading
	if read != nil && read.id != c.Confirmation {
		read = nil
	}
	s.check(Once, a.repeated(c, h, read))
	if c.Action == event.ResumeJob && h.Validation != nil && h.Validation.Job == c.Object.UID {
		return
	}
	if read != nil {
		read.spent = append(read.spent, c.Object.UID)
	}
	s.judgeReadiness(r, n, h, read)
	if c.Action == event.DeletePod {
		s.check(Successor, a.lacksSuccessor(r, n, c.Object, read))
	}
}

// judgeReadiness checks what every destructive step needs.
func (s subject) judgeReadiness(r *rollout, n *node, h *event.Holder, read *reading) {
	if drains(h.Mode) {
		s.check(DrainedFirst, s.undrained(r, n, s.rulesOf(h), read))
	}
	if r.Spec.Version != nil && s.rulesOf(h) >= event.KubeletRules {
		s.judgeBaseline(n, h)
	}
	if r.goesFirst(n) {
		s.check(Quorum, s.otherControlPlane(n, s.isDown))
	}
}

// repeated says how a step could run twice, or hit what it was not meant for.
func (a *Auditor) repeated(c *event.Command, h *event.Holder, read *reading) string {
	uid := c.Object.UID
	switch p, job := a.pods[uid], a.jobs[uid]; {
	case uid == "":
		return fmt.Sprintf("%s of %s has no UID to guard it", c.Action, c.Object)
	case read != nil && slices.Contains(read.spent, uid):
		return fmt.Sprintf("%s of %s was ordered twice on one live read", c.Action, c.Object)
	case c.Action == event.ResumeJob:
		return cmp.Or(when(job != nil && !job.Unstarted, "Job "+c.Object.String()+" was resumed after it had run"),
			when(!hasRun(h, c.Object.Name), "Job "+c.Object.String()+" was resumed before the claim recorded it"))
	case p != nil && p.deleted:
		return "pod " + c.Object.String() + " was deleted again"
	case !replaces(h, uid):
		return "pod " + c.Object.String() + " was deleted before the claim listed it"
	}
	return ""
}

func replaces(h *event.Holder, pod event.UID) bool {
	return slices.ContainsFunc(h.Replacing, func(r event.Replacement) bool { return r.Pod == pod })
}

func (a *Auditor) lacksSuccessor(r *rollout, n *node, deleted event.Ref, read *reading) string {
	if read == nil {
		return "pod " + deleted.String() + " was deleted with no live read of its DaemonSet"
	}
	var owner *set
	if p := a.pods[deleted.UID]; p != nil {
		owner = a.ownerOf(r, p)
	}
	for _, s := range a.selected(r) {
		places := slices.ContainsFunc(read.DaemonSets, func(d event.LiveDaemonSet) bool { return d.UID == s.UID && d.Places })
		if places && s.Places(n.Node) && s.Namespace == deleted.Namespace && (owner == nil || owner.UID == s.UID) {
			return ""
		}
	}
	return "pod " + deleted.String() + " was deleted though no selected DaemonSet selected and tolerated the node"
}

package job

import (
	"cmp"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// KeptFor is how long a node's last Job is kept after it has ended, so that its log can be read.
const KeptFor = time.Hour

// Cleanup returns the commands that delete a node's Jobs which neither its claim nor a row needs.
// next is when a Job that is kept for its log is due, or 0. The node may be gone.
func Cleanup(s *state.State, name string) (deletions []*event.Command, next event.Steady) {
	n := s.Node(name)
	for _, j := range s.JobsOn(name) {
		sameNode := n != nil && n.UID == j.Node.UID
		if j.Deleting || sameNode && isNeeded(s, j, n.Marks.Claim) {
			continue
		}
		if deletion, issued := deletionOf(s, j); issued {
			deletions = append(deletions, deletion.Command)
		} else if left := timeToKeep(s, j); left > 0 && sameNode {
			due := s.Steady.Add(left)
			next = min(cmp.Or(next, due), due)
		} else {
			deletions = append(deletions, &event.Command{Action: event.DeleteJob, Rollout: j.Rollout.Name, Node: j.Node, Object: j.Ref})
		}
	}
	return deletions, next
}

func deletionOf(s *state.State, j *event.Job) (state.IssuedCommand, bool) {
	return s.CommandFor(j.Node.Name, event.Purpose{Action: event.DeleteJob, Object: j.UID})
}

// isNeeded reports whether the Job must stay. The claim may be nil.
func isNeeded(s *state.State, j *event.Job, c *event.Claim) bool {
	if j.Prepares {
		row := s.Progress.Get(j.Rollout.Name, j.Node.Name)
		return row != nil && row.Preparation != nil && belongsTo(j, row.Preparation.Task)
	}
	superseded := false
	for _, h := range c.AllHolders() {
		if NeededBy(h, j) {
			return true
		}
		superseded = superseded || h.Rollout == j.Rollout.Name && h.State != event.StateClaimed
	}
	// Someone who removes a claim has not asked for an upgrade to be killed halfway.
	return !superseded && j.Active() && !j.ForHook
}

// NeededBy reports whether the Job belongs to an unfinished task of one of a claim's holders.
func NeededBy(h event.Holder, j *event.Job) bool {
	return h.Step != nil && !h.Step.Task.Done && belongsTo(j, h.Step.Task) ||
		h.Validation != nil && !h.Validation.Done && belongsTo(j, *h.Validation) ||
		slices.ContainsFunc(h.HookTasks(), func(task event.NodeTask) bool { return belongsTo(j, task) })
}

// hasEnded reports whether nothing of the Job is running, or will run again.
func hasEnded(s *state.State, j *event.Job) bool { return j.Ended != 0 && !hasRunningPod(s, j) }

// timeToKeep returns how much longer a Job is kept for its log. It is 0 or less for a Job that is not kept.
func timeToKeep(s *state.State, j *event.Job) time.Duration {
	rollout := s.Rollout(j.Rollout.Name)
	rolloutGone := rollout == nil || rollout.UID != j.Rollout.UID || rollout.Deleting
	hasNewer := slices.ContainsFunc(s.JobsOn(j.Node.Name), func(other *event.Job) bool {
		// An after follows both a step and a failed before, and must not take their logs away.
		replaces := other.ForHook == j.ForHook && (!j.ForHook || !j.Failed || other.Failed)
		return replaces && !other.Deleting && (other.Ended == 0 || other.Ended > j.Ended)
	})
	age := time.Duration(s.Time-j.Ended) * time.Millisecond
	// With a clock that is days behind the API server's, the Job would otherwise be kept for days.
	if !hasEnded(s, j) || hasNewer || rolloutGone || age < -KeptFor {
		return 0
	}
	return KeptFor - age
}

// AwaitRemoval names a Job that has not ended, and so must be gone with its pods before the node is released.
// It takes an unfinished step out of the claim, so that [Cleanup] deletes its Job.
// It looks at the rollout's own Jobs, and at those for which adopted returns true. adopted may be nil.
func AwaitRemoval(v *node.View, d *node.Desired, adopted func(*event.Job) bool) event.Reason {
	for _, j := range v.State.JobsOn(v.Node.Name) {
		own := j.Rollout.UID == v.Rollout.UID || adopted != nil && adopted(j)
		if !own || j.Node.UID != v.Node.UID || hasEnded(v.State, j) {
			continue
		}
		// The claim has kept a failed step, and so its Job, in case of a retry. None will come now.
		if step := d.Holder.Step; step != nil && !step.Task.Done {
			d.Holder.Step = nil
		}
		if deletion, issued := deletionOf(v.State, j); issued && !j.Deleting {
			return cmp.Or(node.Refusal(deletion), event.RemovingJob.About(j.Ref))
		}
		return event.RemovingJob.About(j.Ref)
	}
	return podWithoutJob(v)
}

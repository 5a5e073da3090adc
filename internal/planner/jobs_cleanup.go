package planner

import (
	"cmp"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// JobKeptFor is how long a node's last Job is kept after it has ended, so that its log can be read.
const JobKeptFor = time.Hour

// hasEnded reports whether nothing of the Job runs, or will again.
func hasEnded(s *state.State, job *event.Job) bool {
	return job.Ended != 0 && !slices.ContainsFunc(s.PodsOn(job.Node.Name), func(p *event.Pod) bool { return p.Job == job.UID && !p.Finished })
}

// keptFor returns how much longer a Job is kept for its log. It is 0 or less for one that is not.
func keptFor(s *state.State, job *event.Job) time.Duration {
	rollout := s.Rollout(job.Rollout.Name)
	followed := slices.ContainsFunc(s.JobsOn(job.Node.Name), func(other *event.Job) bool {
		return !other.Deleting && (other.Ended == 0 || other.Ended > job.Ended)
	})
	// With a clock that is days behind the API server's, the Job would be kept for days.
	age := time.Duration(s.Time-job.Ended) * time.Millisecond
	if !hasEnded(s, job) || followed || age < -JobKeptFor || rollout == nil || rollout.UID != job.Rollout.UID || rollout.Deleting {
		return 0
	}
	return JobKeptFor - age
}

// leftoverJob names a Job that has not ended, and so must be gone, pods and all, before the node is released.
func (v *visit) leftoverJob() event.Reason {
	for _, job := range v.s.JobsOn(v.node.Name) {
		// The Job of an adopted step was made for a rollout that is gone.
		own := job.Rollout.UID == v.sc.UID || v.sc.Spec.Version != nil && !slices.ContainsFunc(v.sharers(), func(h event.Holder) bool { return calls(h, job) })
		if own && job.Node.UID == v.node.UID && !hasEnded(v.s, job) {
			// The claim keeps a failed step's Job until it is known that no retry will come.
			if step := v.lastStep(); step != nil && !step.Task.Done {
				v.holder.Step = nil
			}
			if order, asked := v.s.CommandFor(v.node.Name, event.Purpose{Action: event.DeleteJob, Object: job.UID}); asked && !job.Deleting {
				return cmp.Or(refusalOf(order), about(event.RemovingJob, job.Ref))
			}
			return about(event.RemovingJob, job.Ref)
		}
	}
	return v.strayPod()
}

// sweepJobs returns the deletions of a node's Jobs that its claim does not call for.
func (d *pass) sweepJobs(name string, node *event.Node) (deletions []*event.Command) {
	for _, job := range d.s.JobsOn(name) {
		if job.Deleting || node != nil && node.UID == job.Node.UID && calledFor(job, node.Marks.Claim) {
			continue
		}
		if order, asked := d.s.CommandFor(name, event.Purpose{Action: event.DeleteJob, Object: job.UID}); asked {
			deletions = append(deletions, order.Command)
		} else if left := keptFor(d.s, job); left > 0 && node != nil && node.UID == job.Node.UID {
			d.wakeAt(name, d.s.Steady.Add(left))
		} else {
			deletions = append(deletions, &event.Command{Action: event.DeleteJob, Rollout: job.Rollout.Name, Node: job.Node, Object: job.Ref})
		}
	}
	return deletions
}

func calls(h event.Holder, job *event.Job) bool {
	return h.Step != nil && !h.Step.Task.Done && serves(job, h.Step.Task) || h.Validation != nil && !h.Validation.Done && serves(job, *h.Validation)
}

// sharers returns the other holders of the node's claim, abandoned ones included.
func (v *visit) sharers() []event.Holder {
	return slices.DeleteFunc(v.node.Marks.Claim.AllHolders(), func(h event.Holder) bool { return h.UID == v.sc.UID })
}

func calledFor(job *event.Job, claim *event.Claim) bool {
	superseded := false
	for _, h := range claim.AllHolders() {
		if calls(h, job) {
			return true
		}
		superseded = superseded || h.Rollout == job.Rollout.Name && h.State != event.StateClaimed
	}
	// Someone who removes a claim has not asked for an upgrade to be killed halfway.
	return !superseded && !job.Unstarted && !job.Succeeded && !job.Failed
}

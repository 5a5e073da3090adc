package run

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// SetTarget gives the rollout its target, and works out what keeps it from acting on that.
func (r *Tracker) SetTarget(s *state.State, target node.Target) {
	if r.Invalid != "" {
		r.Fault = event.Reason{Code: event.InvalidSpec, Detail: r.Invalid}
		r.Unknown = r.Fault
		return
	}
	r.Target = target
	defer r.forgetBeforeFailures()
	r.Unknown, r.Fault = r.Target.Unknown, cmp.Or(cmp.Or(r.Target.Faults...), r.missingPermission(s))
	if kind := target.Needs; kind != "" {
		r.requireSynced(s, kind)
		r.Fault = cmp.Or(r.Fault, event.When(s.View(kind).NotServed, event.Reason{Code: event.KindNotServed, Via: string(kind)}))
	}
	if r.Spec.JobsDigest() != "" {
		r.requireSynced(s, event.Jobs)
		jobCheck, issued := r.JobCheck(s)
		r.Unchecked = !issued || jobCheck.Open()
		if refusal := node.Refusal(jobCheck); issued && refusal != event.NoReason {
			r.Fault = cmp.Or(r.Fault, event.Reason{Code: event.JobRefused, Detail: refusal.Detail})
		}
	}
	if r.Spec.References != "" {
		check, issued := r.ReferenceCheck(s)
		r.Unchecked = r.Unchecked || !issued || check.Open()
		if issued && check.Result != nil && check.Result.Outcome == event.Denied {
			r.Fault = cmp.Or(r.Fault, event.Reason{Code: event.MissingReference, Detail: check.Result.Detail})
		}
	}
	if only := r.Spec.Drain.Only; only != nil && len(only.ClaimDrivers) > 0 {
		r.requireSynced(s, event.ResourceClaims)
	}
	// The informer lists the pods again when a rollout names a new annotation.
	if wait := r.Spec.WaitFor; wait != nil && !event.CoversAnnotations(s.View(event.Pods).Annotations, wait.Annotations) {
		r.Unknown = event.Reason{Code: event.NotSynced, Via: string(event.Pods)}
	}
}

// HasUsedTarget reports whether the rollout needs a new target for each run, and the run for its present one has ended.
func (r *Tracker) HasUsedTarget(s *state.State) bool {
	last := s.LastRun(r.Name)
	return r.Target.RunPrefix != "" && r.HasTarget() && last != nil && last.Outcome != "" && last.Target.Name == r.Target.Name
}

// RenewTarget replaces a target that has been used.
func (r *Tracker) RenewTarget(s *state.State) {
	r.Target.Name = r.Target.NameForNextRun(s, r.Ref)
	r.Target.Digest, r.layout = r.Target.Name, nil
	r.forgetBeforeFailures()
}

// requireSynced makes the rollout wait for a kind of object that other rollouts can do without.
func (r *Tracker) requireSynced(s *state.State, kind event.Kind) {
	if view := s.View(kind); !view.Synced {
		r.Unknown = event.Reason{Code: event.NotSynced, Via: string(kind)}
		r.Fault = cmp.Or(r.Fault, Forbidden(view))
	}
}

// Forbidden returns MissingPermission if rollbook may not list or watch the kind.
func Forbidden(view event.View) event.Reason {
	return event.When(view.Forbidden, event.LacksPermission(event.ListAndWatch(view.Kind)))
}

// missingPermission names the first resource on which the rollout needs a verb that rollbook does not have.
func (r *Tracker) missingPermission(s *state.State) event.Reason {
	var missing event.Permission
	for _, right := range s.Missing {
		needed := r.Policy.Claims
		if right == event.RightToEvict {
			needed = r.Policy.Evicts || r.Spec.Validation != nil
		}
		if needed && (missing.Resource == "" || missing.Resource == right.Resource) {
			missing.Resource, missing.Verbs = right.Resource, append(missing.Verbs, right.Verb)
		}
	}
	return event.When(missing.Resource != "", event.LacksPermission(missing))
}

// JobCheck returns the command that has the API server check the rollout's Job templates, if one was issued for them as they are now.
func (r *Tracker) JobCheck(s *state.State) (state.IssuedCommand, bool) {
	jobCheck, issued := s.CommandFor("", event.Purpose{Action: event.CheckJobs, Object: r.UID})
	return jobCheck, issued && jobCheck.Command.Job.Template == r.Spec.JobsDigest()
}

// ReferenceCheck returns the command that looks for the credentials and kinds that the rollout names, if one was issued for those that it names now.
func (r *Tracker) ReferenceCheck(s *state.State) (state.IssuedCommand, bool) {
	check, issued := s.CommandFor("", event.Purpose{Action: event.CheckReferences, Object: r.UID})
	return check, issued && check.Command.References == r.Spec.References
}

package event

import (
	"slices"
	"strings"
)

// Job is the fact that one of rollbook's Jobs was seen.
type Job struct {
	Ref  `cbor:"1,keyasint"`
	Node Ref `cbor:"2,keyasint,omitzero" json:"node,omitzero"`
	// Rollout is the rollout that the Job was created for.
	Rollout Ref `cbor:"3,keyasint,omitzero" json:"rollout,omitzero"`
	// Unstarted is set if the Job has been suspended ever since it was created.
	Unstarted bool `cbor:"4,keyasint,omitzero" json:"unstarted,omitzero"`
	Succeeded bool `cbor:"5,keyasint,omitzero" json:"succeeded,omitzero"`
	// Failed is also set if someone suspended the Job after it started, because resuming it would run it a second time.
	Failed   bool   `cbor:"6,keyasint,omitzero" json:"failed,omitzero"`
	Deleting bool   `cbor:"7,keyasint,omitzero" json:"deleting,omitzero"`
	Problem  string `cbor:"8,keyasint,omitzero" json:"problem,omitzero"`
	// Ended is when Kubernetes marked the Job complete or failed.
	Ended Time `cbor:"9,keyasint,omitzero" json:"ended,omitzero"`
	// Prepares is set on the Job of a rollout's prepare.job.
	Prepares bool `cbor:"10,keyasint,omitzero" json:"prepares,omitzero"`
	// ForHook is set on the Job of a hook. If Anywhere is set too, the scheduler places its pod, which need not be on Node.
	ForHook  bool `cbor:"11,keyasint,omitzero" json:"forHook,omitzero"`
	Anywhere bool `cbor:"12,keyasint,omitzero" json:"anywhere,omitzero"`
}

// Kind implements Object.
func (*Job) Kind() Kind { return Jobs }

// Active reports whether the Job has been resumed, and has neither succeeded nor failed yet.
func (j *Job) Active() bool { return !j.Unstarted && !j.Succeeded && !j.Failed }

// JobRequest says which Job to create.
type JobRequest struct {
	// Template is the hash that the rollout's pod template must still have. For CheckJobs it is Spec.JobsDigest.
	Template string `cbor:"1,keyasint,omitzero" json:"template,omitzero"`
	// Validation selects validation.job instead of nodeVersion.job.
	Validation bool   `cbor:"2,keyasint,omitzero" json:"validation,omitzero"`
	Version    string `cbor:"3,keyasint,omitzero" json:"version,omitzero"`
	First      bool   `cbor:"4,keyasint,omitzero" json:"first,omitzero"`
	// Prepare selects prepare.job.
	Prepare bool `cbor:"5,keyasint,omitzero" json:"prepare,omitzero"`
	// Hook, if it has a name, selects the Job of a hook.
	Hook HookCall `cbor:"6,keyasint,omitzero" json:"hook,omitzero"`
}

// JobTemplate returns the hash of the template that a request selects, or nothing if the rollout has no such Job.
func (s *Spec) JobTemplate(r JobRequest) string {
	switch {
	case r.Hook.Name != "":
		return s.Hook(r.Hook.Name).Action(r.Hook.Stage).Job
	case r.Prepare:
		return s.PrepareJob()
	case r.Validation:
		return s.ValidationJob
	case s.Version != nil:
		return s.Version.Job
	}
	return ""
}

// JobsDigest returns a string that changes whenever the rollout's Jobs would. It is empty if the rollout has no Jobs.
func (s *Spec) JobsDigest() string {
	jobs := s.JobRequests()
	if len(jobs) == 0 {
		return ""
	}
	var step, version string
	if s.Version != nil {
		step, version = s.Version.Job, s.Version.Version
	}
	parts := []string{step, s.ValidationJob, version}
	for _, r := range jobs {
		if r.Prepare || r.Hook.Name != "" {
			parts = append(parts, s.JobTemplate(r))
		}
	}
	return strings.Join(parts, "/")
}

// JobRequests returns a request for each Job that the rollout has.
func (s *Spec) JobRequests() []JobRequest {
	all := []JobRequest{{}, {Validation: true}, {Prepare: true}}
	for _, h := range s.Hooks {
		all = append(all, JobRequest{Hook: HookCall{Name: h.Name, Stage: Before}}, JobRequest{Hook: HookCall{Name: h.Name, Stage: After}})
	}
	return slices.DeleteFunc(all, func(r JobRequest) bool { return s.JobTemplate(r) == "" })
}

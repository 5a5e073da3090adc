package event

import (
	"encoding/json"
	"time"
)

// VersionSpec is a rollout's nodeVersion, with every default filled in.
type VersionSpec struct {
	// Version comes from the spec or from the rollout's annotation.
	Version string `cbor:"1,keyasint,omitzero" json:"version,omitzero"`
	// Problem says why there is no version to move to.
	Problem   string `cbor:"2,keyasint,omitzero" json:"problem,omitzero"`
	Verify    Verify `cbor:"3,keyasint,omitzero" json:"verify,omitzero"`
	AllowSkew bool   `cbor:"4,keyasint,omitzero" json:"allowSkew,omitzero"`
	// Job is the hash of the Job's pod template, or empty if an agent does the step.
	Job         string        `cbor:"5,keyasint,omitzero" json:"job,omitzero"`
	RetryAfter  time.Duration `cbor:"6,keyasint,omitzero" json:"retryAfter,omitzero"`
	MaxAttempts int           `cbor:"7,keyasint,omitzero" json:"maxAttempts,omitzero"`
}

// Verify is what shows that a node's step has worked.
type Verify string

// The ways to verify.
const (
	ByKubelet Verify = "Kubelet"
	ByReboot  Verify = "Reboot"
	ByStep    Verify = "Step"
)

// Agent is the handshake with an agent on the node.
type Agent struct {
	// To is the version that rollbook asks for.
	To string `cbor:"1,keyasint,omitzero" json:"to,omitzero"`
	// Status and Release are the agent's answer.
	Status  AgentStatus `cbor:"2,keyasint,omitzero" json:"status,omitzero"`
	Release string      `cbor:"3,keyasint,omitzero" json:"release,omitzero"`
}

// AgentStatus is the agent's word on the step.
type AgentStatus string

// What an agent can say. Anything else reads as in progress.
const (
	AgentInProgress AgentStatus = "in-progress"
	AgentDone       AgentStatus = "done"
	AgentFailed     AgentStatus = "failed"
)

// Installed is the annotation that holds the version each rollout has brought
// a node to: a JSON object by the rollout's name.
type Installed string

func (i Installed) versions() map[string]string {
	var byRollout map[string]string
	if json.Unmarshal([]byte(i), &byRollout) != nil || byRollout == nil {
		return map[string]string{}
	}
	return byRollout
}

// Of returns a rollout's version, or nothing.
func (i Installed) Of(rollout string) string { return i.versions()[rollout] }

// Readable reports whether rollbook can have written i.
func (i Installed) Readable() bool { return len(i.versions()) > 0 }

// With returns i with the rollout's version set.
func (i Installed) With(rollout, version string) Installed {
	byRollout := i.versions()
	byRollout[rollout] = version
	// A map of strings always encodes, and with sorted keys.
	text, _ := json.Marshal(byRollout)
	return Installed(text)
}

// NodeTask is one Job that a claim calls for, or one instruction to an agent.
//
// A Job is created suspended, its UID is written here, and only then is it
// resumed. So without a UID it has never run and may be created again, and with
// one it is never created again.
type NodeTask struct {
	ID ID `cbor:"1,keyasint,omitzero" json:"id,omitzero"`
	// Template is the hash of the pod template, or empty for an agent.
	Template string `cbor:"2,keyasint,omitzero" json:"template,omitzero"`
	Job      UID    `cbor:"3,keyasint,omitzero" json:"job,omitzero"`
	// Done is set once it is known to have worked, so that the Job can go.
	Done bool `cbor:"4,keyasint,omitzero" json:"done,omitzero"`
}

// JobName returns the name of the errand's Job.
func (e NodeTask) JobName() string { return "rollbook-" + string(e.ID) }

// Step is one attempt at changing a node's version.
type Step struct {
	Task    NodeTask `cbor:"1,keyasint,omitzero" json:"errand,omitzero"`
	Version string   `cbor:"2,keyasint,omitzero" json:"version,omitzero"`
	Verify  Verify   `cbor:"3,keyasint,omitzero" json:"verify,omitzero"`
	// Attempt counts from 1 for each version and each request.
	Attempt int `cbor:"4,keyasint,omitzero" json:"attempt,omitzero"`
	// BootID is the node's from before the step.
	BootID string `cbor:"5,keyasint,omitzero" json:"bootID,omitzero"`
	// First is set if no control-plane node had the version.
	First bool `cbor:"6,keyasint,omitzero" json:"first,omitzero"`
	// Failed is set once the attempt has been called failed. It may still turn out to have worked.
	Failed bool `cbor:"7,keyasint,omitzero" json:"spent,omitzero"`
	// ReportedFailure is set if the step itself said that it failed. No later reboot makes up for that.
	ReportedFailure bool `cbor:"8,keyasint,omitzero" json:"botched,omitzero"`
	// Forced is set if the node had the version already, so that having it says nothing of this step.
	Forced bool `cbor:"9,keyasint,omitzero" json:"forced,omitzero"`
	// AgentBusy is set if the agent was at work on an earlier instruction. Writing this one has cleared its status annotation.
	AgentBusy bool `cbor:"10,keyasint,omitzero" json:"agentBusy,omitzero"`
}

// Job is the fact that one of rollbook's Jobs was seen.
type Job struct {
	Ref  `cbor:"1,keyasint"`
	Node Ref `cbor:"2,keyasint,omitzero" json:"node,omitzero"`
	// Rollout is the one that the Job was made for.
	Rollout Ref `cbor:"3,keyasint,omitzero" json:"rollout,omitzero"`
	// Unstarted is set while the Job is suspended as it was created.
	Unstarted bool `cbor:"4,keyasint,omitzero" json:"unstarted,omitzero"`
	Succeeded bool `cbor:"5,keyasint,omitzero" json:"succeeded,omitzero"`
	// Failed is also set on a Job that someone suspended after its start: resuming it would run the step again.
	Failed   bool   `cbor:"6,keyasint,omitzero" json:"failed,omitzero"`
	Deleting bool   `cbor:"7,keyasint,omitzero" json:"deleting,omitzero"`
	Problem  string `cbor:"8,keyasint,omitzero" json:"problem,omitzero"`
	// Ended is when Kubernetes called the Job complete or failed.
	Ended Time `cbor:"9,keyasint,omitzero" json:"ended,omitzero"`
}

// Kind implements Object.
func (*Job) Kind() Kind { return Jobs }

// JobRequest says which Job to create.
type JobRequest struct {
	// Template is the hash that the live template must have. For CheckJobs it is Spec.Templates.
	Template string `cbor:"1,keyasint,omitzero" json:"template,omitzero"`
	// Validation picks validation.job instead of nodeVersion.job.
	Validation bool   `cbor:"2,keyasint,omitzero" json:"validation,omitzero"`
	Version    string `cbor:"3,keyasint,omitzero" json:"version,omitzero"`
	First      bool   `cbor:"4,keyasint,omitzero" json:"first,omitzero"`
}

// Templates identifies all that goes into the rollout's Jobs, and is empty if it has none.
func (s *Spec) Templates() string {
	var step, version string
	if s.Version != nil {
		step, version = s.Version.Job, s.Version.Version
	}
	if step == "" && s.ValidationJob == "" {
		return ""
	}
	return step + "/" + s.ValidationJob + "/" + version
}

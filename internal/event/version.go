package event

import (
	"encoding/json"
	"time"
)

// VersionSpec is a rollout's nodeVersion, with every default filled in.
type VersionSpec struct {
	// Version comes from the spec or from the rollout's annotation.
	Version string `cbor:"1,keyasint,omitzero" json:"version,omitzero"`
	// Problem says why the version is missing or invalid.
	Problem   string `cbor:"2,keyasint,omitzero" json:"problem,omitzero"`
	Verify    Verify `cbor:"3,keyasint,omitzero" json:"verify,omitzero"`
	AllowSkew bool   `cbor:"4,keyasint,omitzero" json:"allowSkew,omitzero"`
	// Job is the hash of the Job's pod template, or empty if an agent upgrades the node.
	Job         string        `cbor:"5,keyasint,omitzero" json:"job,omitzero"`
	RetryAfter  time.Duration `cbor:"6,keyasint,omitzero" json:"retryAfter,omitzero"`
	MaxAttempts int           `cbor:"7,keyasint,omitzero" json:"maxAttempts,omitzero"`
	// OnDemand is when: RebootRequired. Version is then empty.
	OnDemand bool `cbor:"8,keyasint,omitzero" json:"onDemand,omitzero"`
	// SkipNewNodes is newNodes: Skip. It is false with OnDemand, where only a node's request counts.
	SkipNewNodes bool `cbor:"9,keyasint,omitzero" json:"skipNewNodes,omitzero"`
	// WrittenAt is when the field manager of the version last wrote to the rollout, which is no earlier than when the version was set. It is set with SkipNewNodes.
	WrittenAt Time `cbor:"10,keyasint,omitzero" json:"writtenAt,omitzero"`
}

// Verify is spec.nodeVersion.verify: how rollbook knows that a version change has worked.
type Verify string

// The ways to verify.
const (
	ByKubelet Verify = "Kubelet"
	ByReboot  Verify = "Reboot"
	ByStep    Verify = "Step"
)

// Agent is the annotations through which rollbook and an agent on the node communicate.
type Agent struct {
	// To is the version that rollbook asks for.
	To string `cbor:"1,keyasint,omitzero" json:"to,omitzero"`
	// Status and Release are the agent's answer.
	Status  AgentStatus `cbor:"2,keyasint,omitzero" json:"status,omitzero"`
	Release string      `cbor:"3,keyasint,omitzero" json:"release,omitzero"`
}

// AgentStatus is what the agent reports about the upgrade.
type AgentStatus string

// Any other value that an agent writes is read as AgentInProgress.
const (
	AgentInProgress AgentStatus = "in-progress"
	AgentDone       AgentStatus = "done"
	AgentFailed     AgentStatus = "failed"
)

// Installed is the value of the annotation rollbook.dev/installed: a JSON object that maps each
// rollout's name to the version that it installed on the node.
type Installed string

func (i Installed) versions() map[string]string {
	var byRollout map[string]string
	if json.Unmarshal([]byte(i), &byRollout) != nil || byRollout == nil {
		return map[string]string{}
	}
	return byRollout
}

// Of returns the version that a rollout installed, or "".
func (i Installed) Of(rollout string) string { return i.versions()[rollout] }

// Valid reports whether i is a JSON object with at least one version.
func (i Installed) Valid() bool { return len(i.versions()) > 0 }

// With returns i with the rollout's version set.
func (i Installed) With(rollout, version string) Installed {
	byRollout := i.versions()
	byRollout[rollout] = version
	// Marshalling a map of strings cannot fail, and sorts the keys.
	text, _ := json.Marshal(byRollout)
	return Installed(text)
}

// NodeTask is work that runs on the node: one Job, or one instruction to an agent.
//
// A Job must not run twice by accident. So it is created suspended, then its UID is written here,
// in the claim, and only then is it resumed. If Job is empty, the Job has never run and may be
// created again. If Job is set, it is never created again.
type NodeTask struct {
	ID ID `cbor:"1,keyasint,omitzero" json:"id,omitzero"`
	// Template is the hash of the pod template, or empty for an agent.
	Template string `cbor:"2,keyasint,omitzero" json:"template,omitzero"`
	Job      UID    `cbor:"3,keyasint,omitzero" json:"job,omitzero"`
	// Done is set once the task is known to have worked. The Job may be deleted after that.
	Done bool `cbor:"4,keyasint,omitzero" json:"done,omitzero"`
}

// JobName returns the name of the task's Job.
func (e NodeTask) JobName() string { return "rollbook-" + string(e.ID) }

// Step is one attempt at changing a node's version.
type Step struct {
	Task    NodeTask `cbor:"1,keyasint,omitzero" json:"errand,omitzero"`
	Version string   `cbor:"2,keyasint,omitzero" json:"version,omitzero"`
	Verify  Verify   `cbor:"3,keyasint,omitzero" json:"verify,omitzero"`
	// Attempt counts from 1. It starts again for a new version or a new upgrade request.
	Attempt int `cbor:"4,keyasint,omitzero" json:"attempt,omitzero"`
	// BootID is the node's boot ID before this attempt.
	BootID string `cbor:"5,keyasint,omitzero" json:"bootID,omitzero"`
	// First is set if no control-plane node had the version yet.
	First bool `cbor:"6,keyasint,omitzero" json:"first,omitzero"`
	// Failed is set once rollbook has declared this attempt failed. It may still turn out to have worked.
	Failed bool `cbor:"7,keyasint,omitzero" json:"spent,omitzero"`
	// ReportedFailure is set if the Job or agent itself reported failure. A later reboot
	// then does not count as success.
	ReportedFailure bool `cbor:"8,keyasint,omitzero" json:"botched,omitzero"`
	// Forced is set if the node already had the version, so seeing the version does not show that this attempt worked.
	Forced bool `cbor:"9,keyasint,omitzero" json:"forced,omitzero"`
	// AgentBusy is set if the agent was still working on an earlier instruction. It is recorded
	// here because writing a new instruction clears the agent's status annotation.
	AgentBusy bool `cbor:"10,keyasint,omitzero" json:"agentBusy,omitzero"`
	// Overlaps is set if that earlier instruction was not this rollout's for this version. The agent's next
	// answer may then be to either one. It is cleared once the agent reports "in-progress" again.
	Overlaps bool `cbor:"11,keyasint,omitzero" json:"overlaps,omitzero"`
}

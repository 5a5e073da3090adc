package client

import "time"

// NodeDetail is one node, and where it stands in each rollout that selects it.
type NodeDetail struct {
	View
	Name     string `json:"name"`
	Zone     string `json:"zone,omitempty"`
	Ready    bool   `json:"ready"`
	Cordoned bool   `json:"cordoned"`
	// Version is the kubelet's.
	Version  string          `json:"version,omitempty"`
	Rollouts []NodeInRollout `json:"rollouts"`
	// AbandonedBy names the deleted rollouts that have left the node cordoned, because it had failed or was held.
	AbandonedBy []string `json:"abandonedBy,omitempty"`
	// Notes are sentences about what no rollout accounts for: what a deleted one left,
	// a hold or a request that none serves, and the NodeBudgets that the node uses.
	Notes []string `json:"notes,omitempty"`
}

// NodeInRollout says what a node waits for in one rollout, and how it got there.
type NodeInRollout struct {
	Rollout string `json:"rollout"`
	// Run and Target are the rollout's.
	Run    int    `json:"run"`
	Target string `json:"target"`
	Phase  string `json:"phase"`
	Reason string `json:"reason"`
	// Message is Cause and Remedy together. Remedy is empty if the wait ends by itself.
	Message string `json:"message"`
	Cause   string `json:"cause,omitempty"`
	Remedy  string `json:"remedy,omitempty"`
	// Since is when the node entered its phase, and ReasonSince when it began to wait for this reason.
	Since       time.Time `json:"since,omitzero"`
	ReasonSince time.Time `json:"reasonSince,omitzero"`
	Blocked     bool      `json:"blocked,omitempty"`
	// Blockers has up to 100 of the things that it waits for. Unlisted counts the rest.
	Blockers []Blocker `json:"blockers"`
	Unlisted int       `json:"unlisted,omitempty"`
	// Notes are sentences about things that the node is not waiting for:
	// rollbook's own pod, and a Job whose log can still be read.
	Notes []string `json:"notes,omitempty"`
	// Timeline has its latest changes, oldest first.
	Timeline []Step `json:"timeline"`
}

// Blocker is one thing that a node waits for.
type Blocker struct {
	// Kind is a Kubernetes kind, or Volume for an entry of the node's volumesInUse, or
	// a part of the rollout's spec: Gate, Wave, Window or Limit.
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Detail is the thing's current state, such as a gate's answer.
	Detail string `json:"detail,omitempty"`
}

// Step is a change of a node's phase or reason.
type Step struct {
	// Sequence is that of the event, or 0 if the step is known from the state alone.
	Sequence uint64    `json:"sequence"`
	Time     time.Time `json:"time"`
	Run      int       `json:"run"`
	// Phase is empty if the node left the rollout.
	Phase   string `json:"phase"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
}

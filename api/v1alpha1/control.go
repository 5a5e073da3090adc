package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The annotations that control a NodeRollout. The value of each is a Request, as JSON.
const (
	// Promote approves a wave and the waves before it. It applies to one target.
	Promote = "rollbook.dev/promote"
	// Abort stops the rollout until the annotation is removed. It applies to one target.
	Abort = "rollbook.dev/abort"
	// LastControl has no effect on the rollout. It tells the journal who paused, resumed, rolled
	// back or retried.
	LastControl = "rollbook.dev/last-control"
)

// Request is the value of the annotations Promote, Abort and LastControl.
type Request struct {
	// Action is the name of the command, such as pause. Only LastControl uses it.
	Action string `json:"action,omitempty"`
	// Target is the rollout's status.target. Promote and Abort apply only to that target.
	Target string `json:"target,omitempty"`
	// Wave is the wave that Promote approves.
	Wave string `json:"wave,omitempty"`
	// By is the caller's name. It is recorded but not verified.
	By string `json:"by,omitempty"`
	// At is any text, usually the time. Change it to repeat an earlier request.
	At string `json:"at,omitempty"`
	// Reason says why. The journal keeps it.
	Reason string `json:"reason,omitempty"`
}

// ControlStatus shows that rollbook has seen a request such as pause or promote.
type ControlStatus struct {
	// Action is pause, resume, promote, abort, rollback or retry.
	Action string `json:"action"`
	// Target is the target that the request named.
	Target string `json:"target,omitempty"`
	// Wave is the wave that the request named.
	Wave string `json:"wave,omitempty"`
	// Ignored is true if the request named a target other than the rollout's, or a wave that the
	// rollout does not have.
	Ignored bool `json:"ignored,omitempty"`
	// Manager is the field manager that made the change.
	Manager string `json:"manager,omitempty"`
	// ClaimedBy is the name that the caller gave. It is not verified.
	ClaimedBy string `json:"claimedBy,omitempty"`
	// Reason is why the caller asked, in their own words.
	Reason string `json:"reason,omitempty"`
	// Time is when rollbook saw the request.
	Time metav1.Time `json:"time"`
}

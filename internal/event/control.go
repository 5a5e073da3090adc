package event

// Verb is something that a person can ask of a rollout.
type Verb string

// The verbs, spelled as the commands are.
const (
	Pause    Verb = "pause"
	Resume   Verb = "resume"
	Promote  Verb = "promote"
	Abort    Verb = "abort"
	Rollback Verb = "rollback"
	Retry    Verb = "retry"
)

// ControlRequest is what a person has written on a NodeRollout.
type ControlRequest struct {
	Verb Verb `cbor:"1,keyasint,omitzero" json:"verb,omitzero"`
	// Stamp identifies the text that was written, so that asking again can be told from having asked.
	Stamp string `cbor:"2,keyasint,omitzero" json:"stamp,omitzero"`
	// Target and Wave are what a promote or an abort is for.
	Target string `cbor:"3,keyasint,omitzero" json:"target,omitzero"`
	Wave   string `cbor:"4,keyasint,omitzero" json:"wave,omitzero"`
	// Manager is the field manager that wrote it. Like ClaimedBy, it is the caller's own word.
	Manager string `cbor:"5,keyasint,omitzero" json:"manager,omitzero"`
	// ClaimedBy is the name that the caller gave. Nothing has checked it.
	ClaimedBy string `cbor:"6,keyasint,omitzero" json:"claimedBy,omitzero"`
}

// ControlRequests are all that people have asked of a rollout.
type ControlRequests struct {
	// Pauser is the field manager of spec.paused.
	Pauser  string         `cbor:"1,keyasint,omitzero" json:"pauser,omitzero"`
	Promote ControlRequest `cbor:"2,keyasint,omitzero" json:"promote,omitzero"`
	Abort   ControlRequest `cbor:"3,keyasint,omitzero" json:"abort,omitzero"`
	// Note is what the last command said of itself, for the changes that leave nothing else on the rollout.
	Note ControlRequest `cbor:"4,keyasint,omitzero" json:"note,omitzero"`
}

// ControlState is what the planner has made of a rollout's Asks. The texts are stamps.
type ControlState struct {
	Paused  bool   `cbor:"1,keyasint,omitzero" json:"paused,omitzero"`
	Promote string `cbor:"2,keyasint,omitzero" json:"promote,omitzero"`
	Abort   string `cbor:"3,keyasint,omitzero" json:"abort,omitzero"`
	Note    string `cbor:"4,keyasint,omitzero" json:"note,omitzero"`
	// ExpiredPromote and SpentAbort were for a target that has been left. They do not count again if it returns.
	ExpiredPromote string `cbor:"5,keyasint,omitzero" json:"spentPromote,omitzero"`
	ExpiredAbort   string `cbor:"6,keyasint,omitzero" json:"spentAbort,omitzero"`
	// EarlyAbort is set while the abort may be for a target that has yet to be seen. Until then it counts as spent.
	EarlyAbort bool `cbor:"7,keyasint,omitzero" json:"earlyAbort,omitzero"`
}

// Control is the decision that what a person asked has been heard.
type Control struct {
	Rollout string `cbor:"1,keyasint,omitzero" json:"rollout,omitzero"`
	UID     UID    `cbor:"2,keyasint,omitzero" json:"uid,omitzero"`
	// Run is the rollout's latest.
	Run     int            `cbor:"3,keyasint,omitzero" json:"run,omitzero"`
	At      Time           `cbor:"4,keyasint,omitzero" json:"at,omitzero"`
	Request ControlRequest `cbor:"5,keyasint,omitzero" json:"ask,omitzero"`
	// Ignored is set if it names another target than the rollout's, or no wave of the rollout's.
	Ignored bool `cbor:"6,keyasint,omitzero" json:"ignored,omitzero"`
}

package event

// Notify is one entry of spec.notify. The address is a secret, and is in the credentials.
type Notify struct {
	Credentials string        `cbor:"1,keyasint,omitzero" json:"credentials,omitzero"`
	Events      []NotifyEvent `cbor:"2,keyasint,omitzero" json:"events,omitzero"`
}

// NotifyEvent is something that a chat message can be about.
type NotifyEvent string

// The events have the names that spec.notify uses.
const (
	NotifyStarted          NotifyEvent = "Started"
	NotifyStalled          NotifyEvent = "Stalled"
	NotifyHalted           NotifyEvent = "Halted"
	NotifyNodeFailed       NotifyEvent = "NodeFailed"
	NotifyAwaitingApproval NotifyEvent = "AwaitingApproval"
	NotifyComplete         NotifyEvent = "Complete"
)

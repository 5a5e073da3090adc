package event

// Setbacks is what went wrong in a run. The projector adds it up, so that it outlasts the events that it came from.
type Setbacks struct {
	// Failures counts the times that a node entered the phase Failed. FirstFailures has the first few.
	Failures      int       `cbor:"1,keyasint,omitzero" json:"failures,omitzero"`
	FirstFailures []Setback `cbor:"2,keyasint,omitzero" json:"firstFailures,omitzero"`
	// Halts counts the times that the rollout halted. A halt that a pause or a restart interrupts counts once.
	Halts    int     `cbor:"3,keyasint,omitzero" json:"halts,omitzero"`
	LastHalt Setback `cbor:"4,keyasint,omitzero" json:"lastHalt,omitzero"`
}

// Setback is a node's failure or, without a node, a halt.
type Setback struct {
	At     Time   `cbor:"1,keyasint,omitzero" json:"at,omitzero"`
	Node   string `cbor:"2,keyasint,omitzero" json:"node,omitzero"`
	Reason Reason `cbor:"3,keyasint,omitzero" json:"reason,omitzero"`
}

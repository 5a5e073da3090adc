package event

import "time"

// Alteration says that a patch landed other than it was sent, because an admission webhook or policy rewrote it.
type Alteration struct {
	// Marks are those that came out differently.
	Marks []Mark `cbor:"1,keyasint,omitzero" json:"marks,omitzero"`
	// Correction is what still has to be written to the node, or nil. Only the marks in which its From and To differ are written.
	Correction *Patch `cbor:"2,keyasint,omitzero" json:"correction,omitzero"`
}

// Reverted is the fact that someone else changed a mark back soon after rollbook wrote it.
// It is counted for the whole cluster, and each one replaces the previous one for that mark.
type Reverted struct {
	Mark Mark `cbor:"1,keyasint,omitzero" json:"mark,omitzero"`
	// Count is how often it has happened. 0 says that rollbook forgets it, and may write the mark again.
	Count int `cbor:"2,keyasint,omitzero" json:"count,omitzero"`
	// The other fields describe the last time. Object is the node, or the rollout for MarkFinalizer.
	Object Ref `cbor:"3,keyasint,omitzero" json:"object,omitzero"`
	// PutBack is set if rollbook had removed the outdated taint, and not added it.
	PutBack bool   `cbor:"4,keyasint,omitzero" json:"putBack,omitzero"`
	At      Steady `cbor:"5,keyasint,omitzero" json:"at,omitzero"`
}

const (
	// MaxReverts is the Count at which rollbook stops writing the mark.
	MaxReverts = 3
	// RevertWindow is how soon after a write a change counts. Against a slower controller, rollbook writes rarely enough.
	RevertWindow = time.Minute
	// RevertMemory is how long after the last one the count is forgotten.
	RevertMemory = time.Hour
)

// LimitReached reports whether rollbook has stopped writing the mark. r may be nil.
func (r *Reverted) LimitReached() bool { return r != nil && r.Count >= MaxReverts }

// IsOptional reports whether a rollout can do without the mark, because no decision of rollbook's reads it.
func (m Mark) IsOptional() bool { return m == MarkOutdatedTaint || m == MarkStateLabel }

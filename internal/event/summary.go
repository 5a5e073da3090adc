package event

// Summary is the fact that the journal's folder has a summary of a finished run, which outlasts the run's events.
// It puts that file under the hash chain. With no digest, it is the fact that the summary is gone.
type Summary struct {
	Rollout string `cbor:"1,keyasint,omitzero" json:"rollout,omitzero"`
	Run     int    `cbor:"2,keyasint,omitzero" json:"run,omitzero"`
	// Digest is the file's SHA-256, in hex.
	Digest string `cbor:"3,keyasint,omitzero" json:"digest,omitzero"`
	// Open is set if a node or a replica was not back yet, so that a later summary could say more.
	Open bool `cbor:"4,keyasint,omitzero" json:"open,omitzero"`
}

package event

import "slices"

// MaintenanceSpec is a rollout's spec.maintenance.
type MaintenanceSpec struct {
	// NodeMaintenance is set if the rollout serves NodeMaintenance objects.
	NodeMaintenance bool `cbor:"1,keyasint,omitzero" json:"nodeMaintenance,omitzero"`
}

// Hold says whom a node has been drained for. They may do anything to it, power it off included, for as long as they are listed.
type Hold struct {
	// Annotation stands for whoever set rollbook.dev/hold.
	Annotation bool `cbor:"1,keyasint,omitzero" json:"annotation,omitzero"`
	// Requests are NodeMaintenance objects.
	Requests []UID `cbor:"2,keyasint,omitzero" json:"requests,omitzero"`
	// RevokedAnnotation and RevokedRequests are those who had the node when it lost its cordon or failed.
	// They wait for a new drain, and may still be at work on the node.
	RevokedAnnotation bool  `cbor:"3,keyasint,omitzero" json:"revokedAnnotation,omitzero"`
	RevokedRequests   []UID `cbor:"4,keyasint,omitzero" json:"revokedRequests,omitzero"`
}

// MaxRequestsOnNode is how many NodeMaintenance objects are served on one node at a time. It keeps the claim small.
const MaxRequestsOnNode = 16

// Active reports whether anyone is listed. h may be nil.
func (h *Hold) Active() bool { return h != nil && (h.Annotation || len(h.Requests) > 0) }

// HasRevokedRequests reports whether a NodeMaintenance is revoked. h may be nil.
func (h *Hold) HasRevokedRequests() bool { return h != nil && len(h.RevokedRequests) > 0 }

// IsRevoked reports whether anyone is revoked. h may be nil.
func (h *Hold) IsRevoked() bool { return h != nil && h.RevokedAnnotation || h.HasRevokedRequests() }

// RevokeAll returns the hold in which all who are listed are revoked. It is nil if h is.
func (h *Hold) RevokeAll() *Hold {
	if h == nil {
		return nil
	}
	return &Hold{RevokedAnnotation: h.RevokedAnnotation || h.Annotation, RevokedRequests: slices.Concat(h.RevokedRequests, h.Requests)}
}

// HasAnnotation reports whether the annotation is listed. h may be nil.
func (h *Hold) HasAnnotation() bool { return h != nil && h.Annotation }

// HasRequest reports whether the NodeMaintenance is listed. h may be nil.
func (h *Hold) HasRequest(uid UID) bool { return h != nil && slices.Contains(h.Requests, uid) }

// Hold returns the hold of the rollout, live or deleted, that has held the node under this claim. It is nil if none has. c may be nil.
func (c *Claim) Hold() *Hold {
	if c == nil {
		return nil
	}
	for _, holders := range [...][]Holder{c.Holders, c.Abandoned} {
		for i := range holders {
			if hold := holders[i].Hold; hold != nil {
				return hold
			}
		}
	}
	return nil
}

package event

import "slices"

// DaemonSet is the fact that a DaemonSet was seen.
type DaemonSet struct {
	Ref        `cbor:"1,keyasint"`
	Labels     Labels `cbor:"2,keyasint,omitzero" json:"labels,omitzero"`
	Generation int64  `cbor:"3,keyasint,omitzero" json:"generation,omitzero"`
	// Observed is set once the DaemonSet controller has processed this generation.
	Observed  bool      `cbor:"4,keyasint,omitzero" json:"observed,omitzero"`
	OnDelete  bool      `cbor:"5,keyasint,omitzero" json:"onDelete,omitzero"`
	Deleting  bool      `cbor:"6,keyasint,omitzero" json:"deleting,omitzero"`
	Template  Template  `cbor:"7,keyasint,omitzero" json:"template,omitzero"`
	Images    []string  `cbor:"8,keyasint,omitzero" json:"images,omitzero"`
	Placement Placement `cbor:"9,keyasint,omitzero" json:"placement,omitzero"`
	// Manager is the field manager that last wrote to the template.
	Manager string `cbor:"10,keyasint,omitzero" json:"manager,omitzero"`
	// TemplateGeneration is the value of the label pod-template-generation on new pods.
	TemplateGeneration string `cbor:"11,keyasint,omitzero" json:"templateGeneration,omitzero"`
	Created            Time   `cbor:"12,keyasint,omitzero" json:"created,omitzero"`
	// KuredLock is the node that holds kured's lock, which kured keeps on its own DaemonSet.
	KuredLock string `cbor:"13,keyasint,omitzero" json:"kuredLock,omitzero"`
}

// Kind implements Object.
func (*DaemonSet) Kind() Kind { return DaemonSets }

// Template identifies a pod template without storing its content.
type Template struct {
	// Digest covers everything but the labels. Those are kept as they are, for ignoreLabels.
	Digest string `cbor:"1,keyasint,omitzero" json:"digest,omitzero"`
	Labels Labels `cbor:"2,keyasint,omitzero" json:"labels,omitzero"`
}

// Same reports whether the templates are equal apart from the ignored labels.
func (t Template) Same(other Template, ignored []string) bool {
	return t.Digest == other.Digest && slices.Equal(t.Labels.Without(ignored), other.Labels.Without(ignored))
}

// Revision is the fact that a DaemonSet's ControllerRevision was seen.
type Revision struct {
	Ref       `cbor:"1,keyasint"`
	DaemonSet UID   `cbor:"2,keyasint,omitzero" json:"daemonSet,omitzero"`
	Number    int64 `cbor:"3,keyasint,omitzero" json:"number,omitzero"`
	// Hash is the value of the label controller-revision-hash on its pods.
	Hash     string   `cbor:"4,keyasint,omitzero" json:"hash,omitzero"`
	Template Template `cbor:"5,keyasint,omitzero" json:"template,omitzero"`
	Images   []string `cbor:"6,keyasint,omitzero" json:"images,omitzero"`
	Created  Time     `cbor:"7,keyasint,omitzero" json:"created,omitzero"`
}

// Kind implements Object.
func (*Revision) Kind() Kind { return Revisions }

// CreateFailure is the fact that a DaemonSet or a Job could not create a pod. It comes from a
// Kubernetes Event, which is the only trace of a pod that admission rejected.
type CreateFailure struct {
	Ref     `cbor:"1,keyasint"`
	Owner   UID    `cbor:"2,keyasint,omitzero" json:"owner,omitzero"`
	At      Time   `cbor:"3,keyasint,omitzero" json:"at,omitzero"`
	Message string `cbor:"4,keyasint,omitzero" json:"message,omitzero"`
}

// Kind implements Object.
func (*CreateFailure) Kind() Kind { return CreateFailures }

package event

import (
	"reflect"
	"slices"
)

// Claim is the annotation that says who holds a node and how far they got. It
// is the truth about the node, and enough to go on without the journal. Its JSON
// form is the annotation's value, which every later release must read.
type Claim struct {
	ID      ID          `cbor:"1,keyasint,omitzero" json:"id,omitzero"`
	Cordon  CordonOwner `cbor:"2,keyasint,omitzero" json:"cordon,omitzero"`
	Holders []Holder    `cbor:"3,keyasint,omitzero" json:"holders,omitzero"`
	// Abandoned are holders whose rollout was deleted while the node was not
	// healthy. They keep the cordon until a rollout adopts them.
	Abandoned []Holder `cbor:"4,keyasint,omitzero" json:"abandoned,omitzero"`
	// Added are the shields that rollbook put on, and so takes off.
	Added ScaleDownGuards `cbor:"5,keyasint,omitzero" json:"added,omitzero"`
	// Overwritten is what those annotations said before, to be put back.
	Overwritten ScaleDownValues `cbor:"6,keyasint,omitzero" json:"overwritten,omitzero"`
}

// CordonOwner says whose cordon is on a claimed node.
type CordonOwner string

// Only CordonOurs is ever lifted.
const (
	CordonOurs   CordonOwner = "ours"
	CordonTheirs CordonOwner = "theirs"
	CordonNone   CordonOwner = "none"
)

// ClaimState is how far a holder got.
type ClaimState string

// A claimed node can still be let go. A changed one only goes forward.
const (
	StateClaimed ClaimState = "claimed"
	StateChanged ClaimState = "changed"
	StateFailed  ClaimState = "failed"
)

// Holder is one rollout's share of a claim.
type Holder struct {
	Rollout string     `cbor:"1,keyasint,omitzero" json:"rollout,omitzero"`
	UID     UID        `cbor:"2,keyasint,omitzero" json:"uid,omitzero"`
	State   ClaimState `cbor:"3,keyasint,omitzero" json:"state,omitzero"`
	// Mode is the rollout's mode when it took the node. A changed node finishes in it.
	Mode Mode `cbor:"4,keyasint,omitzero" json:"mode,omitzero"`
	// Target is the Standing.Digest that the node is being brought to.
	Target string `cbor:"5,keyasint,omitzero" json:"target,omitzero"`
	// Repair is set from a failure until the node is released healthy.
	Repair bool `cbor:"6,keyasint,omitzero" json:"repair,omitzero"`
	// Slotless is set when someone else drained the node for mode WhenDrained.
	Slotless bool `cbor:"7,keyasint,omitzero" json:"slotless,omitzero"`
	// Replacing are the pods whose deletion may have been sent. They must be
	// gone before the node is released, even if a revert has made them current.
	Replacing []Replacement `cbor:"8,keyasint,omitzero" json:"replacing,omitzero"`
	// Validators are the validation pods that were Ready before the upgrade.
	Validators []Validator `cbor:"9,keyasint,omitzero" json:"validators,omitzero"`
	// Failure is why the state is failed.
	Failure Code `cbor:"10,keyasint,omitzero" json:"failure,omitzero"`
	// Step is the latest attempt at the node's version, and Check the run of validation.job that follows an upgrade.
	Step       *Step     `cbor:"11,keyasint,omitzero" json:"step,omitzero"`
	Validation *NodeTask `cbor:"12,keyasint,omitzero" json:"check,omitzero"`
	// Rules are those of the release that took the node. It is finished under them.
	Rules Rules `cbor:"13,keyasint,omitzero" json:"rules,omitzero"`
	// Baseline is what was healthy before the step.
	Baseline *Baseline `cbor:"14,keyasint,omitzero" json:"baseline,omitzero"`
}

// Replacement is a pod that must go, and the DaemonSet that must put one in its place.
type Replacement struct {
	Pod       UID    `cbor:"1,keyasint,omitzero" json:"pod,omitzero"`
	Namespace string `cbor:"2,keyasint,omitzero" json:"namespace,omitzero"`
	DaemonSet string `cbor:"3,keyasint,omitzero" json:"daemonSet,omitzero"`
}

// Validator is one spell of readiness of a validation pod.
type Validator struct {
	Pod     UID   `cbor:"1,keyasint,omitzero" json:"pod,omitzero"`
	ReadyAt int64 `cbor:"2,keyasint,omitzero" json:"readyAt,omitzero"`
}

// Equal reports whether c and other say the same. Either may be nil.
func (c *Claim) Equal(other *Claim) bool {
	return c == other || c != nil && other != nil && reflect.DeepEqual(c, other)
}

// Holder returns the share of the rollout with this UID, or nil. c may be nil.
func (c *Claim) Holder(rollout UID) *Holder {
	if c == nil {
		return nil
	}
	for i := range c.Holders {
		if c.Holders[i].UID == rollout {
			return &c.Holders[i]
		}
	}
	return nil
}

// State returns the state label that goes with the claim: that of its gravest holder.
func (c *Claim) State() ClaimState {
	if c == nil {
		return ""
	}
	state := StateClaimed
	for _, h := range c.Holders {
		if state != StateFailed && h.State != StateClaimed {
			state = h.State
		}
	}
	if len(c.Abandoned) > 0 {
		return StateFailed
	}
	return state
}

// AllHolders returns the holders, and then the abandoned ones. c may be nil.
func (c *Claim) AllHolders() []Holder {
	if c == nil {
		return nil
	}
	return slices.Concat(c.Holders, c.Abandoned)
}

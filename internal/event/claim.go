package event

import (
	"reflect"
	"slices"
)

// Claim is the annotation that says which rollouts are working on a node, and how far each has got. It is the
// source of truth about the node: rollbook can finish an upgrade from the claim alone, even if the journal is
// lost. The annotation's value is the Claim as JSON, which every later release must be able to read.
type Claim struct {
	ID      ID          `cbor:"1,keyasint,omitzero" json:"id,omitzero"`
	Cordon  CordonOwner `cbor:"2,keyasint,omitzero" json:"cordon,omitzero"`
	Holders []Holder    `cbor:"3,keyasint,omitzero" json:"holders,omitzero"`
	// Abandoned are holders whose rollout was deleted while the node was unhealthy or held. The node stays
	// cordoned until another rollout takes it over.
	Abandoned []Holder `cbor:"4,keyasint,omitzero" json:"abandoned,omitzero"`
	// Added are the autoscaler annotations that rollbook set, and must remove at the release.
	Added ScaleDownGuards `cbor:"5,keyasint,omitzero" json:"added,omitzero"`
	// Overwritten is what those annotations were before. The release restores these values.
	Overwritten ScaleDownValues `cbor:"6,keyasint,omitzero" json:"overwritten,omitzero"`
	// LastStep is the task ID of the version step that was written last, by any rollout. The agent's answer and
	// a reboot count only for that step. It is empty in a claim that the first release wrote.
	LastStep ID `cbor:"7,keyasint,omitzero" json:"lastStep,omitzero"`
}

// CordonOwner says who cordoned a claimed node: rollbook, someone else, or no one.
type CordonOwner string

// rollbook uncordons a node only if the owner is CordonOurs.
const (
	CordonOurs   CordonOwner = "ours"
	CordonTheirs CordonOwner = "theirs"
	CordonNone   CordonOwner = "none"
)

// ClaimState is how far a rollout has got with a node.
type ClaimState string

// In StateClaimed nothing has been upgraded yet, so the node can still be released as it was. StateChanged
// is written just before the upgrade, and from then on the node must be verified before it is released.
const (
	StateClaimed ClaimState = "claimed"
	StateChanged ClaimState = "changed"
	StateFailed  ClaimState = "failed"
	// StateHeld is only a value of the state label. The holder has StateChanged and an active Hold.
	StateHeld ClaimState = "held"
)

// Holder is one rollout's entry in a claim. A claim has several if rollouts share a drain.
type Holder struct {
	Rollout string     `cbor:"1,keyasint,omitzero" json:"rollout,omitzero"`
	UID     UID        `cbor:"2,keyasint,omitzero" json:"uid,omitzero"`
	State   ClaimState `cbor:"3,keyasint,omitzero" json:"state,omitzero"`
	// Mode is the rollout's mode when it claimed the node. A changed node finishes in this mode
	// even if the spec is edited.
	Mode Mode `cbor:"4,keyasint,omitzero" json:"mode,omitzero"`
	// Target is the RolloutStatus.Digest of what the node is being upgraded to.
	Target string `cbor:"5,keyasint,omitzero" json:"target,omitzero"`
	// Repair is set from a failure until the node is healthy and released.
	Repair bool `cbor:"6,keyasint,omitzero" json:"repair,omitzero"`
	// DrainedByOthers is set if someone else drained the node, in mode WhenDrained. Such a node does not
	// count against maxParallel.
	DrainedByOthers bool `cbor:"7,keyasint,omitzero" json:"slotless,omitzero"`
	// Replacing are the pods that rollbook may already have asked to delete. A deletion can land late, so they
	// must be gone before the node is released, even if the template was reverted and they are up to date again.
	Replacing []Replacement `cbor:"8,keyasint,omitzero" json:"replacing,omitzero"`
	// Validators are the validation pods that were Ready before the upgrade.
	Validators []Validator `cbor:"9,keyasint,omitzero" json:"validators,omitzero"`
	// Failure is the reason for StateFailed.
	Failure Code `cbor:"10,keyasint,omitzero" json:"failure,omitzero"`
	// Step is the latest attempt to change the node's version.
	Step *Step `cbor:"11,keyasint,omitzero" json:"step,omitzero"`
	// Validation is the run of spec.validation.job that follows the upgrade.
	Validation *NodeTask `cbor:"12,keyasint,omitzero" json:"check,omitzero"`
	// Rules are those of the release that claimed the node. Later releases finish the upgrade under the same rules.
	Rules Rules `cbor:"13,keyasint,omitzero" json:"rules,omitzero"`
	// Baseline is what was healthy before the node's version was changed, or it was held.
	Baseline *Baseline `cbor:"14,keyasint,omitzero" json:"baseline,omitzero"`
	// BrokenBefore is Progress.BrokenBefore as it was when the node was claimed.
	BrokenBefore bool `cbor:"15,keyasint,omitzero" json:"brokenBefore,omitzero"`
	// Domains are the node's labels for the topology entries that have together, and for those of its NodeBudgets,
	// each as key=value. A label such as nvidia.com/gpu.clique goes away while the driver is down, and the node must
	// stay in its domain's counts.
	Domains []string `cbor:"16,keyasint,omitzero" json:"domains,omitzero"`
	// Hooks are those that have begun, in order. The holder stays in the claim until none is left.
	Hooks []BegunHook `cbor:"17,keyasint,omitzero" json:"hooks,omitzero"`
	// Outcome is set from when the work on the node ends until each of the Hooks has had its after. EndedFor is the reason's code.
	Outcome  HookOutcome `cbor:"18,keyasint,omitzero" json:"outcome,omitzero"`
	EndedFor Code        `cbor:"19,keyasint,omitzero" json:"endedFor,omitzero"`
	// WhileClaimed is the rollout's whileClaimed as it was when the node started.
	WhileClaimed *WhileClaimed `cbor:"20,keyasint,omitzero" json:"whileClaimed,omitzero"`
	// Hold is set from when a maintenance rollout first hands the drained node over. It is empty once all are done with the node.
	Hold *Hold `cbor:"21,keyasint,omitzero" json:"hold,omitzero"`
}

// Replacement is a pod to delete, and the DaemonSet that must create its successor.
type Replacement struct {
	Pod       UID    `cbor:"1,keyasint,omitzero" json:"pod,omitzero"`
	Namespace string `cbor:"2,keyasint,omitzero" json:"namespace,omitzero"`
	DaemonSet string `cbor:"3,keyasint,omitzero" json:"daemonSet,omitzero"`
}

// Validator is a validation pod and the time at which it became Ready. If the pod still has that
// time after the upgrade, it has not validated the upgraded node.
type Validator struct {
	Pod     UID   `cbor:"1,keyasint,omitzero" json:"pod,omitzero"`
	ReadyAt int64 `cbor:"2,keyasint,omitzero" json:"readyAt,omitzero"`
}

// Equal reports whether c and other have the same content. Either may be nil.
func (c *Claim) Equal(other *Claim) bool {
	return c == other || c != nil && other != nil && reflect.DeepEqual(c, other)
}

// Holder returns the entry of the rollout with this UID, or nil. c may be nil.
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

// State returns the value for the node's state label: failed if any holder has failed or was abandoned
// without a hold, else held if the node is, else changed if any has changed the node, else claimed.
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
	switch {
	case state == StateFailed || slices.ContainsFunc(c.Abandoned, func(h Holder) bool { return !h.Hold.Active() }):
		return StateFailed
	case c.Hold().Active():
		return StateHeld
	}
	return state
}

// Superseded reports whether another rollout has begun a step on the node after this one, which must be in the claim.
func (c *Claim) Superseded(step *Step) bool {
	if c.LastStep != "" {
		return c.LastStep != step.Task.ID
	}
	// Rollouts take turns, so a step that is under way is later than one that has failed.
	return step.Failed && slices.ContainsFunc(c.Holders, func(h Holder) bool { return h.Step != nil && !h.Step.Failed && !h.Step.Task.Done })
}

// AllHolders returns the holders, followed by the abandoned ones. c may be nil.
func (c *Claim) AllHolders() []Holder {
	if c == nil {
		return nil
	}
	return slices.Concat(c.Holders, c.Abandoned)
}

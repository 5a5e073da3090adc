package event

import (
	"cmp"
	"slices"
)

// MaxNodeBudgets limits the work for each change to a node. While there are more, no node starts.
const MaxNodeBudgets = 64

// NodeBudget is the fact that a NodeBudget was seen.
type NodeBudget struct {
	Ref        `cbor:"1,keyasint"`
	Generation int64 `cbor:"2,keyasint,omitzero" json:"generation,omitzero"`
	// Invalid says what is wrong with the spec, if the API server accepted one that rollbook cannot use. The fields
	// below are then empty, so that the budget selects every node.
	Invalid      string   `cbor:"3,keyasint,omitzero" json:"invalid,omitzero"`
	NodeSelector Selector `cbor:"4,keyasint,omitzero" json:"nodeSelector,omitzero"`
	// MaxUnavailable is nil for no limit. Here and in Topology, zero allows no node.
	MaxUnavailable *Amount       `cbor:"5,keyasint,omitzero" json:"maxUnavailable,omitzero"`
	Topology       []DomainLimit `cbor:"6,keyasint,omitzero" json:"topology,omitzero"`
	// Freezes are sorted by From.
	Freezes []Freeze `cbor:"7,keyasint,omitzero" json:"freezes,omitzero"`
}

// Kind implements Object.
func (*NodeBudget) Kind() Kind { return NodeBudgets }

// DomainLimit is one entry of a NodeBudget's topology.
type DomainLimit struct {
	Key            string `cbor:"1,keyasint,omitzero" json:"key,omitzero"`
	MaxUnavailable Amount `cbor:"2,keyasint,omitzero" json:"maxUnavailable"`
}

// BudgetScope is nodes that a NodeBudget counts together: all that it selects or, with a Key, those of one domain.
type BudgetScope struct {
	Budget string `cbor:"1,keyasint,omitzero" json:"budget,omitzero"`
	Key    string `cbor:"2,keyasint,omitzero" json:"key,omitzero"`
	Domain string `cbor:"3,keyasint,omitzero" json:"domain,omitzero"`
}

// ScopesOf returns the scopes in which the budget counts the node, the whole budget first. There are none if it does not select the node.
func (b *NodeBudget) ScopesOf(n *Node) []BudgetScope {
	if !b.NodeSelector.Matches(n.Labels) {
		return nil
	}
	scopes := append(make([]BudgetScope, 0, 1+len(b.Topology)), BudgetScope{Budget: b.Name})
	for _, t := range b.Topology {
		scopes = append(scopes, BudgetScope{b.Name, t.Key, n.Domain(t.Key)})
	}
	return scopes
}

// Limit returns how many nodes of a scope that has this key and size may be unavailable. limited is false if any number may.
func (b *NodeBudget) Limit(key string, size int) (limit int, limited bool) {
	for _, t := range b.Topology {
		if t.Key == key {
			return t.MaxUnavailable.Of(size), true
		}
	}
	if key != "" || b.MaxUnavailable == nil {
		return 0, false
	}
	return b.MaxUnavailable.Of(size), true
}

// Reads reports whether the budget selects or groups nodes by the label with this key.
func (b *NodeBudget) Reads(key string) bool {
	return b.NodeSelector.Reads(key) || slices.ContainsFunc(b.Topology, func(t DomainLimit) bool { return t.Key == key })
}

// Freeze is a change freeze. It includes From, and not Until.
type Freeze struct {
	From   Time   `cbor:"1,keyasint,omitzero" json:"from,omitzero"`
	Until  Time   `cbor:"2,keyasint,omitzero" json:"until,omitzero"`
	Reason string `cbor:"3,keyasint,omitzero" json:"reason,omitzero"`
}

// FreezeState is the fact that a NodeBudget is, or is not, in a change freeze. Like a WindowState, the engine computes it from the wall clock.
type FreezeState struct {
	Budget Ref  `cbor:"1,keyasint,omitzero" json:"budget,omitzero"`
	Frozen bool `cbor:"2,keyasint,omitzero" json:"frozen"`
	// Until is when Frozen next changes, or 0 for never.
	Until Time `cbor:"3,keyasint,omitzero" json:"until,omitzero"`
	// Reason is that of the present freeze.
	Reason string `cbor:"4,keyasint,omitzero" json:"reason,omitzero"`
}

// FreezeAt returns the budget's state at a time. Freezes that overlap or touch end as one.
func (b *NodeBudget) FreezeAt(now Time) FreezeState {
	at := FreezeState{Budget: b.Ref}
	for _, f := range b.Freezes {
		switch {
		case f.Until <= now:
		case f.From <= now || at.Frozen && f.From <= at.Until:
			at.Frozen, at.Until, at.Reason = true, max(at.Until, f.Until), cmp.Or(at.Reason, f.Reason)
		case at.Until == 0:
			at.Until = f.From
		}
	}
	return at
}

// BudgetTurn is a rollout's place in the order in which rollouts get the room in NodeBudgets.
type BudgetTurn struct {
	// Last is the journal's sequence when the rollout last had its turn. The lowest goes first.
	Last uint64 `cbor:"1,keyasint,omitzero" json:"last,omitzero"`
	// Reserved is the room that its next start needs, and that rollouts with a later turn must leave.
	Reserved []Reservation `cbor:"2,keyasint,omitzero" json:"reserved,omitzero"`
	// GatesAt runs while that start has its room, and waits only for the gates.
	GatesAt Steady `cbor:"3,keyasint,omitzero" json:"gatesAt,omitzero"`
}

// Reservation is room for some nodes.
type Reservation struct {
	Scope BudgetScope `cbor:"1,keyasint,omitzero" json:"scope,omitzero"`
	Nodes int         `cbor:"2,keyasint,omitzero" json:"nodes,omitzero"`
}

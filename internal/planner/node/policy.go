package node

import "github.com/rollbook/rollbook/internal/event"

// Policy is what rollbook does itself in a mode.
type Policy struct {
	// Claims is set if rollbook claims nodes and upgrades them.
	Claims bool
	// NeedsDrain is set if a node must be cordoned and drained before its upgrade.
	NeedsDrain bool
	// Evicts is set if rollbook does the draining.
	Evicts bool
}

// PolicyOf returns a mode's policy.
func PolicyOf(mode event.Mode) Policy {
	switch mode {
	case event.Drain:
		return Policy{Claims: true, NeedsDrain: true, Evicts: true}
	case event.WhenDrained:
		return Policy{Claims: true, NeedsDrain: true}
	case event.Replace:
		return Policy{Claims: true}
	default:
		return Policy{}
	}
}

// AwaitsDrain reports whether someone else has to drain the node.
func (p Policy) AwaitsDrain() bool { return p.NeedsDrain && !p.Evicts }

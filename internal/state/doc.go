// Package state is the result of applying the journal's events in order.
//
// Only the projector writes a state, and only on the engine's goroutine. Everyone
// else reads a read-only copy, which takes a few allocations to make and never changes.
// The tables are sorted, so that no decision depends on the order of a map. Their
// rows are immutable, because copies share them.
package state

// Package maintenance is the upgrade that someone else carries out: a technician who has set the
// annotation rollbook.dev/hold, or an operator that has made a NodeMaintenance.
//
// A node is outdated while one of them wants it and the claim does not list them. The whole upgrade is
// one patch, after the drain and its live read, which adds them to the claim's [event.Hold]. From then
// on they may do anything to the node, and only they can end that. When the last has, the node is
// verified against what was healthy before.
//
// Several can have a node together. One who comes later gets a drain of their own first.
package maintenance

// Package forecast says what a rollout would do, for `rollbook plan`.
//
// It assesses every node as the controller does, and collects all that would block, defer or delay
// the rollout, where the controller reports only the first. It then plays the admissions through
// with the controller's own checks, to find the order of the nodes.
//
// It assumes that every node which starts succeeds, that nodes which start together finish together,
// and that someone deals with each finding.
package forecast

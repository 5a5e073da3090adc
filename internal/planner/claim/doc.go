// Package claim takes a claimed node through its upgrade, and writes the claim.
//
// The list in steps.go is a node's whole upgrade. Every visit runs it from the top, and stops at the first
// step that is not done. Each step looks at the node again, and does not rely on having run before. So
// a pod that arrives after the drain sends the node back to the drain, and a lost journal only costs time.
//
// The steps in hold.go apply only to a node that has been handed over, and have a type of their own.
//
// The claim on the node says how far the rollout has got:
//
//	claimed  the node is cordoned or being drained, and can still be released as it was
//	changed  the upgrade may have begun, so the node can only go forward
//	failed   it stays cordoned until it is healthy, or is repaired
//
// The claim says "changed", and lists the work, before any request that cannot be undone is sent.
// [Patch] merges what all rollouts want of a node into one compare-and-set. A node has at most one patch open.
package claim

// Package hook runs a rollout's hooks for one claimed node.
//
// A hook is written into the claim before its before is tried, and is taken out once its after has succeeded. A holder
// does not leave the claim while it has hooks. So every before gets its after, even if the journal is lost.
//
// [RunBefore] is a step of the upgrade. When the work on the node ends, package claim writes the
// outcome into the claim, which stops any before, and then calls [RunAfter] until no hook is left.
package hook

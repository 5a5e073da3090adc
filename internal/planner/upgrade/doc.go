// Package upgrade defines [Method], which each kind of upgrade implements, and holds the rules that all kinds share.
//
// Cordoning, draining, the limits and the release are the same for every kind. A Method says only what
// the target is, which nodes lack it, what to do to a drained node, and how to tell that it has worked.
// No code outside a Method's own package asks which kind a rollout is. Other packages do read a
// claim's unfinished step, because a claim can outlive the rollout that wrote it.
package upgrade

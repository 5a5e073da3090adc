// Package drain decides which pods leave a node, in which order, and what keeps them there.
//
// [Leaving] and [Awaited] are the questions, and `why` and `plan` ask them too. [Evict] keeps the
// evictions open. [AwaitDrainable] tells, before a node is claimed, that its drain could not finish.
// [SetAside] keeps a node whose attempt has failed from being tried again while nothing has changed.
// [Room] estimates whether the evicted pods would find another node.
//
// A pod has left when its object is gone. A pod that is terminating or has finished may still have its volumes mounted.
package drain

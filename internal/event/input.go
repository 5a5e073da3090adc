package event

// Input is what the informers, the executor and the Lease send to the engine. It becomes an event
// only if it differs from what the state already has.
type Input struct {
	Body Body
	// Version is the resourceVersion of a node, rollout or Job. Both a watch and the executor
	// report those, in any order, and the engine keeps the newest.
	Version uint64
	// Direct is set on an Object or Gone that came from the executor and not from a watch.
	Direct bool
	// Listed accompanies the View that ends a list, and has the UID of every object in that list.
	// Any other object of that kind in the state has been deleted.
	Listed map[UID]struct{}
}

// NodeCopy is a node as it was at one resourceVersion.
type NodeCopy struct {
	Node    *Node
	Version uint64
}

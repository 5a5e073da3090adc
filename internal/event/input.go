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
	// Listing is set, on an input with no Body, just before that kind is listed. Whatever the engine
	// has been told of the kind until then is older than the list.
	Listing Kind
	// Began accompanies a Result. It is when the attempt began, by the wall clock.
	Began Time
}

// NodeCopy is a node as it was at one resourceVersion.
type NodeCopy struct {
	Node    *Node
	Version uint64
}

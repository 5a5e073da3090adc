// Package assess decides where a node stands in a rollout that has not claimed it.
//
//	Current    it needs nothing
//	Pending    it is outdated, and waits for its turn or for an obstacle to go
//	Deferred   it is left out of the run, as when it is NotReady or another rollout has it
//	Verifying  it has the target without a claim, and is not healthy yet
//	Failed     it has the target, and has had its time to become healthy
//
// A Pending node that has no obstacle is offered to the queue. Package admit decides when it starts.
package assess

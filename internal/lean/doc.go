// Package lean is a client whose pods and nodes have only the fields that package slim reads.
//
// rollbook ignores most of a pod. The client removes those fields from the protobuf before
// it is decoded, which halves the CPU time and the garbage for each pod. Without that,
// a rollout with 150,000 pods takes a sixth more CPU time, and the extra garbage collection
// delays its requests. A response in JSON is decoded in full.
package lean

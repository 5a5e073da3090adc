// Package lean is a client whose pods and nodes have only the fields that package slim reads.
//
// rollbook ignores most of a pod. The client removes those fields from the protobuf before
// it is decoded, which halves the CPU time and the garbage for each pod. Without that, the extra garbage
// collection at 150,000 pods delays requests past the target of 50 ms. A response in JSON is decoded in full.
package lean

// Package lean is a client whose pods and nodes have only the fields that package slim reads.
//
// Most of a pod is what no fact may hold. Cutting that out of the protobuf before it is
// decoded saves most of the time and the garbage of a watch. An answer in JSON is left whole.
package lean

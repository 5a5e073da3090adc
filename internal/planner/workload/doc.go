// Package workload keeps rollouts from taking too many replicas of one application at the same time.
//
// Two things count against a workload: its replicas on the nodes in progress, and those that rollbook has evicted
// and that are not back. [Load] adds up the first kind. For the second, an [event.Disruption] is recorded before
// each eviction, because the pod's object will be gone.
//
// A pod that a PodDisruptionBudget covers counts against that budget instead. Both limits only decide when a node starts.
package workload

// Package witness checks whether rollbook kept its promises, using only what the API server saw. It imports nothing of the
// product and shares no logic with it.
//
// A [Witness] records every version of every node, pod, DaemonSet, ControllerRevision, NodeRollout, NodeBudget, NodeMaintenance,
// PodDisruptionBudget, PersistentVolume and PVC. The API server's audit log tells it which of those rollbook wrote.
// The report depends on nothing but that [History].
//
// Its rules:
//
//   - Events are ordered by resourceVersion, which is one counter across kinds in one etcd.
//   - rollbook knows of its own actions at once, so they are checked strictly.
//   - It learns everything else from watches, each with its own lag. So a fact
//     counts against an action only if it was true for all of [Options.Lag] before it.
//   - What the witness could not see is reported as a [Gap], and never ignored.
package witness

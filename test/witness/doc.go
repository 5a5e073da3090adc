// Package witness judges whether rollbook kept its promises, from what the
// cluster saw. It imports nothing of the product and shares no logic with it.
//
// A [Witness] records every version of every node, pod, DaemonSet, ControllerRevision,
// NodeRollout, volume and claim, and learns from the API server's audit log which
// of them rollbook wrote. The verdict is a pure function of that [History].
//
// Its rules:
//
//   - Order is resourceVersion, which is one counter across kinds in one etcd.
//   - rollbook knows its own acts at once, so they are judged strictly.
//   - It learns of all else through watches that lag, each by itself. A fact
//     counts against an act only if it held for the whole of [Options.Lag] before.
//   - What the witness could not see is reported as a [Gap], never passed over.
package witness

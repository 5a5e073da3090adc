// Package guard makes a command safe to send twice or late.
//
// A [Task] makes the attempts at one command. It does no waiting and no I/O of its own: the
// executor runs it against the API server, and the simulator against its model, both through the
// [Cluster] interface.
//
// The rules:
//
//   - A patch carries the resourceVersion at which its preconditions were checked, so it applies to
//     that version of the node or not at all.
//   - A patch that may still be in flight is never just forgotten. While the decision behind it is
//     recent, it is sent again. After that, the task writes a fence: an annotation that changes the
//     node's resourceVersion, so that the patch can no longer apply. The planner then decides
//     again.
//   - A patch that admission rewrites is corrected, and stays open until a dry run comes back as it was sent.
//   - Evictions and deletions carry the pod's UID.
//   - A pod's deletion is sent once, and only shortly after the Confirm that permitted it.
//   - A Job is created suspended, and is resumed only after its UID is in the claim or, for prepare.job,
//     in the journal. So a Job whose creation lands late never runs.
//   - A hook's request is sent only while the claim asks for it, and every repeat has the same ID.
//   - A final result is reported together with the objects that were read or written for it, so the
//     planner sees the effect of its commands without waiting for a watch.
package guard

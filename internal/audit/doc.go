// Package audit checks a journal against rollbook's guarantees, which it calls promises.
//
// It checks each command against the facts that were recorded before it. It rebuilds the cluster's
// state with its own code, and does not use the planner, the state or the projector, so a bug in
// those is not repeated here. It does share the helper methods of package event with the planner,
// such as the matching of selectors and tolerations and the rounding of percentages. It cannot find
// a bug in those.
//
// The rules:
//
//   - Limits, availability, health and drains are computed from the facts and the claims on the
//     nodes, never taken from the planner's own counts.
//   - A decision of the planner is trusted only where no fact has the answer: which pods without an
//     owner belong to a rollout, which wave and target are current, whether an unclaimed node
//     has failed, and why an attempt at a node was given up.
//   - Each part of the journal is checked against the rules of the release that wrote it, and each
//     claim against the rules that it was made under.
//   - Anything that the journal does not cover is a [Gap], never a [Finding].
//   - A run is taken from its summary, a stored [RunReport], only if retention has dropped its beginning.
//   - The work for one event is proportional to the pods of one node, and for a start also to the
//     replicas of their workloads. All nodes are counted again
//     only after a rollout, a DaemonSet or a NodeBudget has changed, when the next node starts.
//
// [Auditor] passes each event to the parts below. Most checks are functions that return a
// description of the problem, or "" if there is none.
//
//	cluster, rollout   the rebuilt state
//	lostTime           the time in which rollbook did not run or had no view
//	recorder           the findings, and how often each promise was checked
//	commandLog         the open commands; checks each command and result
//	start              checks the start of a node against the limits, NodeBudgets, waves, windows and gates
//	drainCheck         checks that a node was drained before its upgrade, or its hand-over in a hold
//	healthCheck        checks that a node was healthy before its release
//	tracker            one for each rule that has a file of its own, such as Prepared or a part of Undone
//	gapTracker         the report's gaps
//	upgradeLog         the report's rows, one for each attempt at a node
//	missedAfterLog     the report's list of hooks whose after could not run
//
// docs/audit.md lists the checks, and the faults that no journal can show.
package audit

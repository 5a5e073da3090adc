// Package admit decides which node starts next.
//
// A rollout's [Queue] holds the nodes that are ready to start, best first. The list in checks.go holds
// the rollout's limits. A node starts when it passes every check, has been prepared, leaves its
// workloads enough replicas, and passes the gates. The nodes of a gang do all that together.
//
// A check sees a [Key] and the rollout's counts, and never the node. Nodes with equal keys are in
// one lane and get the same answer, so the checks run once for each lane and not for each of
// thousands of nodes. `why` and `plan` run the same list, and so cannot disagree with the controller.
package admit

// Package audit checks rollbook's promises against a journal.
//
// It judges each command by the facts that were recorded before it, with a fold
// of its own. It shares only the vocabulary with the code that it checks, so a
// fault in the planner, the state or the projector is not repeated here.
//
// The rules:
//
//   - Slots, availability, health and drains are worked out from facts and from
//     the claims on the nodes, never read from the planner's own counts.
//   - A decision is believed only where no fact could say: which ownerless pods
//     are a rollout's, which wave and target are the present ones, and that a
//     node which rollbook does not hold has failed.
//   - Each stretch of the journal is judged by the rules of the release that
//     wrote it, and a claim by those that it was made under.
//   - What the journal does not cover is a [Gap], and never a [Finding].
//   - An event costs work in proportion to the pods of one node. Only a change
//     to a rollout or a DaemonSet has the fleet counted again, at the next start.
//
// docs/audit.md lists the checks, and the faults that no journal can show.
package audit

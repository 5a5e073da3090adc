// Package event defines the events in the journal, and how they are encoded. Nearly every other
// package is written in terms of these types.
//
// There are four classes of event:
//
//   - A fact is something that rollbook observed, such as a [Node], a [Pod] or a [Rollout].
//   - A decision is something that the planner concluded, such as a node's [Progress] or a
//     [RolloutStatus].
//   - A [Command] is a request that the planner wants sent to the cluster.
//   - A [Result] is the outcome of a command.
//
// To learn the package, read [Event], [Marks], [Claim], [Progress] and [Command], in that order.
// docs/concepts.md defines target, run, claim and step.
//
// The rules:
//
//   - Types and fields are stored by number. A number is never reused and never changes its
//     meaning. The zero value of a new field must mean what older events, which lack the field,
//     meant.
//   - A fact contains only what some rule reads. It never contains environment values, arguments,
//     credentials or arbitrary annotations.
//   - Never modify a Body after passing it on. Copies of the state share it.
//   - An empty list is nil, so that equal facts compare equal.
package event

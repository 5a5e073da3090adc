// Package explain says what a node or a rollout is waiting for, and follows that wait to its root cause.
//
// The journal has a queued node's reason only as Queued, because recording who holds the slots for each waiting
// node would grow with the square of the fleet. This package works the rest out when someone
// asks, with the same checks and drain rules that the planner uses. It changes nothing.
//
// The rules for a [Chain]:
//
//   - Each link has a reason that the planner has given, or one that the state shows of a node or a pod.
//   - Of several nodes, it follows the one that matters most. See rankOf.
//   - It ends at an object, a timer or a person, or where it would come back to one of its links.
package explain

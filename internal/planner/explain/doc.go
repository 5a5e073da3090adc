// Package explain says what a node or a rollout is waiting for, and names the pods or nodes behind that.
//
// The journal has a queued node's reason only as Queued, because recording who holds the slots for each waiting
// node would grow with the square of the fleet. This package works the rest out when someone
// asks, with the same checks and drain rules that the planner uses. It changes nothing.
package explain

// Package gates queries a rollout's gates to find out whether a node may start.
//
// The planner issues a CheckGates command when the gates are all that a node still waits for. A
// [Poller] queries all of the command's gates in rounds, until they all pass in the same round.
// A gate with a for passes only once it has done so in every round for that long. That counts from the
// start of the command, and the planner issues a new command whenever it releases a node.
//
// The rules:
//
//   - A gate passes only on a clear success. Any error or doubt counts as not passing.
//   - Redirects are never followed. One could leak the token, or lead to a login page that returns
//     200.
//   - A gate's answer is written to the journal whenever it changes. So its text must not contain a
//     token, any part of a URL, the value of an object's field, or anything that varies between
//     polls of the same state.
package gates

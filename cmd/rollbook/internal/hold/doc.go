// Package hold asks for nodes to be taken out of service, gives them back, and waits for either.
//
// The rules:
//
//   - A hold is the annotation rollbook.dev/hold, written with the caller's own permissions. It needs no
//     running controller, and plain kubectl could write it too.
//   - Every node is checked before any is written.
//   - Only the node itself says that it is safe to power off. A rollout's status is written with a delay,
//     so it is used only to explain a wait.
package hold

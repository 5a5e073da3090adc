// Package mirror writes what the journal says to Kubernetes: the status of
// each NodeRollout and NodeBudget, and Events on rollouts and nodes.
//
// The rules:
//
//   - It only writes, after the decisions are made. No decision depends on what it wrote.
//   - It never delays a command. Publish does not block, and its requests have their own rate limit.
//   - A status is written only if it differs from the last one written, so an idle cluster gets no requests.
//     It is computed from the whole state, because a message can end at another rollout's node, or at a pod.
//   - Events are created directly, because client-go's recorder drops all but the first 25 on an object.
//     Their queue has a limit, and any that are dropped are logged.
package mirror

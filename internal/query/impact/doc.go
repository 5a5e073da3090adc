// Package impact works out from a journal what runs cost, and what happened to one pod.
//
// It reads the journal with a fold of its own, which keeps a few fields of each pod and node, and decodes only the
// kinds of event that it needs. Reading starts at the snapshot before the first run, and stops when the last has
// ended and its nodes and replicas are back.
//
// The rules, which docs/impact.md gives in full:
//
//   - A pod is evicted once, by the run whose request removed it.
//   - An eviction leaves a vacancy in the pod's workload. The workload is short until a new pod fills that and is Ready.
//   - A node's time counts while it has rollbook's cordon, for the latest run of each rollout in its claim.
//   - Over several runs, no eviction and no second of a node counts twice.
package impact

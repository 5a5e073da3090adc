// Package model is a small Kubernetes cluster that runs in virtual time.
//
// It has an API server with resourceVersions, preconditions, eviction and
// finalizers, and the controllers that a rollout meets: DaemonSets, workloads,
// the scheduler, kubelets, disruption budgets and garbage collection. Each acts
// after a delay of its own, drawn from the seed.
//
// Each object embeds the event that rollbook would see, beside what only the cluster knows. Events share their slices with the
// objects, so a slice is replaced and never edited. No timer is set without a cause, so a cluster with nothing to do leaves the
// Clock empty. That is how a simulation knows that it is over.
package model

// Package metrics has the metrics that Prometheus scrapes. docs/monitoring.md lists them.
//
// The rules:
//
//   - Gauges are computed at each scrape, from a read-only state. The writer only adds to counters, once for each batch.
//   - No label names a node or a pod, so the number of series does not grow with the cluster.
//   - A rollout's series are removed when the rollout is.
//   - Only the process that holds the Lease reports on rollouts. The state of any other is out of date.
package metrics

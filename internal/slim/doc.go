// Package slim turns Kubernetes objects into facts, and marks back into a patch.
//
// It is the only place that knows how a fact is spelled in the cluster. A fact
// keeps only what a rule reads, so a heartbeat leaves it the same. Of a pod or a
// node it is given only the fields that package lean lists.
package slim

// Package slim converts Kubernetes objects to the facts in package event, and converts a node's
// marks back to a patch.
//
// It is the only package that knows which fields, labels and annotations a fact comes from. A fact
// keeps only what some rule reads, so a heartbeat does not change it. Pods and nodes arrive with
// only the fields that package lean decodes.
package slim

// Package daemonset is the upgrade that replaces the pods of OnDelete DaemonSets.
//
// The target is the DaemonSets' present templates. A node is outdated if it has a pod of an earlier
// revision. The upgrade deletes those pods, one group after another, and Kubernetes creates the new ones.
// It has worked when every DaemonSet that lost a pod has a Ready one on the node again.
//
// A pod is deleted only if a DaemonSet would put another in its place: its successor. An orphan is a
// pod that no selected DaemonSet owns, as after `kubectl delete --cascade=orphan`.
package daemonset

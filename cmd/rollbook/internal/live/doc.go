// Package live compares a NodeRollout's status with what is in the cluster at present.
//
// A status is written with a delay, and not at all while rollbook is down. Editing a
// DaemonSet does not change the rollout's generation, so only the DaemonSets themselves
// can show whether the status is about their current templates. Only the controller's Lease
// can show whether anyone is still writing it.
package live

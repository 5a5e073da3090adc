// Package plan works out what a rollout would do, for rollbook plan. It only reads the cluster.
//
// It lists the cluster with the controller's own informers, puts the rollouts and DaemonSets
// from the user's files into that state, and asks the planner for a forecast.
package plan

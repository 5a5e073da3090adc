// Package wait follows a rollout to its end, for rollbook wait.
//
// A NodeRollout is followed through its status. A DaemonSet without one is followed by running the planner in
// memory. Both produce Reports, and one pure function evaluates them. A Report never ends the wait, with success
// or with failure, unless it is about the template that is in the cluster at present.
package wait

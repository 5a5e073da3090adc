// Package run follows a rollout as a whole: its runs, the controls that people use on it, its waves and soaks, and its phase.
//
// It works from the nodes' rows, which it adds up in two ways. [Counts] has the totals. [Layout] has
// the present wave and the topology domains, and is counted from the state's cohorts. Neither looks
// at each of a large fleet's nodes, and both are kept until a row changes.
//
// Functions here return the events that should be recorded. The planner's root records them.
package run

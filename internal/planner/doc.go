// Package planner decides what happens next.
//
// It is pure: it uses no I/O, clock, goroutine or randomness, and does not depend on map order.
// Time is the state's steady clock, and [Planner.Decide] returns when it wants to be called again.
//
// It is level-triggered. For each node that has changed, it works out from the state alone what
// the node's row and claim should say and which commands should be open, and records the
// difference. The claim on the node is the truth about how far a rollout has got. The row adds the
// phase, the timers and some counts, whose loss only costs time. So a lost reply, a lost journal and
// an ordinary step are all one case.
//
// This package keeps track of what has changed ([Planner.Notice]), calls the stages in order, and is the only
// one that records events. Each stage is a package below it:
//
//	node      the read-only View of a node in a rollout, and the Desired that stages write
//	assess    an unclaimed node: Current, Pending, Deferred, Verifying or Failed
//	prepare   the pull and the Job that come before a claim
//	run       the rollout as a whole: runs, controls, waves, soaks and its phase
//	admit     which node starts next: the queue, and the list of checks
//	claim     a claimed node: the list of steps from cordon to release
//	drain     which pods leave a node, and what keeps them there
//	workload  how many replicas of an application are out
//	gang      which nodes have to go together
//	hook      the before and after of each hook
//	job       one Job's life
//	upgrade   the Method that each kind of upgrade implements: daemonset, version and maintenance
//
// Packages explain and forecast answer `why` and `plan` with the same stages.
//
// Two rules keep it sound. A node has at most one patch open, and the rollouts that have claimed it
// wait until that patch has landed or no longer can. And a visit changes nothing if it is repeated.
//
// The transcripts in internal/engine/testdata show the behaviour as stories.
package planner

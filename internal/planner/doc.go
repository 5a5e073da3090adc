// Package planner decides what happens next, and explains what has not.
//
// It is pure: no I/O, clock, goroutine, randomness or dependence on map order.
// Time is the state's steady clock, and Decide returns when it wants to be woken.
//
// It is level-triggered. For each node that a batch touched it works out, from
// the state alone, where the node stands in each rollout, what its claim should
// say and which commands should be open, and emits the difference. The claim on
// the node is the truth about how far a rollout got; Progress adds only the
// phase and the clocks. So a lost reply, a lost journal and an ordinary step are
// all the same case.
//
// The stages, and their files:
//
//	assess  the target; what a node lacks       scope, revision, survey, plan, idle, rival, obstacle
//	run     runs, waves, the rollout's phase    run, standing, census, wave, soak, control
//	admit   which node starts, within limits    queue, admit, limits, layout, topology, quorum, clearance
//	claim   cordon, wait, drain, release        claim, filter, drain, self, share, failure, marks
//	step    replace and verify                  step, confirm, verify, broken
//
// A rollout of the node's own version differs in assess (version) and in step
// (instruct, outcome, baseline) only. jobs runs its Jobs, and those of validation. explain,
// forecast and rehearsal ask the same rules without deciding anything.
//
// Two rules keep it sound. A node has at most one patch open, and its claimed
// rollouts stand still until that patch has landed or cannot land any more. And
// a visit is idempotent: repeated on its own outcome it changes nothing.
//
// The transcripts in internal/engine/testdata show the behaviour as stories.
package planner

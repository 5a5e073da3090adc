// Package node holds the two values that the planner's stages work with.
//
// A [View] is one node as one rollout sees it. Stages only read it. A [Desired] is what should be
// true of that node: its row in the journal, its claim, its open commands and its timers. A
// function that is not handed a *Desired cannot change any of those, so it is safe to call it in
// any order, and from `why` and `plan`. One that is handed a *Desired does write, even if it returns
// a bool or a reason. Those named Wait or Await start a timer, so where they stand in a condition matters.
//
// A stage builds the Desired from nothing on every visit. It does not ask what has changed: the
// planner compares the result with the state, and records the difference. A command that is not
// asked for again is withdrawn.
//
// A node is visited again when it, one of its pods or Jobs, or the rollout changes, and when one of
// its timers ends. To depend on anything else, read it through one of the View's Watch methods.
package node

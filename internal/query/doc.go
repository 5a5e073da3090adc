// Package query answers questions from one read-only state: where the rollouts stand (status), what a
// node waits for (why), and what a rollout would do (plan). It does no I/O.
//
// An answer depends only on the state. It never depends on the wall clock or on whether a
// controller is running, so a stopped journal gives the same answers as the live API did.
//
// The sentences in an answer come from package wording. Package history adds what only the
// journal knows, such as timelines and estimates.
package query

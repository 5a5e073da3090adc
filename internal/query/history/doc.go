// Package history reads the past from a journal: its events, the runs and their timelines, and the
// state at any earlier moment. A Reader returns a Moment, which gives the answers of package query
// with timelines and estimates added.
//
// The rules:
//
//   - Readers do all of this work. The writer keeps no index for them and never waits for them.
//   - A question about the present reads a bounded part of the journal, however long the journal is.
//   - An answer depends only on the journal up to its moment, so a stopped journal gives the same
//     answers as the live API did. Only what is still open differs, since that lasts until now.
package history

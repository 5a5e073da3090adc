// Package executor sends the open commands to the API server and reports their results.
//
// It is level-triggered: [Executor.Sync] gets all the open commands, starts the new ones and stops
// those that were withdrawn. Each command has its own goroutine and backoff, so no node waits for
// another. The logic that makes a command safe to repeat is in internal/guard. This package adds
// the HTTP requests and the goroutines.
package executor

// Package engine is rollbook's main loop, and the only code that writes to the journal.
//
// Each call of [Engine.Step] handles one batch of inputs:
//
//  1. It compares each input with the state, and turns those that change something into events.
//  2. It applies those events to the state.
//  3. It runs the planner, whose decisions and commands are applied as further events.
//  4. It appends all the events to the journal, and waits until they are on disk.
//  5. It returns a read-only copy of the state, which includes the commands to send.
//
// The order matters. No command is sent, and no reader sees anything, until the events behind it
// would survive a crash.
//
// Step reads no clock and starts no goroutine. [Engine.Run] does both for a real process, and the
// simulator calls Step directly, in virtual time. If Step returns an error, the state is ahead of
// the journal and the process must exit.
package engine

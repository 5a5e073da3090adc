package controller

import (
	"os"
	"runtime/debug"
)

// gcPercent replaces Go's default of 100, which lets the heap grow to twice
// the size of the state. That is 110 MiB at 150,000 pods.
const gcPercent = 50

// tuneGC trades some CPU time for memory, unless GOGC is set. It is called after the
// journal is replayed, because it would only slow the replay down.
func tuneGC() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
}

// Package projector applies events to the state, and turns a state back into events for a snapshot.
//
// [Apply] makes no decisions. It stores each decision as it was recorded, even if the current
// planner would decide differently, which is why an old journal can be replayed. It does no I/O and
// reads no clock. The running controller, recovery after a restart and offline readers all use this
// same function.
package projector

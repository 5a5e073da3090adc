// Package lease elects one rollbook as the leader, and records the journal's head on the Lease.
//
// The Lease cannot rule out that two processes briefly overlap. Package guard makes that safe.
//
// A process's identity on the Lease is derived from its lock on the journal. So if a process finds
// its own identity there, the previous holder must have exited, and it need not wait for the Lease
// to expire.
package lease

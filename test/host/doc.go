// Package host is what the two labs, packages lab and nodes, need of the machine
// that they run on: a cache of installed programs, the lock that lets one lab run
// at a time, child processes that die with their parent, waits, and lines of progress.
package host

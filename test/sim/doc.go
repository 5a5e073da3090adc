// Package sim runs rollbook's real engine, planner and guards against a model
// cluster, in virtual time, from one seed.
//
// It replaces everything that has a goroutine, a clock or a socket in a real process: the journal (disk.go), the Lease and the
// engine's loop (process.go), the informers (watch.go), the executor (task.go) and the network (network.go). The seed chooses a
// cluster and its rollouts (generate.go), the faults (faults.go) and what other people do meanwhile (actions.go). Then the
// faults stop and the blockers are removed (recovery.go), and every run has to finish. Package check tests the promises
// throughout.
//
// Only one thing runs at a time, and all randomness comes from the seed, so a seed reproduces its simulation. Nothing here may
// read the real clock or depend on the order of a map.
package sim

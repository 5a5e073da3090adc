// Package sim runs rollbook's real engine, planner and guards against a model
// cluster, in virtual time, from one seed.
//
// It stands in for all that has a goroutine, a clock or a socket in a live
// process: the journal (disk.go), the Lease and the engine's loop (process.go),
// the informers (watch.go), the executor (task.go) and the network (network.go).
// The seed draws a cluster and its rollouts (layout.go), the faults (faults.go)
// and what other people do meanwhile (acts.go). Then all of that stops
// (recovery.go) and every run has to end. Package check judges it throughout.
//
// One thing runs at a time, and all chance comes from the seed's dice, so a seed
// reproduces its run. Nothing here may read a clock or depend on a map's order.
package sim

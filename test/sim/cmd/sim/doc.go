// Command sim runs the simulator over a range of seeds, or traces one.
//
//	go run ./sim/cmd/sim -seeds 100000
//	go run ./sim/cmd/sim -seed 4711
//	go run ./sim/cmd/sim -seeds 100000 -digests > digests.txt
//
// It exits with 1 if a promise is broken, and with 2 on wrong usage.
package main

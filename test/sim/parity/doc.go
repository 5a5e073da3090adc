// Package parity checks the simulator's model against a real control plane.
//
// Its test plays the same scenarios, without faults, on the model and with the
// real binary on the lab's control plane, and requires the same outcome of both.
package parity

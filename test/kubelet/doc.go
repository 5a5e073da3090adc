// Package kubelet describes how a real kubelet behaves, so that the simulated kubelets can be tested against
// the same description.
//
// Each of the [Scenarios] acts on one pod and its node, and lists the changes that must follow, in
// order. The tests on real nodes confirm the lists. The lab's kwok stages and the simulator's model must
// produce the same changes.
//
// To test a cluster that has an API server, call [Run]. A model without one performs the steps itself, records a
// [State] after each change, and calls [Scenario.Check].
package kubelet

// Package kubelet says what a kubelet does, so that the stand-ins for one can be held to it.
//
// Each of the [Scenarios] acts on one pod and its node, and lists what is then
// to be observed, in order. Real nodes show that the lists are right. The lab's
// kwok stages and the simulator's model must show the same.
//
// A cluster with an API server is tested by [Play]. A model takes the steps
// itself, notes a [State] after each change, and calls [Scenario.Check].
package kubelet

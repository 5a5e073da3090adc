// Package standin is a loopback server that answers rollbook as an API server would, for a cluster
// too large for the lab on two cores. It speaks TLS, HTTP/2 and protobuf, pages its lists,
// and makes each object from a few numbers when it is asked for.
//
// The cluster has one driver DaemonSet whose pods are all outdated, and one NodeRollout for it. An
// evicted pod returns on another node, and a deleted driver returns current. It models nothing
// else of Kubernetes, so use it to measure rollbook, and never to test that rollbook is correct.
//
// Because it both sends each fact and receives the request that follows, it can time the two on one clock.
package standin

// Package nodes runs Kubernetes clusters of real nodes: each has systemd, containerd and a kubelet, and kubeadm
// joins them. It needs root, but not Docker.
//
// [Start] installs what is missing and returns a [Lab], which can run several clusters at once. Package machine
// describes how a node is kept from changing the host. The tests here have the build tag "nodes".
package nodes

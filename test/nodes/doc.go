// Package nodes runs Kubernetes clusters of real nodes: each has systemd, containerd
// and a kubelet, and kubeadm joins them. It needs root, and no Docker.
//
// [Start] installs what is missing and returns a [Lab], which can hold several
// clusters at once. Package machine has the rules that keep a node from changing
// the machine that it runs on. The tests here have the build tag "nodes".
package nodes

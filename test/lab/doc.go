// Package lab runs a real Kubernetes control plane on loopback: etcd, the API server, the controller manager and
// the scheduler, with kwok standing in for the kubelets. No container runs in it.
//
// [Start] installs the programs that are missing and returns a [Lab]. A Lab offers fixtures, users whose
// requests are audited, a [Proxy] that injects faults, and the rollbook binary as a child process. The
// package returns errors and does not import package testing, so an ordinary program can use it. Package
// labtest adapts it to tests.
//
// It keeps these rules:
//
//   - One lab runs at a time for each cache folder. A second Start waits.
//   - Every program gets the lab's kubeconfig and home folder, never the user's.
//   - On Linux, child processes die with the process that started them, even if it is killed.
//   - It imports none of rollbook's own packages.
package lab

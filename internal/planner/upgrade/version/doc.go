// Package version is the upgrade of the node itself: its kubelet, its operating system, or only a reboot.
//
// The target is nodeVersion's version. The upgrade is one step, which a Job or an agent on the node
// carries out. It has worked when the node shows it in the way that nodeVersion.verify names, and
// when all that was healthy on the node before the step is healthy again.
//
// The step may reboot the node at any moment, and a reboot kills the Job. So a Job that failed
// may have worked, and a node that rebooted may have done so for another reason. outcome.go tells these apart.
//
// Several rollouts can hold one node, and they share its agent and its boot ID. So their steps
// take turns, and an answer or a reboot counts only for the latest: see turns.go and agent.go.
package version

// Package machine boots systemd in namespaces, as a computer that can reboot,
// power off and lose its power.
//
// Its rules keep the real machine safe:
//
//   - Each boot has new user, PID, mount, network, UTS, IPC and cgroup namespaces.
//     Its root is the unprivileged user [Owner] outside.
//   - Nothing here enters a node by a process ID. A command goes over the node's
//     network to a shell that its own systemd starts, so it runs there or nowhere.
//   - The only process that is ever signalled is a node's PID 1, which is our child.
//     It dies with this process, and the kernel then ends the rest.
//
// The program runs again as each node's first process, so it must call [Init] from an init function.
package machine

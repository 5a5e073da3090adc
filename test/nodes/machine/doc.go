// Package machine boots systemd in Linux namespaces, to simulate a computer that can reboot,
// power off and lose power.
//
// These rules keep the host safe:
//
//   - Each boot has new user, PID, mount, network, UTS, IPC and cgroup namespaces. The node's root user is
//     the unprivileged user [HostUID] on the host.
//   - Nothing here enters a node by process ID. A command is sent over the node's network to a shell that the
//     node's systemd starts, so it can never run on the host by mistake.
//   - The only process that is ever signalled is a node's PID 1, which is a child of this process. It dies
//     with this process, and the kernel then kills the node's other processes.
//
// The program executes itself as each node's first process, so it must call [Init] from an init function.
package machine

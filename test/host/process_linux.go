package host

import "syscall"

// childAttributes has the kernel kill the child when its parent dies. The child
// gets a process group of its own, so that Ctrl-C reaches only the parent, which
// can still use the cluster while it winds down.
func childAttributes(attributes *syscall.SysProcAttr) *syscall.SysProcAttr {
	if attributes == nil {
		attributes = &syscall.SysProcAttr{}
	}
	attributes.Pdeathsig, attributes.Setpgid = syscall.SIGKILL, true
	return attributes
}

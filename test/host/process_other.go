//go:build !linux

package host

import "syscall"

// childAttributes leaves the child in the terminal's process group: without a
// parent-death signal, that is how Ctrl-C ends it.
func childAttributes(attributes *syscall.SysProcAttr) *syscall.SysProcAttr { return attributes }

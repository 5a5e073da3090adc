//go:build !linux

package host

import "syscall"

// childAttributes leaves the child in the terminal's process group. These systems have no parent-death signal, so
// Ctrl-C must reach the child directly.
func childAttributes(attributes *syscall.SysProcAttr) *syscall.SysProcAttr { return attributes }

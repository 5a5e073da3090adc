package journal

import "syscall"

// bootID identifies the current boot of the machine. It is empty if that is unknown.
func bootID() string {
	id, _ := syscall.Sysctl("kern.bootsessionuuid")
	return id
}

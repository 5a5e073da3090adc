package journal

import "syscall"

// bootID identifies the current boot of the machine. It is empty if that is unknown.
func bootID() string {
	id, err := syscall.Sysctl("kern.bootsessionuuid")
	if err != nil {
		return ""
	}
	return id
}

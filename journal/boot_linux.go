package journal

import (
	"os"
	"strings"
)

// bootID identifies the current boot of the machine. It is empty if that is unknown.
func bootID() string {
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(id))
}

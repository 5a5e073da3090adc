package sentinel

import (
	"fmt"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

const (
	stale = string(event.RebootStale)
	// manager begins the name of each of the sentinel's field managers.
	manager = "rollbook-sentinel"
)

// verdict is the annotation's value for one version of the file.
type verdict struct {
	value        string
	modified     int64
	kernelBootID string
}

// valueFor returns the verdict on a file that exists. earlier is the last verdict, and may be zero.
func valueFor(f file, nodeBootID string, earlier verdict) verdict {
	if earlier.value == "" || earlier.modified != f.modified {
		fresh := verdict{nodeBootID, f.modified, f.kernelBootID}
		if f.beforeBoot {
			fresh.value = stale
		}
		return fresh
	}
	// The file has not changed, so the clock is not asked again: it may have been set since.
	switch {
	case earlier.value == stale || earlier.value == nodeBootID:
	case earlier.kernelBootID == nodeBootID:
		// The file asked just after this boot, while the Node still showed the previous one.
		earlier.value = nodeBootID
	default:
		earlier.value = stale
	}
	return earlier
}

// fieldManager returns the name under which the verdict is written.
func (v verdict) fieldManager() string {
	return fmt.Sprintf("%s/%d/%s", manager, v.modified, v.kernelBootID)
}

// parseVerdict is the reverse of fieldManager. It reports false for someone else's manager.
func parseVerdict(fieldManager, value string) (verdict, bool) {
	v := verdict{value: value}
	record, ours := strings.CutPrefix(fieldManager, manager+"/")
	if _, err := fmt.Sscanf(record, "%d/%s", &v.modified, &v.kernelBootID); !ours || err != nil {
		return verdict{}, false
	}
	return v, true
}

package query

import (
	"iter"
	"strings"

	"github.com/rollbook/rollbook/internal/typo"
)

// maxName is the longest name that Kubernetes gives an object.
const maxName = 253

// nearest returns the name that was most likely meant, or nothing if there are none.
func nearest(typed string, names iter.Seq[string]) (best string) {
	typed = strings.ToLower(strings.TrimSpace(typed))
	// As kubectl get -o name prints it.
	typed = typed[strings.LastIndex(typed, "/")+1:]
	typed = typed[:min(len(typed), maxName)]
	least := -1
	for name := range names {
		cost := 2 * typo.Slips(typed, name)
		// A host's short name, or a name's beginning, is nearer than any slip of the finger.
		if cost > 0 && (strings.HasPrefix(name, typed+".") || strings.HasPrefix(typed, name+".")) {
			cost = 1
		} else if typed != "" && strings.Contains(name, typed) {
			cost = min(cost, 3)
		}
		if least < 0 || cost < least {
			best, least = name, cost
		}
	}
	return best
}

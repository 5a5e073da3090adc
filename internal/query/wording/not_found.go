package wording

import (
	"fmt"
	"strings"

	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/typo"
)

// maxName is the longest name that Kubernetes gives an object.
const maxName = 253

// Nearest returns the name that was most likely meant, or nothing if there are none.
func Nearest(typed string, names []string) (best string) {
	typed = strings.ToLower(strings.TrimSpace(typed))
	// kubectl get -o name prints the kind and a slash before the name.
	typed = typed[strings.LastIndex(typed, "/")+1:]
	typed = typed[:min(len(typed), maxName)]
	least := -1
	for _, name := range names {
		cost := 2 * typo.Distance(typed, name)
		// A name that differs only in its DNS domain is nearer than one with a typing mistake. One
		// that contains the typed text is nearer than one with two mistakes.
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

// NoSuchRollout says that no rollout has this name, which there are, and which of them is nearest.
func NoSuchRollout(name string, others []string) string { return noSuch("rollout", name, others) }

// NoSuchNodeBudget is NoSuchRollout for a NodeBudget.
func NoSuchNodeBudget(name string, others []string) string { return noSuch("NodeBudget", name, others) }

func noSuch(kind, name string, others []string) string {
	return printable.Text(fmt.Sprintf("there is no %s %q", kind, printable.Excerpt(name)) + Prefixed("; there "+Plural(len(others), "is ", "are "), Names(others)) +
		If(len(others) > 1, "; the nearest name is "+Nearest(name, others)))
}

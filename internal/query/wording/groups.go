package wording

import (
	"fmt"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// NamedTwice returns a clause about the first DaemonSet that both groups[later] and an earlier group
// match, or "" if there is none. s may be nil, and then only names are compared.
func NamedTwice(s *state.State, groups []event.Group, later int) string {
	group := groups[later]
	for i, earlier := range groups[:later] {
		if earlier.Namespace != group.Namespace {
			continue
		}
		if name := sharedDaemonSet(s, earlier, group); name != "" {
			return fmt.Sprintf("DaemonSet %s/%s is named twice, by spec.daemonSets[%d]%s and by spec.daemonSets[%d]%s, and belongs only to the first",
				group.Namespace, name, i, If(earlier.Selector != nil, ".selector"), later, If(group.Selector != nil, ".selector"))
		}
	}
	return ""
}

// sharedDaemonSet returns the name of a DaemonSet that two groups of one namespace both match.
func sharedDaemonSet(s *state.State, a, b event.Group) string {
	for _, name := range a.Names {
		if slices.Contains(b.Names, name) {
			return name
		}
	}
	if s == nil {
		return ""
	}
	for ds := range s.DaemonSets.In(a.Namespace) {
		if !ds.Deleting && a.Matches(ds) && b.Matches(ds) {
			return ds.Name
		}
	}
	return ""
}

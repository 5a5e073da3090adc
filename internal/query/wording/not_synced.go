package wording

import (
	"cmp"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/state"
)

// NotSynced returns a warning if the state may be behind the cluster, and otherwise nothing.
func NotSynced(s *state.State) string {
	if s.Synced() {
		return ""
	}
	const behind = "This may be behind the cluster: "
	if !s.Leading {
		return behind + "rollbook is starting, has stopped, or does not hold the Lease."
	}
	var kinds []string
	var detail string
	for _, kind := range event.Kinds[:event.RequiredKinds] {
		switch view := s.View(kind); {
		case view.Forbidden:
			return behind + MissingPermission(s.Process.User, event.ListAndWatch(kind))
		case !view.Synced:
			kinds, detail = append(kinds, string(kind)), cmp.Or(detail, view.Detail)
		}
	}
	return printable.Text(behind + "rollbook has no current view of " + listNames(kinds, event.RequiredKinds) + Prefixed(": ", Quote(detail)) + ".")
}

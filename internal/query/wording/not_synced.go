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

func noCurrentView(s Situation) advice {
	next := "Nothing starts until it has."
	switch kind := event.Kind(s.Via); kind {
	case event.NodeBudgets:
		next = "No node starts until it is known what they allow."
		s.Detail = cmp.Or(s.Detail, s.known().View(kind).Detail)
	case event.NodeMaintenances:
		next = "Until it has, no new hold starts, and held nodes stay out."
		s.Detail = cmp.Or(s.Detail, s.known().View(kind).Detail)
	}
	return advice{"rollbook has no current view of " + cmp.Or(s.Via, "the cluster") + s.detail(), next + " If this lasts, read rollbook's log."}
}

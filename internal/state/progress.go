package state

import (
	"iter"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

// RoutineCounts counts a rollout's nodes that are simply done, or simply queued. Nearly all nodes
// of a large cluster are, and visiting each of them would add milliseconds to every answer.
type RoutineCounts struct{ Current, Queued int }

// routineCountsOf returns what the row adds to the counts, which is zero if the row is notable.
func routineCountsOf(p *event.Progress) RoutineCounts {
	switch {
	case p.Claimed || p.Slot || p.Unavailable || p.Failed || p.BrokenBefore || slices.ContainsFunc(p.Members, func(m event.Member) bool { return m.Orphan }):
	case p.Phase == event.Current && p.Reason.Code == "":
		return RoutineCounts{Current: 1}
	case p.Phase == event.Pending && p.Reason.Code == event.Queued:
		return RoutineCounts{Queued: 1}
	}
	return RoutineCounts{}
}

// RoutineCounts counts the rollout's rows that are not Notable.
func (s *State) RoutineCounts(rollout string) RoutineCounts { return s.routine.Get("", rollout) }

// Notable yields the rollout's rows that RoutineCounts does not count, by node.
func (s *State) Notable(rollout string) iter.Seq[*event.Progress] { return s.notable.In(rollout) }

// RowsOn returns a node's rows, by rollout. The slice is shared.
func (s *State) RowsOn(node string) []*event.Progress { return s.rowsByNode.Get("", node) }

// reindexRow replaces a node's row in one rollout. row is nil if it no longer has one.
func (s *State) reindexRow(rollout, node string, row *event.Progress) {
	rows := slices.DeleteFunc(slices.Clone(s.RowsOn(node)), func(old *event.Progress) bool { return old.Rollout == rollout })
	if row != nil {
		at, _ := slices.BinarySearchFunc(rows, rollout, func(other *event.Progress, name string) int { return strings.Compare(other.Rollout, name) })
		rows = slices.Insert(rows, at, row)
	}
	setOrDelete(&s.rowsByNode, node, rows)
}

// GangMembers yields the rows that have a gang, by node.
func (s *State) GangMembers(rollout string, gang event.Gang) iter.Seq[*event.Progress] {
	return s.gangs.In(gangScope(rollout, gang))
}

func gangScope(rollout string, gang event.Gang) string { return rollout + " " + string(gang) }

func (s *State) reindexGangs(was, is *event.Progress) {
	if was != nil {
		for _, gang := range was.Gangs {
			s.gangs.Delete(gangScope(was.Rollout, gang), was.Node)
		}
	}
	if is != nil {
		for _, gang := range is.Gangs {
			s.gangs.Set(gangScope(is.Rollout, gang), is.Node, is)
		}
	}
}

// PutProgress stores a row, replacing any other for its rollout and node.
func (s *State) PutProgress(p *event.Progress) {
	if !s.building {
		s.reindex(p.Rollout, p.Node, s.Progress.Get(p.Rollout, p.Node), p)
	}
	s.Progress.Set(p.Rollout, p.Node, p)
}

// RemoveProgress drops a row, if it is there.
func (s *State) RemoveProgress(rollout, node string) {
	if !s.building {
		s.reindex(rollout, node, s.Progress.Get(rollout, node), nil)
	}
	s.Progress.Delete(rollout, node)
}

// reindex replaces one row with another in the indexes. Either may be nil.
func (s *State) reindex(rollout, node string, was, is *event.Progress) {
	s.regroupRow(rollout, node, was, is)
	s.reindexGangs(was, is)
	s.reindexRow(rollout, node, is)
	if was != nil && was.Claimed || is != nil && is.Claimed {
		s.recount(node)
	}
	var out, in RoutineCounts
	if was != nil {
		if out = routineCountsOf(was); out == (RoutineCounts{}) {
			s.notable.Delete(rollout, node)
		}
	}
	if is != nil {
		if in = routineCountsOf(is); in == (RoutineCounts{}) {
			s.notable.Set(rollout, node, is)
		}
	}
	if in == out {
		return
	}
	n := s.RoutineCounts(rollout)
	if n = (RoutineCounts{n.Current + in.Current - out.Current, n.Queued + in.Queued - out.Queued}); n == (RoutineCounts{}) {
		s.routine.Delete("", rollout)
	} else {
		s.routine.Set("", rollout, n)
	}
}

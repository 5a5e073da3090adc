package state

import (
	"iter"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// RoutineCounts counts a rollout's rows that say no more than that a node is done, or waits for its
// turn. Nearly all of a large fleet's do, and a reader that had to visit them would take milliseconds.
type RoutineCounts struct{ Current, Queued int }

// plainOf returns the row's share in the counts, which is none if the row is notable.
func plainOf(p *event.Progress) RoutineCounts {
	switch {
	case p.Claimed || p.Slot || p.Unavailable || p.Failed || slices.ContainsFunc(p.Members, func(m event.Member) bool { return m.Orphan }):
	case p.Phase == event.Current && p.Reason.Code == "":
		return RoutineCounts{Current: 1}
	case p.Phase == event.Pending && p.Reason.Code == event.Queued:
		return RoutineCounts{Queued: 1}
	}
	return RoutineCounts{}
}

// RoutineCounts counts the rollout's rows that are not Notable.
func (s *State) RoutineCounts(rollout string) RoutineCounts { return s.plain.Get("", rollout) }

// Notable yields the rollout's rows that are not Plain, by node.
func (s *State) Notable(rollout string) iter.Seq[*event.Progress] { return s.notable.In(rollout) }

// PutProgress stores a row in place of any other for its rollout and node.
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

// reindex takes one row out of the indexes, and another in. Either may be nil.
func (s *State) reindex(rollout, node string, was, is *event.Progress) {
	s.regroupRow(rollout, node, was, is)
	var out, in RoutineCounts
	if was != nil {
		if out = plainOf(was); out == (RoutineCounts{}) {
			s.notable.Delete(rollout, node)
		}
	}
	if is != nil {
		if in = plainOf(is); in == (RoutineCounts{}) {
			s.notable.Set(rollout, node, is)
		}
	}
	if in == out {
		return
	}
	n := s.RoutineCounts(rollout)
	if n = (RoutineCounts{n.Current + in.Current - out.Current, n.Queued + in.Queued - out.Queued}); n == (RoutineCounts{}) {
		s.plain.Delete("", rollout)
	} else {
		s.plain.Set("", rollout, n)
	}
}
